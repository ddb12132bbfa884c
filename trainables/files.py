"""Writing files and folders so that they appear whole or not at all, and naming them by content."""

import hashlib
import json
import os
import shutil
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from functools import cache
from pathlib import Path
from uuid import uuid4


def digest(value: object) -> str:
    """A short hash of anything that JSON can hold."""
    return hashlib.sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()[:20]


def digest_files(root: Path, paths: Iterable[Path]) -> str:
    """A short hash of the files' contents and of their names below `root`."""
    hashes = {}
    for path in paths:
        with path.open("rb") as file:
            name = path.relative_to(root).as_posix()
            hashes[name] = hashlib.file_digest(file, "sha256").hexdigest()
    return digest(hashes)


def stamps(paths: Iterable[Path]) -> dict[str, tuple[int, int, int]]:
    """For each file that exists, what changes whenever its content does. It reads none."""
    found = {}
    for path in paths:
        with suppress(FileNotFoundError, NotADirectoryError):
            stat = path.stat()
            found[str(path.absolute())] = stat.st_size, stat.st_mtime_ns, stat.st_ctime_ns
    return found


@cache
def source_digest(pattern: str = "**/*.py") -> str:
    """A short hash of this package's own files."""
    root = Path(__file__).parent
    return digest_files(root, root.glob(pattern))


def replace_text(path: Path, text: str) -> None:
    replace_bytes(path, text.encode())


def replace_bytes(path: Path, content: bytes) -> None:
    """Replace a file in one step."""
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = _draft_in(path.parent)
    try:
        draft.write_bytes(content)
        _flush(draft)
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)


@contextmanager
def draft_folder(parent: Path) -> Iterator[Path]:
    """A hidden folder in `parent`, which is removed on leaving unless it was published."""
    draft = _draft_in(parent)
    draft.mkdir(parents=True)
    try:
        yield draft
    finally:
        shutil.rmtree(draft, ignore_errors=True)


def publish(draft: Path, folder: Path) -> None:
    """Give a draft its final name. If that name is taken, the first writer's folder stays."""
    for path in draft.rglob("*"):
        _flush(path)
    try:
        draft.rename(folder)
    except OSError:
        if not folder.is_dir():
            raise
    _flush(folder.parent)


def discard(folder: Path) -> None:
    """Remove a folder so that nobody ever finds a part of it."""
    with suppress(FileNotFoundError):
        shutil.rmtree(folder.rename(_draft_in(folder.parent)), ignore_errors=True)


def remove_drafts(parent: Path) -> None:
    """Remove what killed writers left. No writer may be at work in `parent`."""
    for draft in parent.glob(".draft-*"):
        if draft.is_dir():
            shutil.rmtree(draft, ignore_errors=True)
        else:
            draft.unlink(missing_ok=True)


def _draft_in(parent: Path) -> Path:
    return parent / f".draft-{uuid4().hex}"


def _flush(path: Path) -> None:
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)
