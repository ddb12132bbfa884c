"""`report.html`: a run's answer and its evidence, drawn from the run's folder alone."""
