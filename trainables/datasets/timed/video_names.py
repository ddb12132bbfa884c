"""Finding the video that a spreadsheet's row means."""

import re
from collections import defaultdict
from pathlib import Path

from trainables.data.text import Row, tidy
from trainables.datasets.video_files import VIDEO_SUFFIXES, as_posix, files_below
from trainables.errors import InputError, unknown


class VideoNames:
    """A row gives a path below the folder or any ending of it, in any case, the suffix optional."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self.paths = {
            path.relative_to(folder).as_posix(): path
            for path in files_below(folder, VIDEO_SUFFIXES)
        }
        if not self.paths:
            raise InputError(
                f"{folder} is not a folder with videos ({' '.join(VIDEO_SUFFIXES)}). "
                "Correct --videos."
            )
        self._whole: dict[str, list[str]] = defaultdict(list)
        self._endings: dict[str, list[str]] = defaultdict(list)
        for video, path in self.paths.items():
            for spelling in (video, video.removesuffix(path.suffix)):
                parts = _plain(spelling).split("/")
                self._whole[_plain(spelling)].append(video)
                self._whole[_plain(f"{folder}/{spelling}")].append(video)
                self._whole[_plain(f"{folder.name}/{spelling}")].append(video)
                for first in range(1, len(parts)):
                    self._endings["/".join(parts[first:])].append(video)

    def find(self, row: Row) -> str:
        """The key in `paths` of the row's first field."""
        text = row.fields[0]
        found = self._whole.get(_plain(text)) or self._endings.get(_plain(text))
        if not found:
            raise row.error(f"{self._folder} lacks this file. {unknown('video', text, self.paths)}")
        if found[1:] and text not in found:
            raise row.error(f"{text!r} could be {' or '.join(found[:5])}. Write it in full.")
        return text if text in found else found[0]


def flat_names(videos: list[str]) -> dict[str, str]:
    """Each video's name in a data folder, which has no subfolders and lists names in text."""
    video_of: dict[str, str] = {}
    names = {v: re.sub(r"[\s/\\#,;\"':]+", "_", tidy(v.rpartition(".")[0])) for v in videos}
    for video, name in names.items():
        if (other := video_of.setdefault(name.casefold(), video)) != video:
            raise InputError(f"The videos {other} and {video} would both be {name}. Rename one.")
    return names


def _plain(text: str) -> str:
    return as_posix(text).casefold()
