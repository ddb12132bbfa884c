"""What the refits scored, split by split and seed by seed."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from statistics import fmean
from typing import Self

from orchestrator.record.intervals import Figure
from orchestrator.record.records import ChainRecord, Records
from orchestrator.record.summary import RefitScores, Summary
from trainables.breakdown import Breakdown


@dataclass(frozen=True)
class Scores:
    by_split: dict[int, Figure]

    @property
    def mean(self) -> float:
        return self.over_seeds.mean

    @property
    def over_seeds(self) -> Figure:
        """Each seed's mean. Its interval covers the chance of training, on these very videos."""
        by_seed = zip(*(figure.values for figure in self.by_split.values()), strict=True)
        return Figure(tuple(map(fmean, by_seed)))

    @property
    def over_splits(self) -> Figure:
        """Each split's mean. Its interval also covers the choice of the people who are tested."""
        return Figure(tuple(figure.mean for figure in self.by_split.values()))

    @property
    def num_seeds(self) -> int:
        return len(self.over_seeds.values)

    def on(self, splits: Iterable[int], num_seeds: int) -> "Scores":
        return Scores({split: Figure(self.by_split[split].values[:num_seeds]) for split in splits})

    def __sub__(self, other: "Scores") -> "Scores":
        return Scores({split: own - other.by_split[split] for split, own in self.by_split.items()})


@dataclass(frozen=True)
class Result:
    """On the summary's subset. `defaults` has only the splits where they have a score."""

    summary: Summary
    winner: Scores
    without_cycles: Scores
    defaults: Scores
    baselines: dict[str, Scores]
    breakdowns: dict[int, list[Breakdown]]
    """By split, and then by seed."""

    @classmethod
    def of(cls, summary: Summary, records: list[ChainRecord], store: Records) -> Self | None:
        """None if the refits that the summary describes are being trained again."""
        assessments = {record.name: record.assessment for record in records if record.assessment}
        names = dict(zip((s.split for s in summary.splits), summary.refit_names, strict=True))
        if not all(name in assessments for seeds in names.values() for name in seeds):
            return None
        refits = {split.split: split.refits[summary.subset] for split in summary.splits}

        def scores(values_of: Callable[[RefitScores], list[float]]) -> Scores:
            found = {split: values_of(own) for split, own in refits.items()}
            return Scores({split: Figure(tuple(own)) for split, own in found.items() if own})

        def baseline(name: str) -> Scores:
            return scores(lambda own: [own.baselines[name]])

        def before_cycles(seeds: list[str]) -> Figure:
            return Figure(tuple(assessments[n].base[summary.subset][summary.metric] for n in seeds))

        strongest_first = sorted(
            summary.refits[summary.subset].baselines.items(), key=lambda pair: -pair[1]
        )
        return cls(
            summary=summary,
            winner=scores(lambda own: own.by_seed),
            without_cycles=Scores({split: before_cycles(seeds) for split, seeds in names.items()}),
            defaults=scores(lambda own: own.defaults.by_seed if own.defaults else []),
            baselines={name: baseline(name) for name, _ in strongest_first},
            breakdowns={
                split: list(filter(None, map(store.breakdown, seeds)))
                for split, seeds in names.items()
            },
        )

    @property
    def has_defaults(self) -> bool:
        return self.defaults.by_split.keys() == self.winner.by_split.keys()

    @property
    def has_cycles(self) -> bool:
        return any(split.best_cycle for split in self.summary.splits)
