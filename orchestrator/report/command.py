"""The report command. It reads runs' folders, takes no lock, and writes nothing but the page."""

import os
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from orchestrator.commands import options
from trainables.errors import InputError
from trainables.files import digest

MAX_NAME_BYTES = 200


def report(
    runs: Annotated[
        list[str], Argument(metavar="RUN...", help="Names of runs, or paths of their folders.")
    ],
    home: options.HomeFolder = None,
    out: Annotated[
        Path | None,
        Option(metavar="FILE.html", help="Default: RUN/report.html, or in HOME/comparisons."),
    ] = None,
) -> None:
    """Write a run's report, finished or not. Several runs are compared with the first."""
    with options.exit_status():
        from orchestrator.console import say  # Loaded late, so that --help is instant.
        from orchestrator.record.home import find_run
        from orchestrator.record.run import Run
        from orchestrator.report.snapshot import Snapshot

        if out and out.suffix.lower() not in (".html", ".htm"):
            raise InputError(f"--out {out} is not a page's name. Give one that ends in .html.")
        folders = [find_run(text, home) for text in runs]
        if len(set(folders)) < len(folders):
            raise InputError("One run is named twice. Give each run once.")
        first, *others = snapshots = [Snapshot.of(Run(folder)) for folder in folders]

        from orchestrator.report.pages import comparison_page, run_page  # The plots load slowly.

        page = comparison_page(snapshots) if others else run_page(first)
        path = out or (_comparison_file(folders, home) if others else first.run.report)
        say("Report", str(_write(path, page)))


def _comparison_file(folders: list[Path], home: Path | None) -> Path:
    from orchestrator.record.home import Home

    name = "-vs-".join(folder.name for folder in folders)
    name = name if len(os.fsencode(name)) <= MAX_NAME_BYTES else digest(name)
    return Home.at(home).path / "comparisons" / f"{name}.html"


def _write(path: Path, page: bytes) -> Path:
    from orchestrator.record.home import lasting_path
    from orchestrator.record.run import keep_or_replace

    path = lasting_path(path)
    try:
        keep_or_replace(path, page)
    except OSError as error:
        raise InputError(
            f"Cannot write {path}: {error.strerror}. Choose another file with --out."
        ) from None
    return path
