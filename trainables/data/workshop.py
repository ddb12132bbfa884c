"""The slow parts of preparing data, which are made side by side and kept, so that work resumes."""

import math
from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from pkgutil import resolve_name
from typing import Any

from trainables.data.drafts import held_draft, remove_abandoned
from trainables.data.sealed import Contents, is_intact
from trainables.files import digest, source_digest, stamps


@dataclass(frozen=True)
class Part:
    """The folder that `maker(sources, out, device, **arguments)` fills.

    `maker` is an import path, so that a part can be planned without loading torch.
    One that `wants_cores` runs torch, and must give the same result on any number of threads.
    """

    maker: str
    sources: Sequence[Path]
    arguments: Mapping[str, Any] = field(default_factory=dict)
    wants_gpu: bool = False
    wants_cores: bool = False

    def key(self) -> str:
        """A source that is missing counts too."""
        sources = [(str(path), stamps([path])) for path in self.sources]
        return digest([self.maker, sources, self.arguments, source_digest("video/*.py")])

    def make(self, folder: Path, device: str) -> None:
        with held_draft(folder.parent) as draft:
            resolve_name(self.maker)(self.sources, draft, device, **self.arguments)
            Contents.of(draft).publish(folder)


Hands = Callable[[str, Mapping[Path, Part]], None]
"""Makes each part as its folder. The text says what the work is."""


def make_here(title: str, parts: Mapping[Path, Part]) -> None:
    for folder, part in parts.items():
        part.make(folder, "cpu")


@dataclass(frozen=True)
class Workshop:
    folder: Path
    hands: Hands = make_here

    def make(self, title: str, parts: Sequence[Part]) -> list[Path]:
        """The folder of each part. Those that exist and are intact are not made again."""
        remove_abandoned(self.folder)
        folders = [self.folder / part.key() for part in parts]
        lacking = {f: part for f, part in zip(folders, parts, strict=True) if not is_intact(f)}
        if lacking:
            self.hands(title, lacking)
        return folders


def in_buckets(names: Sequence[str], size: int) -> list[list[int]]:
    """Positions in groups of about `size`. Adding or removing a name rarely changes the others'."""
    count = 2 ** math.ceil(math.log2(max(1, len(names) / size)))
    buckets = defaultdict(list)
    for position, name in enumerate(names):
        buckets[int(digest(name), 16) % count].append(position)
    return list(buckets.values())
