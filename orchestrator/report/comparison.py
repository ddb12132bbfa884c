"""Runs set against the first one, split by split and seed by seed, where they sat the same test."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from statistics import median

from orchestrator.report.chart import Chart, Entry
from orchestrator.report.classes import ClassResult, class_results
from orchestrator.report.result import Result
from orchestrator.report.snapshot import Snapshot
from orchestrator.report.verdicts import Verdict, judge
from orchestrator.report.wording import count, metric, on_splits

NUM_CLASS_CHANGES = 8


@dataclass(frozen=True)
class Pairing:
    """It has a `chart` only if the runs are comparable. `changes` are classes' gains."""

    name: str
    verdict: Verdict
    chart: Chart | None = None
    changes: Sequence[ClassResult] = ()


def labelled(snapshots: Sequence[Snapshot]) -> dict[str, Snapshot]:
    """By name, or by folder where names are alike."""
    names = Counter(own.run.name for own in snapshots)
    return {
        str(own.run.folder) if names[own.run.name] > 1 else own.run.name: own for own in snapshots
    }


def differences(runs: Mapping[str, Snapshot]) -> dict[str, list[str]]:
    """Each run's value of the settings on which they do not all agree."""
    settings = [own.definition.settings for own in runs.values()]
    names = dict.fromkeys(name for own in settings for name in own)
    values = {name: [own.get(name, "n/a") for own in settings] for name in names}
    return {name: own for name, own in values.items() if len(set(own)) > 1}


def pair(runs: Mapping[str, Snapshot], first: str, name: str) -> Pairing:
    def apart(reason: str) -> Pairing:
        return Pairing(name, Verdict("warning", f"{name} is not comparable with {first}.", reason))

    old, new = runs[first].result, runs[name].result
    if not (old and new):
        return apart(f"{name if old else first} has no refits' scores yet.")
    if reason := _obstacle(old, new):
        return apart(reason)
    splits, num_seeds = _shared_splits(old, new), min(old.winner.num_seeds, new.winner.num_seeds)
    before, after = (own.winner.on(splits, num_seeds) for own in (old, new))
    verdict = judge(
        after - before,
        higher=f"{name} scores higher than {first}",
        lower=f"{name} scores lower than {first}",
        unclear=f"{name} cannot be told from {first}",
        note=" ".join(_caveats(old, new, splits, num_seeds)),
    )
    chart = Chart([Entry(first, before), Entry(name, after, after - before)])
    return Pairing(name, verdict, chart, _class_changes(old, new, splits, num_seeds))


def _obstacle(old: Result, new: Result) -> str | None:
    first, other = old.summary, new.summary
    if first.synthetic != other.synthetic:
        return "One ran on synthetic data, and one on real data."
    if first.metric != other.metric:
        return f"It is scored by {metric(other.metric)}, and not by {metric(first.metric)}."
    if first.subset != other.subset:
        return f"It is scored on {other.subset} data, and not on {first.subset} data."
    if not old.winner.by_split.keys() & new.winner.by_split.keys():
        return "They have no split in common."
    if not _shared_splits(old, new):
        return "They were scored on different samples or labels."
    return None


def _shared_splits(old: Result, new: Result) -> list[int]:
    """Those with the same samples and labels. What the models observed may differ."""

    def truths(result: Result, split: int) -> set[str]:
        return {breakdown.truth for breakdown in result.breakdowns.get(split, [])}

    return [split for split in old.breakdowns if truths(old, split) & truths(new, split)]


def _caveats(old: Result, new: Result, splits: list[int], num_seeds: int) -> list[str]:
    first, other, notes = old.summary, new.summary, []
    if any(len(s.splits) != len(splits) or s.num_seeds != num_seeds for s in (first, other)):
        notes.append(f"Only what both have counts: {count(num_seeds, 'seed')} {on_splits(splits)}.")
    if first.data_fingerprint != other.data_fingerprint:
        notes.append("They were scored on the same labels, but their prepared data differs.")
    efforts = [round(sum(own.trials.values()) / len(own.splits)) for own in (other, first)]
    if efforts[0] != efforts[1]:
        notes.append(f"It had {count(efforts[0], 'trial')} for each split, against {efforts[1]}.")
    if first.code_versions != other.code_versions:
        notes.append("They ran different versions of the code.")
    if first.subset != "test":
        notes.append("Both chose their settings on the list that scores them.")
    return notes


def _class_changes(old: Result, new: Result, splits: list[int], seeds: int) -> list[ClassResult]:
    """The largest gains and losses among the more frequent half of the actions."""
    before, after = (
        class_results({split: own.breakdowns[split][:seeds] for split in splits})["action"]
        for own in (old, new)
    )
    scores, least = {own.name: own.score for own in before}, median(own.count for own in before)
    changes = [
        ClassResult(own.name, own.count, own.score - scores[own.name])
        for own in after
        if own.count >= least and own.name in scores and abs(own.score - scores[own.name]) > 1e-6
    ]
    largest = sorted(changes, key=lambda own: -abs(own.score))[:NUM_CLASS_CHANGES]
    return sorted(largest, key=lambda own: -own.score)
