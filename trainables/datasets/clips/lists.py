"""The files that list the clips of a subset, with a header or without."""

import csv
import os
import re
from collections.abc import Iterator, Mapping
from pathlib import Path

from trainables.data.text import DELIMITERS, Row, is_file, read_columns, read_lines, tidy
from trainables.datasets.people import SUBSETS
from trainables.datasets.video_files import VIDEO_SUFFIXES, files_below
from trainables.errors import InputError

_SUFFIX = "|".join(map(re.escape, VIDEO_SUFFIXES))
_LISTED = re.compile(rf"(.*?(?:{_SUFFIX}))(?:([\s,;]+)(.*))?", re.I)
_MAX_NAME_BYTES = 255

Entry = tuple[str, str, str]
"""A relative path, a class name or "", and a subset."""


def read_lists(folder: Path) -> list[Entry]:
    """Nothing, if the folder has no lists."""
    lists = [p for p in sorted(folder.iterdir()) if p.suffix.lower() in (".csv", ".txt")]
    subset_of = {p: SUBSETS[p.stem.lower()] for p in lists if p.stem.lower() in SUBSETS}
    if not subset_of:
        return []
    if "train" not in subset_of.values():
        raise InputError(
            f"{next(iter(subset_of))} is a list of clips, and no train.csv or train.txt is beside "
            "it. Add one, or move this list away to use a folder for each class."
        )
    # A file's name may have double or narrow spaces, or split accents, which a row's text lacks.
    files = (path.relative_to(folder).as_posix() for path in files_below(folder, VIDEO_SUFFIXES))
    on_disk = {tidy(file): file for file in files}
    entries: dict[str, Entry] = {}
    first_row_of: dict[str, Row] = {}
    for path, subset in subset_of.items():
        for row in _rows(folder, path, on_disk):
            video, name = row.fields
            if video in entries:
                raise row.error(f"{video} is already listed, for {entries[video][2]}. Keep one.")
            if not name and subset != "test":
                raise row.error(
                    "the label is missing. Put it after the path, or in a label column."
                )
            entries[video] = video, name, subset
            first_row_of.setdefault(name, row)
    known = {"", *(name for _, name, subset in entries.values() if subset == "train")}
    for name, row in first_row_of.items():
        if name not in known:
            raise row.error(f"no training clip has the class {name!r}. Correct it, or add some.")
    return list(entries.values())


def _rows(folder: Path, path: Path, on_disk: Mapping[str, str]) -> Iterator[Row]:
    """Each has a path, spelt as on the disk, and a class or ""."""
    lines = read_lines(path)
    is_bare = bool(lines and _LISTED.match(lines[0][1]))
    bare = (_bare_row(Row(path, number, []), line) for number, line in lines)
    for row in bare if is_bare else read_columns(path, ["video"], optional=["label"]):
        video = _relative(folder, row.fields[0])
        if not is_file(folder / video):
            if is_bare and set(video) & set(DELIMITERS) and tidy(video) not in on_disk:
                raise row.error(f"there is no file {video!r}. Write a path first, then its class.")
            if max(map(len, os.fsencode(video).split(b"/"))) > _MAX_NAME_BYTES:
                raise row.error("no file has so long a name. Check the line's delimiters.")
            video = on_disk.get(tidy(video), tidy(video))
        yield Row(path, row.line, [video, row.fields[1]])


def _bare_row(row: Row, line: str) -> Row:
    if not (found := _LISTED.fullmatch(line.replace('"', ""))):
        raise row.error("write a video's path, then its class.")
    video, gap, name = found.groups("")
    mark = next((mark for mark in DELIMITERS if mark in gap), None)
    cells = next(csv.reader([line], delimiter=mark, skipinitialspace=True)) if mark else []
    if any(map(str.strip, cells[2:])) or re.fullmatch(r"\d+(\s+\d+)+", name):
        raise row.error(
            "more than a class follows the path. Start the file with a header that names the "
            "video and label columns, and quote a class that holds a comma."
        )
    return Row(row.path, row.line, [video, tidy(name).rstrip(",;")]).checked()


def _relative(folder: Path, video: str) -> str:
    path = Path(os.path.normpath(video.replace("\\", "/")))
    return (path.relative_to(folder) if path.is_relative_to(folder) else path).as_posix()
