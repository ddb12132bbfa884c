"""Who is in each video, and which people a search holds out for validation."""

import re
from collections.abc import Collection, Mapping
from pathlib import Path

from trainables.data.text import read_columns
from trainables.datasets.video_files import as_posix
from trainables.errors import InputError
from trainables.files import digest

GROUPS_FILE = "groups.csv"
HELD_OUT_SHARE = 0.2
SUBSETS = {
    "train": "train",
    "training": "train",
    "test": "test",
    "testing": "test",
} | dict.fromkeys(("val", "valid", "validation"), "validation")

_PERSON = re.compile(r"P\d+(?=_)|rgb-\d+(?=-)")


def people_of(videos: Collection[str], folder: Path) -> dict[str, str]:
    """From the folder's groups file, else from each name; a video that names nobody is a group."""
    path = folder / GROUPS_FILE
    if not path.exists():
        return {video: named_in(video) for video in videos}
    people: dict[str, str] = {}
    for row in read_columns(path, ["video", "person"]):
        video, person = _plain(row.fields[0]), row.fields[1].casefold()
        if people.setdefault(video, person) != person:
            raise row.error(f"{video} already belongs to {people[video]}. Keep one of its rows.")
    for video in videos:
        if _plain(video) not in people:
            raise InputError(f"{path} has no row for the video {video}. Add one.")
    return {video: people[_plain(video)] for video in videos}


def _plain(video: str) -> str:
    return as_posix(video).removesuffix(".txt")


def named_in(video: str) -> str:
    match = _PERSON.match(video.rpartition("/")[2])
    return match[0] if match else video


def hold_out(videos: Collection[str], people: Mapping[str, str], split: int) -> set[str]:
    """The videos of a fifth of the training people, chosen by a hash of their names."""
    everyone = sorted({people[video] for video in videos}, key=lambda name: digest([split, name]))
    if len(everyone) < 2:
        raise InputError(
            f"Split {split} trains on one person, {everyone[0]}, so nobody can be held out for "
            f"validation. Add videos, or divide these into groups with a {GROUPS_FILE}."
        )
    held_out = set(everyone[: max(1, round(HELD_OUT_SHARE * len(everyone)))])
    return {video for video in videos if people[video] in held_out}
