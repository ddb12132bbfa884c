"""The time that a sweep spent and saved, and the command that spends it again."""

import shlex
from bisect import bisect_right
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from statistics import fmean, median
from typing import Self

from orchestrator.record.records import ChainRecord, RoundRecord, State
from orchestrator.report.snapshot import Snapshot

_AMOUNTS = ("--trials", "--seeds", "--time-budget")


def seconds_of(rounds: Iterable[RoundRecord]) -> float:
    return sum(epoch.seconds for round_ in rounds for epoch in round_.epochs)


def last_active(record: ChainRecord) -> float:
    """An interrupted chain is only given its end when the next command starts."""
    if record.state.is_final and record.ended_at:
        return record.ended_at
    return max([record.started_at, *(e.ended_at for r in record.rounds for e in r.epochs[-1:])])


class Clock:
    """It runs only while some chain does, so that a pause of a week leaves no gap in a plot."""

    def __init__(self, records: Sequence[ChainRecord]) -> None:
        self._starts: list[float] = []
        self._before: list[float] = []
        self.total_s = self.stopped_at = 0.0
        for start, end in sorted((r.started_at, last_active(r)) for r in records):
            if start > self.stopped_at or not self._starts:
                self._starts.append(start)
                self._before.append(self.total_s)
            self.total_s += max(0, end - max(start, self.stopped_at))
            self.stopped_at = max(end, self.stopped_at)

    def at(self, timestamp: float) -> float:
        stretch = bisect_right(self._starts, timestamp) - 1
        return self._before[stretch] + timestamp - self._starts[stretch]


@dataclass(frozen=True)
class Compute:
    """Seconds of one worker group. What was left out is priced like the rounds that ran."""

    trials_s: float
    refits_s: float
    saved_s: dict[str, float]

    @classmethod
    def of(cls, snapshot: Snapshot) -> Self:
        def spent(records: Iterable[ChainRecord]) -> float:
            return seconds_of(r for record in records for r in record.rounds if not r.reused)

        rounds = [round_ for record in snapshot.records for round_ in record.rounds]
        saved = {
            "pruning": _saved_by_pruning(snapshot.trials),
            "leaving out cycles": _saved_on_cycles(snapshot.trials),
            "reusing rounds": seconds_of(round_ for round_ in rounds if round_.reused),
        }
        return cls(
            trials_s=spent(snapshot.trials),
            refits_s=spent(record for record in snapshot.records if record.is_refit),
            saved_s={way: seconds for way, seconds in saved.items() if seconds},
        )

    @property
    def spent_s(self) -> float:
        return self.trials_s + self.refits_s


def _saved_by_pruning(trials: list[ChainRecord]) -> float:
    """The rest of each pruned base round, had it lasted as long as the finished ones."""
    finished = [len(trial.rounds[0].epochs) for trial in trials if trial.state == State.COMPLETE]
    pruned = [trial.rounds[0] for trial in trials if trial.state == State.PRUNED]
    usual = median(finished or [0])
    return sum(seconds_of([base]) * max(0, usual / len(base.epochs) - 1) for base in pruned)


def _saved_on_cycles(trials: list[ChainRecord]) -> float:
    """The cycles that complete trials were allowed, but were denied or did not need."""
    complete = [trial for trial in trials if trial.state == State.COMPLETE]
    ran = [(trial, len(trial.action_rounds) - 1) for trial in complete]
    each_s = [seconds_of(trial.rounds[1:]) / cycles for trial, cycles in ran if cycles]
    num_left_out: int = sum(trial.settings["cycles"] - cycles for trial, cycles in ran)
    return fmean(each_s or [0]) * num_left_out


def reproducing_command(snapshot: Snapshot) -> str:
    """The latest command, with the trials and seeds that a finished run has in fact."""
    if not (snapshot.result and snapshot.is_finished):
        return snapshot.definition.command
    words, kept = iter(shlex.split(snapshot.definition.command)), []
    for word in words:
        if word in _AMOUNTS:
            next(words)
        else:
            kept.append(word)
    num_trials = max(Counter(trial.split for trial in snapshot.trials).values())
    amounts = ["--trials", str(num_trials), "--seeds", str(snapshot.result.summary.num_seeds)]
    return shlex.join([*kept, *amounts])
