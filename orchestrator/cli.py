"""The `cyclesweep` console script, which offers each command as a subcommand."""

from typing import Annotated

import typer

from orchestrator import __version__
from orchestrator.ablate import ablate
from orchestrator.commands.options import new_app
from orchestrator.head import PASSES_OPTIONS_ON, head
from orchestrator.predict import predict
from orchestrator.prepare import prepare
from orchestrator.report.command import report
from orchestrator.score import score
from orchestrator.sweep import sweep

app = new_app()


def _print_version(is_asked: bool) -> None:
    if is_asked:
        print(f"cyclesweep {__version__}")
        raise typer.Exit


@app.callback(no_args_is_help=True, epilog="To try it: cyclesweep sweep epic --demo")
def _describe(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, help="Show the version and exit.")
    ] = False,
) -> None:
    """Hyperparameter sweeps for video action anticipation and recognition."""


app.command()(sweep)
app.command()(ablate)
app.command()(report)
app.command()(predict)
app.command()(prepare)
app.command()(score)
app.command(context_settings=PASSES_OPTIONS_ON)(head)
