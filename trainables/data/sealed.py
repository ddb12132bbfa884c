"""Folders that can be made again, with a seal that shows whether they have to be."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Self

from filelock import FileLock

from trainables.data.drafts import remove_whole
from trainables.data.formats import Versioned
from trainables.files import digest, digest_files, publish, stamps

SEAL_FILE = "seal.json"
ALWAYS_HASHED_BYTES = 64 << 20

Stamps = Mapping[str, tuple[int, int, int]]


class _Seal(Versioned):
    name: str
    digests: dict[str, str]


@dataclass(frozen=True)
class Contents:
    """A finished draft, and the digest of each of its files."""

    draft: Path
    digests: dict[str, str]

    @classmethod
    def of(cls, draft: Path) -> Self:
        return cls(draft, {path.name: content_digest(path) for path in sorted(draft.iterdir())})

    @property
    def fingerprint(self) -> str:
        return digest(self.digests)

    def publish(self, folder: Path) -> None:
        """Seal the draft and make it `folder`, unless that exists and is intact."""
        seal = _Seal(name=folder.name, digests=self.digests)
        (self.draft / SEAL_FILE).write_text(seal.model_dump_json(), encoding="utf-8")
        if not folder.exists():
            publish(self.draft, folder)
            return
        with FileLock(folder.parent / ".repair.lock"):  # Else one could remove another's repair.
            if not is_intact(folder):
                remove_whole(folder)
                publish(self.draft, folder)


def is_intact(folder: Path, checked: Stamps | None = None) -> bool:
    """A large file is not hashed again while it has the stamp with which it was last `checked`."""
    if not (seal := _Seal.read(folder / SEAL_FILE)) or seal.name != folder.name:
        return False

    def is_sound(path: Path) -> bool:
        is_large = path.stat().st_size > ALWAYS_HASHED_BYTES
        if is_large and checked and stamps([path]).items() & checked.items():
            return True
        return content_digest(path) == seal.digests[path.name]

    try:
        files = [path for path in folder.iterdir() if path.name in seal.digests]
        return len(files) == len(seal.digests) and all(map(is_sound, files))
    except OSError:
        return False


def content_digest(path: Path) -> str:
    """A short hash of one file, whatever its name."""
    return digest_files(path, [path])
