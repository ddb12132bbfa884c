"""How long the rest of a sweep will take, judging by its trials so far."""

import math
from dataclasses import dataclass
from statistics import fmean
from typing import Self

from orchestrator.records import (
    DEFAULT_TRIAL,
    ChainRecord,
    State,
    chain_name,
    default_trial,
    refits_of,
    winner,
)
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
        refitting = [r.seconds for r in records if r.is_refit and r.state == State.RUNNING]
        searching = num_left > 0 and not refitting
        refits_s = [
            seconds
            for split in experiment.splits
            for seconds in _refits_left(experiment, records, split, full_s, searching)
        ]
        num_waves = math.ceil(len(refits_s) / groups)
        return cls(
            full_trial_s=full_s,
            trials_left_s=max(0, num_left * usual_s - spent_s) / groups,
            refits_left_s=max(0, num_waves * fmean(refits_s or [0]) - max(refitting, default=0)),
        )


def _refits_left(
    experiment: Experiment, records: list[ChainRecord], split: int, full_s: float, searching: bool
) -> list[float]:
    """The seconds of each refit that the split's winner and its default settings still lack."""

    def of(trial: ChainRecord | None) -> list[float]:
        if not trial:
            return [full_s] * experiment.seeds
        ended = {seed for seed, refit in refits_of(trial, records).items() if refit.state.is_final}
        return [trial.seconds for seed in range(1, experiment.seeds + 1) if seed not in ended]

    best = winner(records, split)
    if not best or best.trial == DEFAULT_TRIAL:
        may_lose = searching and experiment.trials > 1
        return of(best) + (of(None) if may_lose else [])
    failed = {record.name for record in records if record.state == State.FAILED}
    has_defaults = chain_name(split, DEFAULT_TRIAL, 0) not in failed
    return of(best) + (of(default_trial(records, split)) if has_defaults else [])
