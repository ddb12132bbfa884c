"""Anyone's labelled clips: a folder for each class, or list files."""

import csv
import os
import re
from collections import Counter, defaultdict
from collections.abc import Sequence
from pathlib import Path

from trainables.data.clips import HELD_OUT, UNLABELLED
from trainables.data.text import Row, read_columns, read_lines, tidy
from trainables.datasets.clip_demo import write_clips
from trainables.datasets.clip_folder import VIDEO_SUFFIXES, Clip, ClipFolder, files_below
from trainables.datasets.people import SUBSETS, hold_out, people_of
from trainables.errors import InputError
from trainables.files import digest_files
from trainables.settings import ClipSettings

_SUFFIX = "|".join(map(re.escape, VIDEO_SUFFIXES))
_LISTED = re.compile(rf"(.*?(?:{_SUFFIX}))(?:([\s,;]+)(.*))?", re.I)
_DELIMITERS = ",;\t"

_Entry = tuple[str, str, str]
"""A relative path, a class name or "", and a subset."""


class AnyClips(ClipFolder):
    """Whichever of validation and test the folder lacks is held out of its training clips."""

    how_to_get = (
        "The folder needs CLASS/VIDEO.mp4, perhaps below train/, val/ and test/, or else a "
        "train.csv with the columns video and label."
    )

    def sources(self, folder: Path, settings: ClipSettings) -> list[Path]:
        """A list may name videos that are elsewhere, or have another suffix."""
        listed = (folder / path for path, _, _ in _from_lists(folder))
        return [*super().sources(folder, settings), *listed]

    def listing(self, folder: Path) -> tuple[list[str], list[Clip]]:
        entries = _from_lists(folder) or _from_folders(folder)
        trained = {name for _, name, subset in entries if subset == "train"}
        if not trained:
            raise self.missing(folder / "CLASS" / "VIDEO.mp4")
        classes = sorted(trained)
        _check_classes(folder, classes, entries)
        number_of = {"": UNLABELLED} | {name: number for number, name in enumerate(classes)}
        return classes, [
            Clip(path, path, number_of[name], subset) for path, name, subset in entries
        ]

    def subsets(self, folder: Path, clips: list[Clip], contents: Sequence[str]) -> list[str]:
        """A person's clips stay together, and so do copies of a file."""
        training = [number for number, clip in enumerate(clips) if clip.subset == "train"]
        first_copy = {contents[number]: clips[number].id for number in reversed(training)}
        people = people_of(first_copy.values(), folder)
        group = {clips[n].id: people[first_copy[contents[n]]] for n in training}
        label = {clip.id: clip.label for clip in clips}
        labelled = {clip.subset for clip in clips if clip.label != UNLABELLED}

        moved: dict[str, str] = {}
        if labelled == {"train"} and not any(clip.subset == "test" for clip in clips):
            moved |= dict.fromkeys(_fifth(list(group), group, label), "test")
        if "validation" not in labelled:
            rest = [id_ for id_ in group if id_ not in moved]
            # With nothing else labelled, refits are scored on this fifth, and cannot train on it.
            has_test = bool(moved) or "test" in labelled
            moved |= dict.fromkeys(
                _fifth(rest, group, label), HELD_OUT if has_test else "validation"
            )
        return [moved.get(clip.id, clip.subset) for clip in clips]

    def rated_subsets(self, folder: Path, clips: list[Clip]) -> list[str]:
        if any(clip.subset != "train" and clip.label != UNLABELLED for clip in clips):
            return super().rated_subsets(folder, clips)
        paths = [folder / clip.path for clip in clips]
        if missing := next((path for path in paths if not path.is_file()), None):
            raise self.missing(missing)
        return self.subsets(folder, clips, [digest_files(path, [path]) for path in paths])

    def write_demo(self, folder: Path) -> None:
        for _ in write_clips(lambda number, subset, name: folder / name / f"{number}.webm"):
            pass


