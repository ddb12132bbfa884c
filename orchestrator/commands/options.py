"""What the commands share: options, their parsers, and the meaning of the exit status."""

import re
import signal
import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated, Any

import typer

from orchestrator.built_in import built_in_sweeps
from orchestrator.errors import STOPS, SweepError, disk_fault, stops_unmasked
from trainables.errors import InputError

Name = Annotated[
    str,
    typer.Argument(metavar="NAME|FILE.py", help=f"{', '.join(built_in_sweeps())}, or your own."),
]
Data = Annotated[
    Path | None, typer.Option(metavar="DIR", help="The data folder. Default: HOME/data/NAME.")
]
HomeFolder = Annotated[
    Path | None,
    typer.Option(metavar="DIR", help="Where results go. Default: $CYCLESWEEP_HOME, ~/cyclesweep."),
]
Assignments = Annotated[
    list[str] | None,
    typer.Option("--set", metavar="KEY=VALUE", help="Fix a setting, and do not search it."),
]
TrackingUri = Annotated[
    str | None, typer.Option(metavar="URI", help="Default: $MLFLOW_TRACKING_URI, HOME/mlflow.db.")
]

_SECONDS = {"s": 1, "m": 60, "h": 3600, "d": 86_400}


def new_app() -> typer.Typer:
    return typer.Typer(add_completion=False, pretty_exceptions_enable=False, rich_markup_mode=None)


def run_alone(command: Callable[..., None], **options: Any) -> None:
    """As `python -m` runs it, with no subcommand."""
    app = new_app()
    app.command(**options)(command)
    app()


def parse_assignments(assignments: Sequence[str] | None) -> dict[str, str]:
    values: dict[str, str] = {}
    for assignment in assignments or ():
        key, _, value = (part.strip() for part in assignment.partition("="))
        if not key or not value:
            raise InputError(f"--set {assignment!r} is incomplete. Write it as --set epochs=10.")
        if values.setdefault(key, value) != value:
            raise InputError(f"--set gives {key} two values, {values[key]} and {value}. Keep one.")
    return values


def parse_duration(text: str) -> float:
    """Seconds, from text such as 45m or 1h30m."""
    part = r"(\d+(?:\.\d+)?) *([smhd]) *"
    parts = re.findall(part, text.lower()) if re.fullmatch(f"(?:{part})+", text.lower()) else []
    if not (seconds := sum(float(number) * _SECONDS[unit] for number, unit in parts)):
        raise InputError(f"{text!r} is not a length of time. Write it as 90s, 45m, 1h30m or 2d.")
    return seconds


@contextmanager
def exit_status() -> Iterator[None]:
    """2 for bad input and 1 for a sweep without a result, each with one message."""
    handler = signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        with stops_unmasked():
            yield
    except (InputError, SweepError, OSError) as error:
        if not (message := disk_fault(error) if isinstance(error, OSError) else error):
            raise
        print(f"Error: {message}", file=sys.stderr)
        raise typer.Exit(2 if isinstance(error, InputError) else 1) from None
    except STOPS:
        print("Stopped. The same command continues from here.", file=sys.stderr)
        raise typer.Exit(1) from None
    finally:
        signal.signal(signal.SIGTERM, handler)
