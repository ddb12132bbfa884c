"""`summary.json`: a run's answer. docs/sweeps.md describes its fields."""

from collections import Counter
from collections.abc import Mapping, Sequence
from statistics import fmean, stdev
from typing import Any, Literal

from pydantic import BaseModel

from orchestrator.commands.request import Experiment
from orchestrator.errors import SweepError
from orchestrator.record.intervals import Figure
from orchestrator.record.records import (
    DEFAULT_TRIAL,
    ChainRecord,
    State,
    chain_name,
    refits_of,
    winner,
)
from trainables.errors import InputError
from trainables.rounds import NETWORK_FILE, Assessment, Metrics


class DefaultScores(BaseModel):
    """The default settings on the winner's seeds, and the winner's paired `gain` over them."""

    score: float
    by_seed: list[float]
    gain: float
    gain_interval: tuple[float, float] | None


class RefitScores(BaseModel):
    """The winner's refits on one subset. All but `by_seed` and `deviation` are means over seeds."""

    score: float
    by_seed: list[float]
    deviation: float | None
    without_cycles: float
    baselines: dict[str, float]
    defaults: DefaultScores | None = None
    """None if the default settings failed, or have no refits by the same code as the winner's."""
    metrics: dict[str, float]


class SplitSummary(BaseModel):
    split: int
    trial: int
    params: dict[str, Any]
    best_cycle: int
    validation: float
    validation_metrics: dict[str, float]
    test: float | None
    refits: dict[str, RefitScores]
    model: str
    """The first refit, saved below the run's folder."""
    checkpoint: str
    """Its base network alone, which `base_checkpoint` takes."""


class Summary(BaseModel):
    format: Literal[1] = 1
    sweep: str
    synthetic: bool
    metric: str
    data_fingerprint: str
    code_versions: list[str]
    trials: dict[str, int]
    rounds: dict[str, int]
    validation: float
    test: float | None
    refits: dict[str, RefitScores]
    """Each seed's mean over the splits."""
    splits: list[SplitSummary]

    @property
    def subset(self) -> str:
        """Where results are read: on test, unless its labels are private."""
        return "test" if "test" in self.refits else "validation"

    @property
    def num_seeds(self) -> int:
        return len(self.refits[self.subset].by_seed)

    @property
    def refit_names(self) -> list[list[str]]:
        """The chains that it describes, by split and then by seed."""
        seeds = range(1, self.num_seeds + 1)
        return [[chain_name(s.split, s.trial, seed) for seed in seeds] for s in self.splits]


def summarise(experiment: Experiment, records: list[ChainRecord]) -> Summary:
    states = Counter(record.state for record in records if not record.is_refit)
    reused = [r.reused for record in records for r in record.rounds if r.state == State.COMPLETE]
    splits = [_summarise_split(experiment, split, records) for split in experiment.splits]
    refits = _refit_scores(experiment, experiment.splits, records)
    return Summary(
        sweep=experiment.sweep,
        synthetic=experiment.synthetic,
        metric=experiment.data.description.metric,
        data_fingerprint=experiment.data.fingerprint,
        code_versions=sorted({record.code_version for record in records}),
        trials={state: states[state] for state in State if state.is_final},
        rounds={"trained": reused.count(False), "reused": reused.count(True)},
        validation=fmean(split.validation for split in splits),
        test=refits["test"].score if "test" in refits else None,
        refits=refits,
        splits=splits,
    )


def mean_assessment(assessments: Sequence[Assessment]) -> Assessment:
    """The mean of each score that all of them have."""

    def means(groups: Sequence[Mapping[str, Metrics]]) -> dict[str, Metrics]:
        return {key: _mean([group[key] for group in groups]) for key in _shared(groups)}

    baselines = [assessment.baselines for assessment in assessments]
    return Assessment(
        final=means([assessment.final for assessment in assessments]),
        base=means([assessment.base for assessment in assessments]),
        baselines={subset: means([b[subset] for b in baselines]) for subset in _shared(baselines)},
    )


def _mean(metrics: Sequence[Metrics]) -> Metrics:
    return {name: fmean(own[name] for own in metrics) for name in _shared(metrics)}


