"""Anyone's labelled clips: a folder for each class, or list files."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from pathlib import Path

from trainables.data.clips import HELD_OUT, UNLABELLED
from trainables.data.sealed import content_digest
from trainables.data.text import is_file, tidy
from trainables.datasets.clips.demo import write_clips
from trainables.datasets.clips.folder import Clip, ClipFolder
from trainables.datasets.clips.lists import Entry, read_lists
from trainables.datasets.people import SUBSETS, hold_out, people_of
from trainables.datasets.video_files import VIDEO_SUFFIXES, files_below
from trainables.errors import InputError
from trainables.settings import ClipSettings


class AnyClips(ClipFolder):
    """Whichever of validation and test the folder lacks is held out of its training clips."""

    how_to_get = (
        "The folder needs CLASS/VIDEO.mp4, perhaps below train/, val/ and test/, or else a "
        "train.csv with the columns video and label."
    )

    def sources(self, folder: Path, settings: ClipSettings) -> list[Path]:
        """A list may name videos that are elsewhere, or have another suffix."""
        listed = (folder / path for path, _, _ in read_lists(folder))
        return [*super().sources(folder, settings), *listed]

    def listing(self, folder: Path) -> tuple[list[str], list[Clip]]:
        entries = read_lists(folder) or _from_folders(folder)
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
        if missing := next((path for path in paths if not is_file(path)), None):
            raise self.missing(missing)
        return self.subsets(folder, clips, [content_digest(path) for path in paths])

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


def _from_folders(folder: Path) -> list[Entry]:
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


def _check_classes(folder: Path, classes: list[str], entries: list[Entry]) -> None:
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
