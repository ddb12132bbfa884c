"""Writing many bytes: checking that they fit, and showing how far they have come."""

import shutil
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

from rich import progress
from rich.filesize import decimal

from orchestrator.console import PLAIN_INTERVAL_S, console
from trainables.errors import InputError

CHUNK_BYTES = 1 << 16


def free_bytes(path: Path) -> int:
    return shutil.disk_usage(next(p for p in (path, *path.parents) if p.exists())).free


def require_space(path: Path, num_bytes: int) -> None:
    if num_bytes > (free := free_bytes(path)):
        raise InputError(
            f"{path} needs {decimal(num_bytes)} more, and its disk has {decimal(free)} free. "
            "Free some space, or choose another disk with --data and --home."
        )


@contextmanager
def byte_progress(name: str, total: int | None) -> Iterator[Callable[[int], None]]:
    """Gives a function that hears of more bytes. A log gets a line now and then, not a bar."""
    bar = progress.Progress(
        progress.TextColumn("{task.description}", markup=False),
        progress.BarColumn(),
        progress.DownloadColumn(),
        progress.TransferSpeedColumn(),
        progress.TimeRemainingColumn(),
        console=console,
    )
    task, shown_at = bar.add_task(name, total=total), time.monotonic()

    def advance(num_bytes: int) -> None:
        nonlocal shown_at
        bar.advance(task, num_bytes)
        if not console.is_terminal and time.monotonic() - shown_at >= PLAIN_INTERVAL_S:
            console.print(bar.get_renderable())
            shown_at = time.monotonic()

    with bar:
        yield advance
