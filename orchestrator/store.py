"""A run's finished rounds, each in a folder named by the hash of everything that determined it."""

from contextlib import AbstractContextManager
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from pydantic import BaseModel, ValidationError

from trainables.errors import InputError
from trainables.files import digest, digest_files, draft_folder, publish, source_digest
from trainables.rounds import Link, RoundResult, RoundSpec, Step

_MANIFEST = "round.json"


class StoredRound(BaseModel):
    """`digest` hashes the round's outputs: weights, and any cached representations."""

    format: Literal[1] = 1
    digest: str
    result: RoundResult


def round_key(spec: RoundSpec) -> str:
    """Earlier rounds count by their outputs, because training on a GPU is not repeatable."""
    return digest(
        {
            "code": source_digest(),
            "data": spec.setup.data.fingerprint,
            "settings": spec.setup.settings.read_in(spec.step.cycle, spec.step.module),
            "seed": spec.setup.seed,
            "refit": spec.setup.refit,
            "step": [spec.step.cycle, spec.step.module],
            "stop_epoch": spec.stop_epoch,
            "earlier": [link.digest for link in spec.earlier],
        }
    )


@dataclass(frozen=True)
class RoundStore:
    folder: Path

    def get(self, key: str) -> StoredRound | None:
        folder = self.folder / key
        if not folder.exists():
            return None
        try:
            return StoredRound.model_validate_json((folder / _MANIFEST).read_bytes())
        except (OSError, ValidationError):
            raise InputError(f"{folder} is damaged. Delete it, and it is trained again.") from None

    def link(self, step: Step, key: str) -> Link:
        if not (stored := self.get(key)):
            raise FileNotFoundError(f"{self.folder} has no round {key}.")
        return Link(step, self.folder / key, stored.digest)

    def draft(self) -> AbstractContextManager[Path]:
        return draft_folder(self.folder)

    def commit(self, key: str, draft: Path, result: RoundResult) -> None:
        """Make a draft the round `key`, unless another worker was first."""
        stored = StoredRound(digest=digest_files(draft, draft.iterdir()), result=result)
        (draft / _MANIFEST).write_text(stored.model_dump_json())
        publish(draft, self.folder / key)
