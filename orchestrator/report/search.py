"""What the trials say of the searched settings: standing, importance, and the edges of ranges."""

import math
import warnings
from bisect import bisect_left
from dataclasses import dataclass

import numpy as np
import optuna
from optuna.distributions import (
    BaseDistribution,
    CategoricalDistribution,
    FloatDistribution,
    IntDistribution,
)

from orchestrator.record.records import DEFAULT_TRIAL, ChainRecord, State
from orchestrator.record.run import Range
from orchestrator.report.snapshot import Snapshot

EDGE = 0.05
BETTER_SHARE = 0.5  # In a sweep of a few dozen trials, a smaller share often misses a real effect.
MIN_TRIALS_FOR_IMPORTANCE = 8
NUM_SHUFFLES = 19  # If no setting matters, one beats them all once in 20 times.


@dataclass(frozen=True)
class Importance:
    """Each setting's share, the largest first, and the most that any got from shuffled scores."""

    shares: dict[str, float]
    chance: float

    @property
    def clear(self) -> list[str]:
        return [name for name, share in self.shares.items() if share > self.chance]


def merit(trial: ChainRecord) -> tuple[int, int, float]:
    """Complete trials rank by score. Pruned ones follow, by how far they got, and then the rest."""
    if trial.state == State.COMPLETE:
        return 2, 0, trial.score or 0
    if trial.state == State.PRUNED:
        return 1, len(trial.rounds[0].epochs), trial.score or 0
    return 0, 0, 0


def standings(snapshot: Snapshot) -> list[tuple[ChainRecord, float]]:
    """Each complete or pruned trial, with the share of its split's others that it beat."""
    found = []
    for split in snapshot.splits:
        trials = [trial for trial in snapshot.trials if trial.split == split and merit(trial)[0]]
        merits = sorted(map(merit, trials))
        found += [(t, bisect_left(merits, merit(t)) / max(1, len(trials) - 1)) for t in trials]
    return found


def position(value: float, within: Range) -> float:
    """From 0 at the low end to 1 at the high end, on the scale that was searched."""
    low, high, own = ((math.log(x) if within.log else x) for x in _clipped(value, within))
    return (own - low) / (high - low) if high > low else 0.5


def edges(snapshot: Snapshot) -> dict[tuple[str, str], list[int]]:
    """For each setting and end of its range, the splits whose winner lies there."""
    found: dict[tuple[str, str], list[int]] = {}
    for name, within in snapshot.definition.ranges.items():
        for split, best in snapshot.winners.items():
            place = position(best.settings[name], within)
            if name == "cycles":  # It is only a limit, which binds if every cycle was kept.
                place = 1 if best.best_cycle == within.high else 0.5
            is_low = place < EDGE and within.low != 0  # At 0 a setting is off, and goes no lower.
            if not within.choices and (is_low or place > 1 - EDGE):
                found.setdefault((name, "low" if is_low else "high"), []).append(split)
    return found


def importance(snapshot: Snapshot) -> Importance | None:
    """Optuna's PED-ANOVA of what it takes to be a better trial. Splits are pooled by standing.

    The study is built from the records, as the journal belongs to the driver. The default trial
    is left out: it is never pruned, which would lend its settings a merit that they may not have.
    So is any setting that only unpruned trials choose.
    """
    definition = snapshot.definition
    ranges = {n: own for n, own in definition.ranges.items() if n not in definition.only_deciding}
    ranked = [(trial, own) for trial, own in standings(snapshot) if trial.trial != DEFAULT_TRIAL]
    values = np.array([standing for _, standing in ranked])
    if len(ranges) < 2 or len(ranked) < MIN_TRIALS_FOR_IMPORTANCE or not np.ptp(values):
        return None
    # Loaded late, as it loads scikit-learn, which takes as long as all the drawing.
    from optuna.importance import PedAnovaImportanceEvaluator, get_param_importances

    optuna.logging.set_verbosity(optuna.logging.ERROR)
    study = optuna.create_study(sampler=optuna.samplers.RandomSampler())
    distributions = {name: _distribution(within) for name, within in ranges.items()}
    for trial, _ in ranked:
        params = {name: _clipped(trial.settings[name], ranges[name])[-1] for name in ranges}
        study.add_trial(optuna.create_trial(params=params, distributions=distributions, value=0))

    def measured(values: list[float]) -> dict[str, float]:
        with warnings.catch_warnings(action="ignore"):  # That a target is minimised, for one.
            return get_param_importances(
                study,
                evaluator=PedAnovaImportanceEvaluator(target_quantile=BETTER_SHARE),
                params=list(ranges),
                target=lambda trial: -values[trial.number],
                normalize=False,
            )

    found, rng = measured(values.tolist()), np.random.default_rng(0)
    if not (total := sum(found.values())):
        return None
    shuffled = (measured(rng.permutation(values).tolist()) for _ in range(NUM_SHUFFLES))
    chance = max(max(own.values()) for own in shuffled)
    return Importance({name: value / total for name, value in found.items()}, chance / total)


def _distribution(within: Range) -> BaseDistribution:
    if within.choices:
        return CategoricalDistribution(range(len(within.choices)))
    if within.whole:
        return IntDistribution(int(within.low), int(within.high))
    return FloatDistribution(within.low, within.high, log=within.log)


def _clipped(value: float, within: Range) -> tuple[float, float, float]:
    """The two ends, and the value between them."""
    return within.low, within.high, min(max(within.number_of(value), within.low), within.high)
