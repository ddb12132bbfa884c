"""Finding a folder's videos and features, and the ways in which people write their names."""

import os
from pathlib import Path

from trainables.data import limits
from trainables.data.text import tidy

VIDEO_SUFFIXES = (
    *(".3gp", ".avi", ".flv", ".m2ts", ".m4v", ".mkv", ".mov", ".mp4"),
    *(".mpeg", ".mpg", ".mts", ".ogv", ".webm", ".wmv"),
)


def files_below(folder: Path, suffixes: tuple[str, ...]) -> list[Path]:
    """Sorted. It follows links, and leaves out what is hidden, such as macOS's `._` files."""
    files = []
    for parent, folders, names in os.walk(folder, followlinks=True):
        shown = (name for name in folders if not name.startswith((".", "__MACOSX")))
        folders[:] = [name for name in shown if not _leads_back(Path(parent, name))]
        wanted = (name for name in names if name.lower().endswith(suffixes) and name[0] != ".")
        files += [Path(parent, name) for name in wanted]
        limits.FILES.check(folder, len(files))
    return sorted(files, key=str)


def stem(name: str, *other_suffixes: str) -> str:
    """So that `a`, `a.mp4`, `a.npy` and `a.mp4.npy` are one video."""
    while name.lower().endswith((".npy", *VIDEO_SUFFIXES, *other_suffixes)):
        name = name.rpartition(".")[0]
    return tidy(name)


def as_posix(path: str) -> str:
    """A relative path from a user's table, which may have been written on Windows."""
    return tidy(path).replace("\\", "/").removeprefix("./")


def _leads_back(folder: Path) -> bool:
    """A link to a folder above it would list the same files without end."""
    return folder.is_symlink() and any(map(folder.samefile, folder.parents))
