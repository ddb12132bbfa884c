"""One JSON file for each chain. Progress, the summary, tables and MLflow all derive from them."""

import os
import time
from collections.abc import Iterable
from dataclasses import dataclass
from enum import StrEnum
from itertools import count, pairwise
from pathlib import Path
from typing import Any, Literal

from pydantic import BaseModel, Field, ValidationError

from orchestrator.errors import damaged
from trainables.breakdown import Breakdown
from trainables.files import replace_text
from trainables.rounds import Assessment, Epoch, Step
from trainables.settings import ACTION

DEFAULT_TRIAL = 0  # It always runs in full, so that there is a reference for the winner.


class State(StrEnum):
    RUNNING = "running"
    COMPLETE = "complete"
    PRUNED = "pruned"
    FAILED = "failed"
    INTERRUPTED = "interrupted"

    @property
    def is_final(self) -> bool:
        return self not in (State.RUNNING, State.INTERRUPTED)


class Record(BaseModel):
    """What rounds and chains have in common. `score` is the best validation score."""

    state: State = State.RUNNING
    started_at: float = Field(default_factory=time.time)
    ended_at: float | None = None
    score: float | None = None

    def end(self, state: State) -> None:
        self.state, self.ended_at = state, time.time()


class RoundRecord(Record):
    step: Step
    key: str
    reused: bool = False
    epochs: list[Epoch] = []
    kept_epoch: int | None = None
    diagnostics: dict[str, float] = {}

    @property
    def refit_epoch(self) -> int:
        """Where a refit stops this complete round.

        A new model's best epoch may be a spike, which another seed would not repeat. So from that
        epoch on, each counts with the lower of its own score and the next one's.
        """
        assert self.kept_epoch is not None
        if self.step.cycle or self.epochs[0].number == 0:  # It started from trained weights.
            return self.kept_epoch
        scores = [epoch.score or 0 for epoch in self.epochs[self.kept_epoch - 1 :]]
        lasting = (min(pair) for pair in pairwise([*scores, scores[-1]]))
        return max(zip(lasting, count(self.kept_epoch)))[1]


@dataclass(frozen=True)
class RowName:
    """Of a chain that varies a trial for a table. `key` hashes what it trains."""

    key: str
    label: str


def chain_name(split: int, trial: int, seed: int, row: RowName | None = None) -> str:
    variant = f"-row{row.key}" if row else ""
    return f"split{split}-trial{trial}{variant}" + (f"-refit{seed}" if seed else "")


class ChainRecord(Record):
    """A trial has the seed 0. Refits of a trial have the seeds from 1."""

    format: Literal[1] = 1
    split: int
    trial: int
    seed: int
    row: RowName | None = None
    settings: dict[str, Any]
    code_version: str
    reason: str | None = None
    traceback: str | None = None
    rounds: list[RoundRecord] = []
    best_cycle: int | None = None
    assessment: Assessment | None = None

    @property
    def name(self) -> str:
        return chain_name(self.split, self.trial, self.seed, self.row)

    @property
    def title(self) -> str:
        """The name for people."""
        return f"{self.row.label} (split {self.split}, seed {self.seed})" if self.row else self.name

    @property
    def is_trial(self) -> bool:
        return not self.is_refit and not self.row

    @property
    def is_refit(self) -> bool:
        return self.seed > 0

    @property
    def seconds(self) -> float:
        """The time that its epochs took, whichever chain trained them."""
        return sum(epoch.seconds for round_ in self.rounds for epoch in round_.epochs)

    @property
    def action_rounds(self) -> list[RoundRecord]:
        """The round that gave each finished cycle its score, from cycle 0."""
        return [r for r in self.rounds if r.step.module == ACTION and r.state == State.COMPLETE]

    @property
    def kept_rounds(self) -> list[RoundRecord]:
        """The rounds that inference replays."""
        return [round_ for round_ in self.rounds if round_.step.cycle <= (self.best_cycle or 0)]

    def end(self, state: State) -> None:
        super().end(state)
        for round_ in self.rounds:
            if round_.state == State.RUNNING:
                round_.end(state)


class Records:
    """Reads each file again only once it has changed."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._cache: dict[str, tuple[tuple[int, int, int], ChainRecord]] = {}

    def get(self, name: str) -> ChainRecord | None:
        path = self._folder / f"{name}.json"
        return self._read(str(path)) if path.exists() else None

    def all(self) -> list[ChainRecord]:
        names = os.listdir(self._folder) if self._folder.exists() else []  # noqa: PTH208
        records = (self._read(f"{self._folder}/{n}") for n in names if n.endswith(".json"))
        return sorted(records, key=lambda record: (record.split, record.trial, record.seed))

    def breakdown(self, name: str) -> Breakdown | None:
        """Only refits that wrote predictions have one."""
        try:
            return Breakdown.model_validate_json(self._breakdown_file(name).read_bytes())
        except FileNotFoundError:
            return None
        except ValidationError as error:
            raise damaged(self._breakdown_file(name), error) from None

    def write(self, record: ChainRecord) -> None:
        if breakdown := record.assessment and record.assessment.breakdown:
            replace_text(self._breakdown_file(record.name), breakdown.model_dump_json())
        replace_text(self._folder / f"{record.name}.json", record.model_dump_json())

    def interrupt_running(self) -> None:
        """Mark chains that no actor is running any more."""
        for record in self.all():
            if record.state == State.RUNNING:
                interrupted = record.model_copy(deep=True)
                interrupted.end(State.INTERRUPTED)
                self.write(interrupted)

    def _breakdown_file(self, name: str) -> Path:
        return self._folder / "breakdowns" / f"{name}.json"

    def _read(self, path: str) -> ChainRecord:
        """It takes text, as making a thousand `Path`s costs more than looking at their files."""
        stat = os.stat(path)  # noqa: PTH116
        version = (stat.st_ino, stat.st_mtime_ns, stat.st_size)
        if path not in self._cache or self._cache[path][0] != version:
            try:
                record = ChainRecord.model_validate_json(Path(path).read_bytes())
            except ValidationError as error:
                raise damaged(Path(path), error) from None
            self._cache[path] = version, record
        return self._cache[path][1]


def ranked(records: Iterable[ChainRecord]) -> list[ChainRecord]:
    """The complete trials, from the best validation score, and the earlier one first on a tie."""
    complete = (record for record in records if record.is_trial and record.state == State.COMPLETE)
    return sorted(complete, key=lambda record: (record.score, -record.trial), reverse=True)


def winner(records: list[ChainRecord], split: int) -> ChainRecord | None:
    return next(iter(ranked(record for record in records if record.split == split)), None)


def default_trial(records: list[ChainRecord], split: int) -> ChainRecord | None:
    """The trial of the default settings, if it is complete."""
    return winner([record for record in records if record.trial == DEFAULT_TRIAL], split)


def refits_of(trial: ChainRecord, records: list[ChainRecord]) -> dict[int, ChainRecord]:
    """By seed."""
    return {
        record.seed: record
        for record in records
        if record.is_refit and (record.split, record.trial) == (trial.split, trial.trial)
    }
