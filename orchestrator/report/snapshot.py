"""A run as its folder shows it at one moment, whether or not a driver is at work on it."""

from collections import Counter
from dataclasses import dataclass
from functools import cached_property
from typing import Self

from orchestrator.record.records import DEFAULT_TRIAL, ChainRecord, State, chain_name, winner
from orchestrator.record.retention import stored_summary
from orchestrator.record.run import Definition, Run
from orchestrator.report.result import Result
from trainables.errors import InputError
from trainables.files import digest


@dataclass(frozen=True)
class Snapshot:
    """A run has a `result` once it has a summary, and keeps it while it is being extended."""

    run: Run
    definition: Definition
    records: list[ChainRecord]
    result: Result | None

    @classmethod
    def of(cls, run: Run) -> Self:
        if not (definition := run.definition()):
            raise InputError(
                f"{run.folder} holds no run, as it has no run.json. "
                "Give a run's name, or a folder in HOME/sweeps."
            )
        summary, store = stored_summary(run), run.open_records()
        records = store.all()
        return cls(
            run, definition, records, Result.of(summary, records, store) if summary else None
        )

    @property
    def stamp(self) -> str:
        """It changes whenever a chain starts or ends, or the summary changes."""
        chains = [(record.name, record.state, record.started_at) for record in self.records]
        return digest([chains, self.result and self.result.summary.model_dump_json()])

    @cached_property
    def trials(self) -> list[ChainRecord]:
        return [record for record in self.records if not record.is_refit]

    @cached_property
    def states(self) -> Counter[State]:
        """Of the trials."""
        return Counter(trial.state for trial in self.trials)

    @cached_property
    def splits(self) -> list[int]:
        """Those that have begun."""
        return sorted({trial.split for trial in self.trials})

    @cached_property
    def winners(self) -> dict[int, ChainRecord]:
        """By split: those that the result describes, or else the best so far."""
        if self.result:
            names = {chain_name(s.split, s.trial, 0) for s in self.result.summary.splits}
            return {trial.split: trial for trial in self.trials if trial.name in names}
        return {split: best for split in self.splits if (best := winner(self.trials, split))}

    @property
    def default(self) -> ChainRecord | None:
        return next((trial for trial in self.trials if trial.trial == DEFAULT_TRIAL), None)

    @property
    def is_running(self) -> bool:
        """By its records. A sweep that was killed looks the same."""
        return any(record.state == State.RUNNING for record in self.records)

    @property
    def is_finished(self) -> bool:
        num_ended = sum(count for state, count in self.states.items() if state.is_final)
        covered = self.result and sum(self.result.summary.trials.values()) == num_ended
        return bool(covered) and not self.is_running

    @property
    def status(self) -> str:
        return "finished" if self.is_finished else "running" if self.is_running else "unfinished"

    def failures(self) -> list[list[ChainRecord]]:
        """Failed trials and refits, in groups that share a reason, the largest first."""
        groups: dict[str | None, list[ChainRecord]] = {}
        for record in self.records:
            if record.state == State.FAILED:
                groups.setdefault(record.reason, []).append(record)
        return sorted(groups.values(), key=len, reverse=True)
