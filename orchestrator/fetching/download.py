"""Fetching a dataset's public files into a data folder, whose own files are never replaced."""

import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from urllib.parse import urlsplit

from filelock import FileLock, Timeout

from orchestrator.console import say
from orchestrator.fetching.transfer import fetch
from orchestrator.fetching.unpack import is_vacant, unpack
from trainables.data.downloads import Archive, Download
from trainables.errors import InputError
from trainables.files import digest


def download(downloads: Sequence[Download], folder: Path, cache: Path) -> None:
    """Fetch what `folder` lacks. Archives stay in `cache`, as two datasets may share one."""
    try:
        cache.mkdir(parents=True, exist_ok=True)
        with _alone(folder, cache):
            for item in downloads:
                if isinstance(item, Archive):
                    _from_archive(item, folder, cache)
                elif not os.path.lexists(folder / item.path):  # A link's disk may be unmounted.
                    fetch(item.url, folder / item.path)
    except OSError as error:
        raise InputError(
            f"Cannot write {error.filename or folder}: {error.strerror}. Correct that, or choose "
            "another folder with --data or --home. The same command continues the download."
        ) from None


def _from_archive(archive: Archive, folder: Path, cache: Path) -> None:
    if not (wanted := [path for path in archive.paths if is_vacant(folder / path)]):
        return
    file = cache / f"{digest(archive.url)[:8]}-{Path(urlsplit(archive.url).path).name}"
    with _alone(file, cache):
        if not file.exists():
            fetch(archive.url, file)
    unpack(file, archive.inside, wanted, folder)
    say("Unpacked", f"{file}, which you may now delete")


@contextmanager
def _alone(target: Path, cache: Path) -> Iterator[None]:
    try:
        lock = FileLock(cache / f".{digest(str(target))}.lock").acquire(timeout=0)
    except Timeout:
        raise InputError(f"Another command is downloading {target}. Wait until it ends.") from None
    with lock:
        yield
