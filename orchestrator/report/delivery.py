"""The report that a sweep leaves."""

from orchestrator.console import say
from orchestrator.record.run import Run
from orchestrator.report.snapshot import Snapshot
from trainables.files import replace_bytes


def deliver_report(run: Run) -> None:
    """Draw the report, unless it shows the run as it is. A failure costs nothing but the report."""
    try:
        snapshot = Snapshot.of(run)
        if run.report.exists() and snapshot.stamp.encode() in run.report.read_bytes():
            return
        run.report.unlink(missing_ok=True)  # It may name another winner.

        from orchestrator.report.pages import run_page  # Only drawing needs matplotlib.

        replace_bytes(run.report, run_page(snapshot))
    except Exception as error:
        say("Report", f"could not be drawn ({error!r}). The results are safe in {run.summary}.")
