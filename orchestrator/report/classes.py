"""Scores by class, pooled over splits and seeds."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from statistics import fmean

from trainables.breakdown import Breakdown, Timeline

NUM_COLOURS = 20  # They are in style.css.
_BANDS = ((100, "100 or more"), (30, "30 to 99"), (10, "10 to 29"), (3, "3 to 9"), (1, "1 or 2"))


@dataclass(frozen=True)
class ClassResult:
    name: str
    count: int
    score: float


def class_results(breakdowns: Mapping[int, Sequence[Breakdown]]) -> dict[str, list[ClassResult]]:
    """By kind of class, and the most frequent first. Each split weighs by the class's count."""
    counts: dict[str, dict[str, float]] = defaultdict(lambda: defaultdict(float))
    sums: dict[tuple[str, str], float] = defaultdict(float)
    for seeds in breakdowns.values():
        for kind, own in (pair for breakdown in seeds for pair in breakdown.classes.items()):
            for name, count, score in zip(own.names, own.counts, own.scores, strict=True):
                counts[kind][name] += count / len(seeds)
                sums[kind, name] += score * count / len(seeds)
    return {
        kind: sorted(
            (ClassResult(name, round(n), sums[kind, name] / n) for name, n in counts[kind].items()),
            key=lambda result: (-result.count, result.name),
        )
        for kind in sorted(counts)
    }


def by_frequency(results: Sequence[ClassResult]) -> list[ClassResult]:
    """For each band of counts, its number of classes and their mean score."""
    bands = defaultdict(list)
    for result in results:
        bands[next(name for least, name in _BANDS if result.count >= least)].append(result.score)
    return [ClassResult(name, len(scores), fmean(scores)) for name, scores in bands.items()]


def legend(timeline: Timeline, on_page: Sequence[Timeline]) -> dict[str, int]:
    """The colour of each class in a timeline. It holds for the page, if there are enough."""
    own, every = _names([timeline]), _names(on_page)
    order = every if len(every) <= NUM_COLOURS else own
    return {name: order.index(name) % NUM_COLOURS for name in own}


def _names(timelines: Sequence[Timeline]) -> list[str]:
    spans = (span for t in timelines for span in (*t.past, *t.future, *t.forecast, *t.shown))
    return list(dict.fromkeys(name for name, _ in spans))
