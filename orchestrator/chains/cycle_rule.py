"""Cycle-Reasoning as pure functions: which rounds come next, when to stop, which cycle to keep."""

import math
import statistics
from collections.abc import Collection, Sequence

from trainables.rounds import Score, Step
from trainables.settings import ACTION, Settings

BASE = Step(0, ACTION)


def next_steps(done: Collection[Step], scores: Sequence[Score], settings: Settings) -> list[Step]:
    """The rounds that can run now, side by side; none once the chain is finished.

    `scores` has the validation score of each finished cycle, from 0. A refit has none, and so
    runs all its cycles.
    """
    if BASE not in done:
        return [BASE]
    cycle = 1 + max(step.cycle for step in done if step.module == ACTION)
    if cycle > settings.cycles:
        return []
    if settings.keep == "best" and has_plateaued(scores, settings.patience, settings.min_delta):
        return []
    annotations = [Step(cycle, module) for module in settings.annotation_modules]
    return [step for step in annotations if step not in done] or [Step(cycle, ACTION)]


def has_plateaued(scores: Sequence[Score], patience: int, min_delta: float | None) -> bool:
    """Whether each of the last `patience` cycles gained at most `min_delta` on the best before it.

    Without a `min_delta`, a gain has to exceed its own standard error.
    """

    def gained(cycle: int) -> bool:
        score, rival = scores[cycle], scores[best_cycle(scores[:cycle])]
        needed = paired_standard_error(score, rival) if min_delta is None else min_delta
        return score.value - rival.value > needed

    recent = range(len(scores) - patience, len(scores))
    return len(scores) > patience and not any(map(gained, recent))


def best_cycle(scores: Sequence[Score]) -> int:
    """The earlier one on a tie."""
    return max(range(len(scores)), key=lambda cycle: scores[cycle].value)


def kept_cycle(scores: Sequence[Score], settings: Settings) -> int:
    if settings.keep == "last":
        return len(scores) - 1
    return (
        1 + best_cycle(scores[1:]) if settings.force_cycles and scores[1:] else best_cycle(scores)
    )


def paired_standard_error(first: Score, second: Score) -> float:
    differences = [a - b for a, b in zip(first.contributions, second.contributions, strict=True)]
    if len(differences) < 2:
        return math.inf
    return statistics.stdev(differences) / math.sqrt(len(differences))
