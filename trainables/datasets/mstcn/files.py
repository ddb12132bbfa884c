"""The text files of an MS-TCN folder: the classes, the splits and each video's frame labels."""

import re
from dataclasses import dataclass
from pathlib import Path, PureWindowsPath

import numpy as np

from trainables.data import limits
from trainables.data.arrow import Integers
from trainables.data.text import Row, is_file, read_lines, split_lines, tidy, trimmed
from trainables.errors import InputError

MIN_FRAMES = 10

_LIST_NAME = re.compile(r"(?:train|test)\.split(\d+)\.bundle|split(\d+)\.(?:train|test)")
_BLANK = -1
_ID_AND_NAME = re.compile(r" ?[,;] ?| ")


@dataclass(frozen=True)
class Split:
    """The line that lists each video, in order of name."""

    train: dict[str, Row]
    test: dict[str, Row]


def mapping_path(folder: Path) -> Path:
    usual, of_2018 = folder / "mapping.txt", folder / "mapping_bf.txt"
    return of_2018 if of_2018.exists() and not usual.exists() else usual


def read_classes(path: Path) -> list[str]:
    """Class names in order of id."""
    names: dict[int, str] = {}
    seen = set()
    limits.CLASSES.check(path, len(lines := read_lines(path)))
    for number, line in lines:
        row = Row(path, number, _ID_AND_NAME.split(tidy(line), maxsplit=1)).checked()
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
            raise test[min(both)].error(
                f"{min(both)} is in this list and in {lists[number, 'train']}, "
                "which would inflate the score. Remove it from one of them."
            )
        splits[number] = Split(train, test)
    return splits


def labels_path(folder: Path, video: str, listed: Row) -> Path:
    if not is_file(path := folder / f"{video}.txt"):
        raise listed.error(f"{path} is missing. Restore it, or correct or remove this line.")
    return path


def read_labels(path: Path, classes: list[str]) -> Integers:
    """The class of each frame."""
    class_of = {name: number for number, name in enumerate(classes)} | {"": _BLANK}
    lines = split_lines(path)
    for line in dict.fromkeys(lines):
        if (name := trimmed(tidy(line))) not in class_of:
            raise Row(path, lines.index(line) + 1, []).error(
                f"the mapping file has no class {name[:100]!r}. Correct the line, or add the class."
            )
        class_of[line] = class_of[name]
    labels = np.fromiter(map(class_of.__getitem__, lines), np.int64, len(lines))
    return np.asarray(labels[labels != _BLANK])


def _read_videos(path: Path) -> dict[str, Row]:
    rows = (Row(path, number, [line]) for number, line in read_lines(path) if line[0] != "#")
    # A Windows path divides at both kinds of slash.
    videos = {PureWindowsPath(row.fields[0]).name.removesuffix(".txt"): row for row in rows}
    if not videos:
        raise InputError(f"{path} lists no video. Write one name a line, such as video1.txt.")
    return {video: videos[video] for video in sorted(videos)}