def _fifth(ids: list[str], group: dict[str, str], label: dict[str, int]) -> set[str]:
    """A fifth of the groups; of each class's, if no group has clips of two classes."""
    by_class = defaultdict(list)
    for id_ in ids:
        by_class[label[id_]].append(id_)
    if len({(group[id_], label[id_]) for id_ in ids}) == len({group[id_] for id_ in ids}):
        divisible = [own for own in by_class.values() if len({group[id_] for id_ in own}) > 1]
        if not divisible:
            raise InputError("There are too few clips to hold any out. Give each class 3 or more.")
        return {id_ for own in divisible for id_ in hold_out(own, group, 1)}
    return hold_out(ids, group, 1)


def _from_lists(folder: Path) -> list[_Entry]:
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
    entries: dict[str, _Entry] = {}
    for path, subset in subset_of.items():
        for row in _rows(path):
            video, name = row.fields
            if not (folder / (video := _relative(folder, video))).exists():
                video = on_disk.get(tidy(video), video)
            if video in entries:
                raise row.error(f"{video} is already listed, for {entries[video][2]}. Keep one.")
            if not name and subset != "test":
                raise row.error(
                    "the label is missing. Put it after the path, or in a label column."
                )
            entries[video] = video, name, subset
    return list(entries.values())


def _rows(path: Path) -> list[Row]:
    lines = [(number, line) for number, line in read_lines(path) if line.strip(_DELIMITERS)]
    if not lines or not _LISTED.match(lines[0][1]):
        return read_columns(path, ["video"], optional=["label"])
    return [_bare_row(Row(path, number, []), line) for number, line in lines]


def _bare_row(row: Row, line: str) -> Row:
    if not (found := _LISTED.fullmatch(line.replace('"', ""))):
        raise row.error("write a video's path, then its class.")
    video, gap, name = found.groups("")
    mark = next((mark for mark in _DELIMITERS if mark in gap), None)
    cells = next(csv.reader([line], delimiter=mark, skipinitialspace=True)) if mark else []
    if any(map(str.strip, cells[2:])) or re.fullmatch(r"\d+(\s+\d+)+", name):
        raise row.error(
            "more than a class follows the path. Start the file with a header that names the "
            "video and label columns, and quote a class that holds a comma."
        )
    return Row(row.path, row.line, [video, tidy(name).rstrip(",;")])


def _relative(folder: Path, video: str) -> str:
    path = Path(os.path.normpath(video.replace("\\", "/")))
    return (path.relative_to(folder) if path.is_relative_to(folder) else path).as_posix()


def _from_folders(folder: Path) -> list[_Entry]:
    paths = [path.relative_to(folder) for path in files_below(folder, VIDEO_SUFFIXES)]
    is_divided = any(SUBSETS.get(path.parts[0].lower()) == "train" for path in paths) and all(
        path.parts[0].lower() in SUBSETS for path in paths
    )
    entries = []
    for path in paths:
        subset = SUBSETS[path.parts[0].lower()] if is_divided else "train"
        *parents, _ = path.parts[is_divided:]
        if not is_divided and parents[1:] and parents[0].lower() in SUBSETS:
            raise InputError(
                f"{folder / path} is below {parents[0]}/, but other videos are outside train/, "
                "val/ and test/, or train/ has none. Use one layout."
            )
        if not parents and subset != "test":
            raise InputError(
                f"{folder / path} is in no class's folder. Move it into one, or list the clips in "
                "a train.csv with the columns video and label."
            )
        entries.append((path.as_posix(), tidy(parents[0]) if parents else "", subset))
    return entries


def _check_classes(folder: Path, classes: list[str], entries: list[_Entry]) -> None:
    if len(classes) < 2:
        raise InputError(f"{folder} has one class, {classes[0]!r}. Recognition needs two or more.")
    [(spelling, count)] = Counter(name.casefold() for name in classes).most_common(1)
    if count > 1:
        alike = " and ".join(repr(name) for name in classes if name.casefold() == spelling)
        raise InputError(f"In {folder}, the classes {alike} differ only in case. Use one spelling.")
    known = {"", *classes}
    for path, name, _ in entries:
        if name not in known:
            raise InputError(
                f"{folder / path} has the class {name!r}, which no training clip has. "
                "Correct it, or add training clips."
            )
