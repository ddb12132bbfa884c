"""How long the rest of a sweep will take, judging by its trials so far."""

import math
from dataclasses import dataclass
from statistics import fmean
from typing import Self

from orchestrator.records import ChainRecord, State, refits_of, winner
from orchestrator.request import Experiment


@dataclass(frozen=True)
class Estimate:
    full_trial_s: float
    trials_left_s: float
    refits_left_s: float

    @classmethod
    def of(cls, experiment: Experiment, records: list[ChainRecord], groups: int) -> Self | None:
        """None until an epoch has been timed."""
        trials = [record for record in records if not record.is_refit]
        epochs = [e.seconds for trial in trials for r in trial.rounds[:1] for e in r.epochs]
        if not epochs:
            return None
        complete = [trial.seconds for trial in trials if trial.state == State.COMPLETE]
        ended = [trial.seconds for trial in trials if trial.state.is_final]
        full_s = fmean(complete) if complete else fmean(epochs) * experiment.defaults.epochs
        usual_s = fmean(ended) if ended else full_s

        num_left = experiment.trials * len(experiment.splits) - len(ended)
        spent_s = sum(min(t.seconds, usual_s) for t in trials if t.state == State.RUNNING)
        winners = [best for split in experiment.splits if (best := winner(records, split))]
        refit_s = fmean(best.seconds for best in winners) if winners else full_s
        refits = [refit for best in winners for refit in refits_of(best, records).values()]
        num_refits = experiment.seeds * len(experiment.splits)
        num_refits -= sum(refit.state.is_final for refit in refits)
        refit_spent_s = max((r.seconds for r in refits if r.state == State.RUNNING), default=0)
        return cls(
            full_trial_s=full_s,
            trials_left_s=max(0, num_left * usual_s - spent_s) / groups,
            refits_left_s=max(0, math.ceil(num_refits / groups) * refit_s - refit_spent_s),
        )
