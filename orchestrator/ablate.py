"""`python -m orchestrator.ablate NAME|FILE.py [TABLE...]`"""

from typing import TYPE_CHECKING, Annotated

from typer import Argument

from orchestrator.commands import options
from orchestrator.commands.request_options import takes_request

if TYPE_CHECKING:
    from orchestrator.commands.request import Request


@takes_request
def ablate(
    request: "Request",
    tables: Annotated[
        list[str] | None,
        Argument(metavar="[TABLE]...", help="Names, or the paper's numbers. Default: all tables."),
    ] = None,
) -> None:
    """Vary a sweep's tuned settings, and write tables and plots. It sweeps first if it must."""
    # Late, so that --help is instant.
    from orchestrator.commands.driver import run_ablations

    run_ablations(request, tables or [])


if __name__ == "__main__":
    options.run_alone(ablate)