def _shared(mappings: Sequence[Mapping[str, object]]) -> list[str]:
    return [key for key in mappings[0] if all(key in mapping for mapping in mappings)]


def _summarise_split(
    experiment: Experiment, split: int, records: list[ChainRecord]
) -> SplitSummary:
    if not (best := winner(records, split)):
        failed = [r for r in records if r.split == split and r.state == State.FAILED]
        if not failed:
            raise InputError(f"The run has lost its records of split {split}. Use another --name.")
        remedy = "more --trials or another --name" if experiment.ranges else "another --name"
        raise SweepError(
            f"No trial of split {split} finished. {failed[0].name} failed in {failed[0].reason}. "
            f"Remove the cause, and use {remedy}."
        )
    assert best.best_cycle is not None
    assert best.score is not None
    chosen = best.action_rounds[best.best_cycle]
    metrics = next(epoch.metrics for epoch in chosen.epochs if epoch.number == chosen.kept_epoch)
    refits = _refit_scores(experiment, [split], records)
    return SplitSummary(
        split=split,
        trial=best.trial,
        params=best.settings,
        best_cycle=best.best_cycle,
        validation=best.score,
        validation_metrics={
            name.removeprefix("validation/"): value
            for name, value in metrics.items()
            if name.startswith("validation/")
        },
        test=refits["test"].score if "test" in refits else None,
        refits=refits,
        model=f"model/split{split}",
        checkpoint=f"rounds/{refits_of(best, records)[1].rounds[0].key}/{NETWORK_FILE}",
    )


def _winners_refits(
    experiment: Experiment, split: int, records: list[ChainRecord]
) -> list[ChainRecord]:
    """By seed."""
    best = winner(records, split)
    assert best
    by_seed = refits_of(best, records)
    refits = [by_seed[seed] for seed in range(1, experiment.seeds + 1)]
    for refit in refits:
        if not refit.assessment:
            raise SweepError(
                f"{refit.name} failed in {refit.reason}. The same command tries it again."
            )
    return refits


def _over_splits(refits: list[list[ChainRecord]]) -> list[Assessment]:
    """For each seed, the mean over the splits."""
    by_seed = zip(*refits, strict=True)
    return [mean_assessment([r.assessment for r in seed if r.assessment]) for seed in by_seed]


def _of_defaults(refits: list[list[ChainRecord]], records: list[ChainRecord]) -> list[Assessment]:
    """The default settings on the same splits and seeds; none unless every refit has its pair."""
    assessed = {(r.name, r.code_version): r for r in records if r.assessment}
    keys = [
        [(chain_name(r.split, DEFAULT_TRIAL, r.seed), r.code_version) for r in seeds]
        for seeds in refits
    ]
    if not all(key in assessed for seeds in keys for key in seeds):
        return []
    return _over_splits([[assessed[key] for key in seeds] for seeds in keys])


def _refit_scores(
    experiment: Experiment, splits: Sequence[int], records: list[ChainRecord]
) -> dict[str, RefitScores]:
    refits = [_winners_refits(experiment, split, records) for split in splits]
    assessments, defaults = _over_splits(refits), _of_defaults(refits, records)
    metric, mean, scores = experiment.data.description.metric, mean_assessment(assessments), {}
    for subset, metrics in mean.final.items():
        by_seed = [a.final[subset][metric] for a in assessments]
        scores[subset] = RefitScores(
            score=metrics[metric],
            by_seed=by_seed,
            deviation=stdev(by_seed) if by_seed[1:] else None,
            without_cycles=mean.base[subset][metric],
            baselines={name: m[metric] for name, m in assessments[0].baselines[subset].items()},
            defaults=_default_scores(by_seed, [a.final[subset][metric] for a in defaults]),
            metrics=metrics,
        )
    return scores


def _default_scores(winners: list[float], defaults: list[float]) -> DefaultScores | None:
    if not defaults:
        return None
    gain = Figure(tuple(winners)) - Figure(tuple(defaults))
    return DefaultScores(
        score=fmean(defaults), by_seed=defaults, gain=gain.mean, gain_interval=gain.interval
    )
