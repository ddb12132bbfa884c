"""What each cycle gained on validation and what it cost, over the trials that ran cycles."""

from collections import defaultdict
from dataclasses import dataclass
from statistics import fmean, median_low
from typing import Self

from orchestrator.record.records import ChainRecord, State
from orchestrator.report.compute import seconds_of
from orchestrator.report.snapshot import Snapshot


@dataclass(frozen=True)
class Cycles:
    trials: list[ChainRecord]

    @classmethod
    def of(cls, snapshot: Snapshot) -> Self | None:
        ran = [t for t in snapshot.trials if t.state == State.COMPLETE and t.action_rounds[1:]]
        return cls(ran) if ran else None

    @property
    def plateaus(self) -> list[int]:
        """For each trial that reached one, the last cycle before it."""
        return [cycle for cycle in map(_last_gain, self.trials) if cycle is not None]

    @property
    def plateau(self) -> int | None:
        return median_low(self.plateaus) if self.plateaus else None

    def mean_seconds(self) -> dict[int, float]:
        """By cycle, from the base round."""
        costs = defaultdict(list)
        for trial in self.trials:
            for cycle in range(len(trial.action_rounds)):
                costs[cycle].append(seconds_of(r for r in trial.rounds if r.step.cycle == cycle))
        return {cycle: fmean(own) for cycle, own in costs.items()}


def gains(trial: ChainRecord) -> list[float]:
    """Each cycle's validation score, less that of the base round."""
    scores = [round_.score or 0 for round_ in trial.action_rounds]
    return [score - scores[0] for score in scores]


def _last_gain(trial: ChainRecord) -> int | None:
    """None if the trial was still gaining when it reached its limit of cycles."""
    own = gains(trial)
    last, best = len(own) - 1, own.index(max(own))
    if last < trial.settings["cycles"]:  # The cycle rule stopped it, perhaps after a slight gain.
        return min(best, last - int(trial.settings["patience"]))
    return best if best < last else None
