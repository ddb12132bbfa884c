"""`--time-budget`: which trials may start, so that the refits and the report still end in time."""

import math
import time
from dataclasses import dataclass

from orchestrator.commands.request import Experiment, Request
from orchestrator.record.records import ChainRecord, winner
from orchestrator.search.estimate import CLOSING_S, Estimate


@dataclass(frozen=True)
class Budget:
    experiment: Experiment
    request: Request

    @property
    def training_left_s(self) -> float:
        spent_s = time.time() - self.request.began_at
        return (self.request.time_budget_s or math.inf) - spent_s - CLOSING_S

    def allows_trial(
        self, split: int, busy_splits: list[int], records: list[ChainRecord], groups: int
    ) -> bool:
        """Each split gets a complete trial in any case. `busy_splits` have trials under way.

        Those have groups of their own and began earlier, so they end before the new one would.
        """
        served = {s for s in self.experiment.splits if s in busy_splits or winner(records, s)}
        if unserved := set(self.experiment.splits) - served:
            return split in unserved
        estimate = Estimate.of(self.experiment, records, groups)
        needed_s = estimate.longest_trial_s + estimate.refits_left_s if estimate else 0
        return needed_s < self.training_left_s
