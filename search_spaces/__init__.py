"""One file for each sweep. `python -m orchestrator.sweep NAME` runs the `SWEEP` in NAME.py."""
