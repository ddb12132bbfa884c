"""A note that a SQLite store has all of a finished sweep, so that a repeat need not load MLflow."""

from contextlib import suppress
from pathlib import Path
from typing import Literal, Self

from pydantic import BaseModel, ValidationError

from orchestrator.record.run import Run
from trainables.files import digest, replace_text, stamps


class Receipt(BaseModel):
    """It counts only while neither the store's file nor the record has changed."""

    format: Literal[1] = 1
    experiment_id: str
    model_uris: list[str]
    store: str
    record: str

    @classmethod
    def of(cls, experiment_id: str, uris: list[str], store: Path, record: str) -> Self:
        return cls(
            experiment_id=experiment_id, model_uris=uris, store=_version(store), record=record
        )

    @classmethod
    def read(cls, run: Run, store: Path) -> Self | None:
        with suppress(OSError, ValidationError):
            receipt = cls.model_validate_json(_path(run).read_bytes())
            if receipt.store == _version(store):
                return receipt
        return None

    def write(self, run: Run) -> None:
        with suppress(OSError):  # It only saves time.
            replace_text(_path(run), self.model_dump_json())


def _version(store: Path) -> str:
    return digest(stamps([store, store.with_name(f"{store.name}-wal")]))


def _path(run: Run) -> Path:
    return run.folder / "mlflow.json"
