"""The report that a sweep leaves."""

from html import escape

from orchestrator.console import say
from orchestrator.run import Run, keep_or_replace


def deliver_report(run: Run) -> None:
    """Draw the report of a run that has its summary. A failure is told, and costs nothing else."""
    try:
        page = f"<!doctype html><title>{escape(run.name)}</title>"
        keep_or_replace(run.report, f"{page}<pre>{escape(run.summary.read_text())}</pre>".encode())
    except Exception as error:
        say("Report", f"could not be drawn ({error!r}); the sweep's results are not affected")
