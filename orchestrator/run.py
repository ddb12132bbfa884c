"""A run's folder: what is in it, who may write to it, and which experiment it holds."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Literal
from uuid import uuid4

from filelock import BaseFileLock, FileLock, Timeout
from pydantic import BaseModel, Field, ValidationError

from orchestrator import __version__
from orchestrator.errors import damaged
from orchestrator.records import Records
from orchestrator.request import Experiment
from orchestrator.space import LogUniform, WholeNumbers
from orchestrator.store import RoundStore
from trainables.errors import InputError
from trainables.files import remove_drafts, replace_bytes, replace_text, source_digest
from trainables.settings import as_text

RECORD_PATIENCE_S = 90


def code_version() -> str:
    return f"{__version__}+{source_digest()}"


def keep_or_replace(path: Path, content: bytes) -> None:
    """Write a result in one step. An unchanged one keeps its time stamp, which MLflow is told."""
    if not path.exists() or path.read_bytes() != content:
        replace_bytes(path, content)


class Range(BaseModel):
    low: float
    high: float
    log: bool
    whole: bool


class Definition(BaseModel):
    """What must stay the same for a run's trials to be comparable."""

    format: Literal[1] = 1
    id: str = Field(default_factory=lambda: uuid4().hex)
    sweep: str
    dataset_name: str
    synthetic: bool
    data_fingerprint: str
    settings: dict[str, str]
    """Each fixed value, or the range that is searched."""
    ranges: dict[str, Range]
    command: str
    """The latest sweep command. It alone may change, and making tables does not change it."""

    def differences(self, other: "Definition") -> list[str]:
        def terms(definition: Definition) -> dict[str, str]:
            data = {"the data's fingerprint": definition.data_fingerprint}
            return {"the sweep": definition.sweep, **data, **definition.settings}

        old, new = terms(self), terms(other)
        return [
            f"{name} was {old[name]} and is now {new[name]}"
            for name in old
            if name in new and old[name] != new[name]
        ]


@dataclass(frozen=True)
class Run:
    folder: Path

    @property
    def name(self) -> str:
        return self.folder.name

    @property
    def store(self) -> RoundStore:
        return RoundStore(self.folder / "rounds")

    @property
    def journal(self) -> Path:
        return self.folder / "optuna.journal"

    @property
    def summary(self) -> Path:
        return self.folder / "summary.json"

    @property
    def report(self) -> Path:
        return self.folder / "report.html"

    @property
    def ablations(self) -> Path:
        return self.folder / "ablations"

    def definition(self) -> Definition | None:
        """None until a driver has claimed the run. Reading it needs no lock."""
        path = self.folder / "run.json"
        try:
            return Definition.model_validate_json(path.read_bytes())
        except (FileNotFoundError, NotADirectoryError):
            return None
        except ValidationError as error:
            raise damaged(path, error) from None

    def open_records(self, *, of_rows: bool = False) -> Records:
        """The chains of tables' rows are kept apart, so that none can become a sweep's winner."""
        return Records(self.folder / "chains" / "rows" if of_rows else self.folder / "chains")

    def lock_record(self) -> BaseFileLock:
        """Become the one writer of the chains. An actor may outlive its driver by a moment."""
        lock = FileLock(self.folder / ".record.lock", thread_local=False)
        try:
            lock.acquire(timeout=RECORD_PATIENCE_S)
        except Timeout:
            raise InputError(
                f"The orchestrator of an earlier command still writes to {self.name!r}. "
                "Stop that command's Ray, or use another --name."
            ) from None
        return lock

    def settle(self) -> None:
        """Once no actor is at work: mark its chains as interrupted, and remove what it left."""
        lock = self.lock_record()
        try:
            outputs = [*self.folder.glob("chains/**/"), *self.folder.glob("predictions/*")]
            outputs += [*self.store.folder.glob("*/"), *self.ablations.glob("**/")]
            for parent in (self.folder, self.store.folder, self.folder / "model", *outputs):
                remove_drafts(parent)
            for of_rows in (False, True):
                self.open_records(of_rows=of_rows).interrupt_running()
        finally:
            lock.release()

    def predictions(self, split: int, seed: int) -> Path:
        return self.folder / "predictions" / f"split{split}" / f"seed{seed}"

    def model(self, split: int) -> Path:
        return self.folder / "model" / f"split{split}"

    @contextmanager
    def claim(self, experiment: Experiment, *, keep_command: bool = False) -> Iterator[Definition]:
        """Become the run's only driver, provided that it holds this experiment or none yet."""
        lock = FileLock(self.folder / ".lock")
        try:
            lock.acquire(blocking=False)
        except Timeout:
            raise InputError(
                f"Another process is running {self.name!r}. Wait for it, or use another --name."
            ) from None
        try:
            definition = self._define(_definition_of(experiment), keep_command)
            self.settle()
            yield definition
        finally:
            lock.release()

    def _define(self, wanted: Definition, keep_command: bool) -> Definition:
        if stored := self.definition():
            if not (differences := stored.differences(wanted)):
                command = stored.command if keep_command else wanted.command
                wanted = stored.model_copy(update={"command": command})
            elif self.open_records().all():
                raise InputError(
                    f"The run {self.name!r} holds another experiment: {'; '.join(differences)}. "
                    "Start a new run with --name."
                )
            else:
                self.journal.unlink(missing_ok=True)  # It holds at most proposals that never ran.
        if wanted != stored:
            replace_text(self.folder / "run.json", wanted.model_dump_json(indent=2))
        return wanted


def _definition_of(experiment: Experiment) -> Definition:
    settings = as_text(experiment.defaults.model_dump())
    for name, values in experiment.ranges.items():
        settings[name] = f"searched {values}"
    return Definition(
        sweep=experiment.sweep,
        dataset_name=experiment.dataset_name,
        synthetic=experiment.synthetic,
        data_fingerprint=experiment.data.fingerprint,
        settings=settings,
        ranges={
            name: Range(
                low=values.low,
                high=values.high,
                log=isinstance(values, LogUniform),
                whole=isinstance(values, WholeNumbers),
            )
            for name, values in experiment.ranges.items()
        },
        command=experiment.command,
    )
