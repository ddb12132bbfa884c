"""`python -m orchestrator.sweep NAME|FILE.py`"""

from dataclasses import replace
from typing import TYPE_CHECKING, Annotated

import psutil
from typer import Option

from orchestrator.commands import options
from orchestrator.commands.request_options import takes_request

if TYPE_CHECKING:
    from orchestrator.commands.request import Request


@takes_request
def sweep(
    request: "Request",
    time_budget: Annotated[
        str | None, Option(metavar="2h", help="Run only the trials that let all end in this time.")
    ] = None,
    dry_run: Annotated[
        bool, Option("--dry-run", help="Check everything, estimate time and disk, and stop.")
    ] = False,
) -> None:
    """Search for the best settings, then refit and score the winner."""
    # Late, so that --help is instant.
    from orchestrator.commands.driver import rehearse_sweep, run_sweep

    budget_s = None if time_budget is None else options.parse_duration(time_budget)
    request = replace(request, time_budget_s=budget_s, began_at=psutil.Process().create_time())
    (rehearse_sweep if dry_run else run_sweep)(request)


if __name__ == "__main__":
    options.run_alone(sweep)
