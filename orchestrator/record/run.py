"""A run's folder: what is in it, who may write to it, and which experiment it holds."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal, Self
from uuid import uuid4

from filelock import BaseFileLock, FileLock, Timeout
from pydantic import BaseModel, Field, ValidationError

from orchestrator import __version__
from orchestrator.commands.request import Experiment
from orchestrator.errors import damaged
from orchestrator.record.records import Records
from orchestrator.record.store import RoundStore
from orchestrator.space import LogUniform, OneOf, Uniform, Value, WholeNumbers
from trainables.errors import InputError
from trainables.files import remove_drafts, replace_bytes, replace_text, source_digest
from trainables.own_code import OwnCode
from trainables.settings import as_text

RECORD_PATIENCE_S = 90


def code_version(own: OwnCode | None = None) -> str:
    return _version_with(own.digest if own else None)


def _version_with(own_digest: str | None) -> str:
    return f"{__version__}+{source_digest()}" + (f".{own_digest}" if own_digest else "")


def keep_or_replace(path: Path, content: bytes) -> None:
    """Write a result in one step. An unchanged one keeps its time stamp, which MLflow is told."""
    if not path.exists() or path.read_bytes() != content:
        replace_bytes(path, content)


class Range(BaseModel):
    """One with `choices` runs over their positions."""

    low: float
    high: float
    log: bool
    whole: bool
    choices: list[Value] = []

    @classmethod
    def of(cls, values: Uniform | OneOf) -> Self:
        if isinstance(values, OneOf):
            choices = list(values.values)
            return cls(low=0, high=len(choices) - 1, log=False, whole=True, choices=choices)
        log, whole = isinstance(values, LogUniform), isinstance(values, WholeNumbers)
        return cls(low=values.low, high=values.high, log=log, whole=whole)

    def number_of(self, value: Any) -> float:
        return self.choices.index(value) if self.choices else float(value)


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
    only_deciding: list[str] = []
    """The ranges that each trial chooses from by itself, once it can no longer be pruned."""
    code_digest: str | None = None
    """Of the user's sweep file."""
    command: str
    """The latest sweep command. It alone may change, and making tables does not change it."""

    def code_version(self) -> str:
        """That of the chains which this process would add."""
        return _version_with(self.code_digest)

    def differences(self, other: "Definition") -> list[str]:
        def terms(definition: Definition) -> dict[str, str]:
            data = {"the data's fingerprint": definition.data_fingerprint}
            code = {"the sweep file's code": definition.code_digest or "built in"}
            return {"the sweep": definition.sweep, **data, **code, **definition.settings}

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

    @property
    def code(self) -> Path:
        """The folder with the text of the user's sweep file, as it last ran."""
        return self.folder / "code"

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
            for parent in (
                self.folder,
                self.store.folder,
                self.code,
                self.folder / "model",
                *outputs,
            ):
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
            definition = self._define(experiment, keep_command)
            self.settle()
            if experiment.code:
                experiment.code.write(self.code)
            yield definition
        finally:
            lock.release()

    def check_holds(self, experiment: Experiment) -> None:
        """Raises if the run has trials that this experiment's could not be compared with."""
        stored = self.definition()
        differences = stored.differences(_definition_of(experiment)) if stored else []
        if differences and self.open_records().all():
            kept = f" The code that ran is in {self.code}." * self.code.is_dir()
            raise InputError(
                f"The run {self.name!r} holds another experiment: {'; '.join(differences)}. "
                f"Start a new run with --name.{kept}"
            )

    def _define(self, experiment: Experiment, keep_command: bool) -> Definition:
        self.check_holds(experiment)
        wanted = _definition_of(experiment)
        if stored := self.definition():
            if stored.differences(wanted):
                self.journal.unlink(missing_ok=True)  # It holds at most proposals that never ran.
            else:
                command = stored.command if keep_command else wanted.command
                wanted = stored.model_copy(update={"command": command})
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
        ranges={name: Range.of(values) for name, values in experiment.ranges.items()},
        only_deciding=sorted(experiment.only_deciding),
        code_digest=experiment.code.digest if experiment.code else None,
        command=experiment.command,
    )
