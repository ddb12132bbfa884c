"""How long the rest of a sweep will take, judging by its trials so far."""

import math
from dataclasses import dataclass
from statistics import fmean
from typing import Self

from orchestrator.commands.request import Experiment
from orchestrator.record.records import (
    DEFAULT_TRIAL,
    ChainRecord,
    RoundRecord,
    State,
    chain_name,
    default_trial,
    refits_of,
    winner,
)

REFIT_GROWTH = 1.25  # The held-out fifth of the people is put back.
EPOCHS_OF_ASSESSMENT = 2  # Predictions, baselines and scores, until a refit has shown better.
MIN_PAUSE_LIMIT_S = 0.25
CLOSING_S = 15  # The report, MLflow and Ray's shutdown.


@dataclass(frozen=True)
class Estimate:
    """`longest_trial_s` is for one that is never pruned and runs every cycle that it may."""

    longest_trial_s: float
    trials_left_s: float
    refits_left_s: float

    @classmethod
    def of(cls, experiment: Experiment, records: list[ChainRecord], groups: int) -> Self | None:
        """None until an epoch has been timed."""
        trials = [record for record in records if not record.is_refit]
        bases = [round_ for trial in trials for round_ in trial.rounds[:1] if round_.epochs]
        if not bases:
            return None
        epochs = max(1, experiment.defaults.base_epochs)
        base_s = max(_round_s(r) * max(1, epochs / len(r.epochs)) for r in _timed_best(bases))
        complete = [_chain_s(trial) for trial in trials if trial.state == State.COMPLETE]
        ended = [_chain_s(trial) for trial in trials if trial.state.is_final]
        full_s = fmean(complete) if complete else base_s
        usual_s = fmean(ended) if ended else full_s

        num_left = experiment.trials * len(experiment.splits) - len(ended)
        spent_s = sum(min(_chain_s(t), usual_s) for t in trials if t.state == State.RUNNING)
        refitting = [_chain_s(r) for r in records if r.is_refit and r.state == State.RUNNING]
        searching = num_left > 0 and not refitting
        assessment_s = _assessment_s(records) or EPOCHS_OF_ASSESSMENT * base_s / epochs
        refits_s = [
            REFIT_GROWTH * seconds + assessment_s
            for split in experiment.splits
            for seconds in _refits_left(experiment, records, split, full_s, searching)
        ]
        num_waves = math.ceil(len(refits_s) / groups)
        return cls(
            longest_trial_s=base_s + experiment.most_cycles * _cycle_s(trials),
            trials_left_s=max(0, num_left * usual_s - spent_s) / groups,
            refits_left_s=max(0, num_waves * fmean(refits_s or [0]) - max(refitting, default=0)),
        )


def _round_s(round_: RoundRecord) -> float:
    """Its epochs, with loading and saving. Beyond an epoch's length, a pause is only a wait."""
    if not (epochs := round_.epochs):
        return 0
    limit_s = max(MIN_PAUSE_LIMIT_S, *(epoch.seconds for epoch in epochs))
    stops = [round_.started_at, *(epoch.ended_at for epoch in epochs)]
    starts = [*(epoch.ended_at - epoch.seconds for epoch in epochs), round_.ended_at or 0]
    pauses = (min(max(0, b - a), limit_s) for a, b in zip(stops, starts, strict=True))
    return sum(epoch.seconds for epoch in epochs) + sum(pauses)


def _chain_s(chain: ChainRecord) -> float:
    return sum(map(_round_s, chain.rounds))


def _timed_best(rounds: list[RoundRecord]) -> list[RoundRecord]:
    """The finished ones if there are any, as a first epoch is slow and says little."""
    return [round_ for round_ in rounds if round_.state == State.COMPLETE] or rounds


def _cycle_s(trials: list[ChainRecord]) -> float:
    cycled = [trial for trial in trials if trial.action_rounds[1:]]
    each = (sum(map(_round_s, t.rounds[1:])) / t.rounds[-1].step.cycle for t in cycled)
    return fmean([*each] or [0])


def _assessment_s(records: list[ChainRecord]) -> float:
    """The shortest, as the others have also waited for a group."""
    ends = [(r.rounds[-1].ended_at, r.ended_at) for r in records if r.assessment and r.rounds]
    return min((end - trained for trained, end in ends if trained and end), default=0)


def _refits_left(
    experiment: Experiment, records: list[ChainRecord], split: int, full_s: float, searching: bool
) -> list[float]:
    """The trial's seconds for each refit that the split's winner and its defaults still lack."""

    def of(trial: ChainRecord | None) -> list[float]:
        if not trial:
            return [full_s] * experiment.seeds
        ended = {seed for seed, refit in refits_of(trial, records).items() if refit.state.is_final}
        kept_s = sum(map(_round_s, trial.kept_rounds))
        return [kept_s for seed in range(1, experiment.seeds + 1) if seed not in ended]

    best, may_lose = winner(records, split), searching and experiment.trials > 1
    if not best or best.trial == DEFAULT_TRIAL:
        return of(best) + (of(None) if may_lose else [])
    failed = {record.name for record in records if record.state == State.FAILED}
    has_defaults = chain_name(split, DEFAULT_TRIAL, 0) not in failed
    of_winner = max(of(best), of(None), key=sum) if may_lose else of(best)
    return of_winner + (of(default_trial(records, split)) if has_defaults else [])
