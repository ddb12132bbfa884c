"""Drafts in a folder that several processes write to at once, on any nodes.

Each draft has a lock beside it for as long as its writer lives, so anyone can tell which of them
killed writers have left.
"""

import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from uuid import uuid4

from filelock import FileLock, Timeout

_PREFIX = ".preparing-"


@contextmanager
def held_draft(parent: Path) -> Iterator[Path]:
    """A hidden folder in `parent`, which is removed on leaving unless it was published."""
    parent.mkdir(parents=True, exist_ok=True)
    with _holding(draft := _draft_in(parent), timeout_s=-1):
        draft.mkdir()
        yield draft


def remove_abandoned(parent: Path) -> None:
    """Remove the drafts that nobody holds. One that cannot be, such as another user's, stays."""
    for draft in list(parent.glob(f"{_PREFIX}*/")):
        with suppress(Timeout, OSError), _holding(draft, timeout_s=0):
            remove_whole(draft)


def remove_whole(folder: Path) -> None:
    """It is renamed first, so that nobody reads, or publishes, what is left of it."""
    with suppress(FileNotFoundError):
        shutil.rmtree(folder.rename(_draft_in(folder.parent)), ignore_errors=True)


def _draft_in(parent: Path) -> Path:
    return parent / f"{_PREFIX}{uuid4().hex}"


@contextmanager
def _holding(draft: Path, timeout_s: float) -> Iterator[None]:
    lock = draft.with_suffix(".lock")
    with FileLock(lock, timeout=timeout_s):
        try:
            yield
        finally:
            shutil.rmtree(draft, ignore_errors=True)
            lock.unlink(missing_ok=True)
