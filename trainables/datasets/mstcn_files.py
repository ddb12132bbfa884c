"""The text files of an MS-TCN folder: the classes, the splits and each video's frame labels."""

import re
from dataclasses import dataclass
from pathlib import Path, PureWindowsPath

import numpy as np

from trainables.data.arrow import Integers
from trainables.data.text import Row, read_lines
from trainables.errors import InputError

MIN_FRAMES = 10

_LIST_NAME = re.compile(r"(?:train|test)\.split(\d+)\.bundle|split(\d+)\.(?:train|test)")


@dataclass(frozen=True)
class Split:
    train: list[str]
    test: list[str]


def mapping_path(folder: Path) -> Path:
    usual, of_2018 = folder / "mapping.txt", folder / "mapping_bf.txt"
    return of_2018 if of_2018.exists() and not usual.exists() else usual


def read_classes(path: Path) -> list[str]:
    """Class names in order of id."""
    names: dict[int, str] = {}
    seen = set()
    for number, line in read_lines(path):
        row = Row(path, number, line.split(maxsplit=1))
        if len(row.fields) != 2:
            raise row.error(f"{line!r} is not a class. Write an id, a space and a name.")
        class_id, name = row.integer(0, "id"), row.fields[1]
        if class_id in names or name in seen:
            raise row.error("an earlier line has this id or this name. Remove one.")
        names[class_id] = name
        seen.add(name)
    if not names:
        raise InputError(f"{path} is empty. Restore the file.")
    return [names[class_id] for class_id in sorted(names)]


def split_lists(folder: Path) -> dict[tuple[int, str], Path]:
    """The list of each split number and subset, in `splits/` or, as in 2018, at the top."""
    return {
        (int(match[1] or match[2]), "train" if "train" in path.name else "test"): path
        for path in [*sorted(folder.glob("*")), *sorted(folder.glob("splits/*"))]
        if (match := _LIST_NAME.fullmatch(path.name))
    }


def read_splits(folder: Path) -> dict[int, Split]:
    lists = split_lists(folder)
    splits = {}
    for number in sorted({number for number, _ in lists}):
        train, test = (
            _read_videos(lists.get((number, s), folder / "splits" / f"{s}.split{number}.bundle"))
            for s in ("train", "test")
        )
        if both := set(train) & set(test):
            raise InputError(
                f"{min(both)} is in {lists[number, 'train']} and in {lists[number, 'test']}, "
                "which would inflate the score. Remove it from one of them."
            )
        splits[number] = Split(train, test)
    return splits


def read_labels(path: Path, classes: list[str]) -> Integers:
    """The class of each frame."""
    class_of = {name: number for number, name in enumerate(classes)}
    lines = read_lines(path)
    try:
        return np.array([class_of[name] for _, name in lines], np.int64)
    except KeyError as error:
        number, name = next(line for line in lines if line[1] == error.args[0])
        raise Row(path, number, [name]).error(
            f"the mapping file has no class {name!r}. Correct the line, or add the class."
        ) from None


def _read_videos(path: Path) -> list[str]:
    # A Windows path divides at both kinds of slash.
    entries = (PureWindowsPath(line) for _, line in read_lines(path) if not line.startswith("#"))
    videos = sorted({entry.name.removesuffix(".txt") for entry in entries})
    if not videos:
        raise InputError(f"{path} lists no video. Write one name a line, such as video1.txt.")
    return videos
