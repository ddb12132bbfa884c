"""A run's finished rounds, each in a folder named by the hash of everything that determined it."""

from collections.abc import Collection
from contextlib import AbstractContextManager
from dataclasses import asdict, dataclass
from functools import lru_cache
from pathlib import Path
from typing import Literal

from pydantic import BaseModel, ValidationError

from orchestrator.errors import SweepError
from trainables.files import (
    digest,
    digest_files,
    discard,
    draft_folder,
    publish,
    source_digest,
    stamps,
)
from trainables.rounds import Link, RoundResult, RoundSpec, Step

_MANIFEST = "round.json"
_CHECKPOINTS = ".unfinished"


class StoredRound(BaseModel):
    """`digest` hashes the round's weights and any cached representations; `checksum` its result."""

    format: Literal[1] = 1
    digest: str
    checksum: str
    result: RoundResult


def round_key(spec: RoundSpec) -> str:
    """Earlier rounds count by their outputs, because training on a GPU is not repeatable."""
    return digest(
        {
            "code": source_digest(),
            "own code": spec.setup.code and spec.setup.code.digest,
            "data": spec.setup.data.fingerprint,
            "settings": spec.setup.settings.read_in(spec.step.cycle, spec.step.module),
            "seed": spec.setup.seed,
            "refit": spec.setup.refit,
            "step": [spec.step.cycle, spec.step.module],
            "stop_epoch": spec.stop_epoch,
            "alternatives": asdict(spec.alternatives),
            "earlier": [link.digest for link in spec.earlier],
        }
    )


@dataclass(frozen=True)
class RoundStore:
    folder: Path

    def get(self, key: str) -> StoredRound | None:
        """None if the round is missing or damaged. Either way it is trained again."""
        if key not in self._names():  # Unlike a look-up, a listing is never stale on NFS.
            return None
        folder = self.folder / key
        return _verified(folder, digest(stamps(folder.glob("*"))))

    def require(self, key: str) -> StoredRound:
        if not (stored := self.get(key)):
            raise self._lost(key)
        return stored

    def link(self, step: Step, key: str) -> Link:
        return Link(step, self.folder / key, self.require(key).digest)

    def check(self, link: Link) -> None:
        if self.require(link.folder.name).digest != link.digest:
            raise self._lost(link.folder.name)

    def checkpoints(self, key: str) -> Path:
        return self.folder / f"{key}{_CHECKPOINTS}"

    def draft(self, key: str) -> AbstractContextManager[Path]:
        """It lies with the checkpoints, so what a killed worker leaves goes when they do."""
        return draft_folder(self.checkpoints(key))

    def commit(self, key: str, draft: Path, result: RoundResult) -> None:
        """Make a draft the round `key`, unless another worker was first."""
        outputs = digest_files(draft, draft.iterdir())
        stored = StoredRound(digest=outputs, checksum=digest(result.model_dump()), result=result)
        (draft / _MANIFEST).write_text(stored.model_dump_json())
        if key in self._names() and not self.get(key):
            discard(self.folder / key)
        publish(draft, self.folder / key)
        discard(self.checkpoints(key))

    def keep_only(self, keys: Collection[str], unfinished: Collection[str]) -> None:
        """Remove all other rounds, and the checkpoints of all but the `unfinished`."""
        kept = {*keys, *(self.checkpoints(key).name for key in unfinished)}
        for name in self._names() - kept:
            discard(self.folder / name)

    def _names(self) -> set[str]:
        return {path.name for path in self.folder.glob("[!.]*/")}

    def _lost(self, key: str) -> SweepError:
        return SweepError(
            f"{self.folder / key} was damaged or removed while it was in use. "
            "The same command trains it again."
        )


@lru_cache(maxsize=256)
def _verified(folder: Path, stamp: str) -> StoredRound | None:
    """A process reads a round's files once, and again whenever their `stamp` changes."""
    try:
        stored = StoredRound.model_validate_json((folder / _MANIFEST).read_bytes())
        outputs = digest_files(folder, (p for p in folder.glob("[!.]*") if p.name != _MANIFEST))
    except (FileNotFoundError, ValidationError):
        return None
    is_intact = (stored.digest, stored.checksum) == (outputs, digest(stored.result.model_dump()))
    return stored if is_intact else None
