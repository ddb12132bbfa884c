"""The metrics of the EPIC-KITCHENS anticipation leaderboards and of RU-LSTM, in percent.

A tally reduces a sample's scores to two numbers: the rank of its label, and the top choice.
"""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from trainables.data.arrow import Integers
from trainables.rounds import Metrics, Score
from trainables.scores.vocabulary import KINDS

HORIZONS_S = (2.0, 1.75, 1.5, 1.25, 1.0, 0.75, 0.5, 0.25)
MAIN_HORIZON = HORIZONS_S.index(1.0)

Flags = NDArray[np.bool_]
Tallies = Mapping[str, Integers]
"""For the action, and any other of `KINDS`, the [n, 2] result of `tally`."""


@dataclass(frozen=True)
class Truth:
    """The labels of the scored samples, and which samples are in each group that is known.

    The groups are `unseen`, `tail_KIND`, `many_shot_verb` and `many_shot_noun`.
    """

    labels: Mapping[str, Integers]
    groups: Mapping[str, Flags]


def tally(scores: NDArray[np.floating[Any]], labels: Integers) -> Integers:
    """[n, 2] each label's rank from 0, and the top choice. A label loses every tie."""
    rows = np.arange(len(labels))
    ranks = scores.shape[1] - 1 - (scores < scores[rows, labels, None]).sum(axis=1)
    rivals = scores.copy()
    rivals[rows, labels] = -np.inf
    return np.stack([ranks, np.where(ranks == 0, labels, rivals.argmax(axis=1))], axis=1)


def score(truth: Truth, tallies: Tallies, metric: str) -> Score:
    """Top-1 and top-5 accuracy, and the metric that selects, which may be a mean recall."""
    contributions = _contributions(truth, tallies)
    shown = [name for name in contributions if name.startswith("top") or name == metric]
    metrics = {name: contributions[name].mean() for name in shown}
    return Score(
        value=metrics[metric],
        metrics={**metrics, "samples": len(contributions[metric])},
        contributions=contributions[metric].tolist(),
    )


def leaderboard(truth: Truth, tallies: Tallies) -> Metrics:
    """Every metric of one horizon. Those of a group that is unknown or empty are left out."""
    metrics = {name: parts.mean() for name, parts in _contributions(truth, tallies).items()}
    for group, kind, members in _recall_groups(truth.groups):
        if members.any():
            hits = tallies[kind][members, 0] < 5
            recall = _by_class(hits, truth.labels[kind][members]).mean()
            metrics[f"recall5_{group}_{kind}"] = recall
    for kind, members in _many_shot(truth.groups, np.logical_and).items():
        if members.any():
            labels, choices = truth.labels[kind], tallies[kind][:, 1]
            hits = choices[members] == labels[members]
            metrics[f"precision_many_shot_{kind}"] = _precision(hits, labels[members], choices)
            metrics[f"recall_many_shot_{kind}"] = _by_class(hits, labels[members]).mean()
    metrics["samples"] = len(truth.labels["action"])
    return {name: float(value) for name, value in metrics.items()}


def over_horizons(truth: Truth, tallies: list[Tallies], metric: str) -> Metrics:
    """The leaderboard at 1 s, time to action, and the action's scores at each of `HORIZONS_S`."""
    metrics = leaderboard(truth, tallies[MAIN_HORIZON])
    for kind in tallies[MAIN_HORIZON]:
        hits = np.array([at_horizon[kind][:, 0] < 5 for at_horizon in tallies])
        metrics[f"time_to_action_s_{kind}"] = float((hits.T * HORIZONS_S).max(axis=1).mean())
    for horizon_s, at_horizon in zip(HORIZONS_S, tallies, strict=True):
        contributions = _contributions(truth, at_horizon)
        for name in ("top1_action", "top5_action", metric):
            metrics[f"horizon_{horizon_s:.2f}s/{name}"] = float(contributions[name].mean())
    return metrics


def _contributions(truth: Truth, tallies: Tallies) -> dict[str, NDArray[np.floating[Any]]]:
    """The metrics of all samples, each as one number a sample, whose mean is the metric."""
    ranks = {kind: tallies[kind][:, 0] for kind in KINDS if kind in tallies}
    return {
        **{f"top{k}_{kind}": 100.0 * (ranks[kind] < k) for kind in ranks for k in (1, 5)},
        **{f"recall5_overall_{k}": _by_class(ranks[k] < 5, truth.labels[k]) for k in ranks},
    }


def _by_class(hits: Flags, labels: Integers) -> NDArray[np.floating[Any]]:
    """Hits, weighted so that their mean is the mean recall of the classes that are present."""
    counts = np.bincount(labels)
    return np.asarray(100.0 * hits * len(labels) / (counts[labels] * np.count_nonzero(counts)))


def _precision(hits: Flags, labels: Integers, all_choices: Integers) -> float:
    """The mean over the classes in `labels`. One that is never chosen has precision 0."""
    times_chosen = (all_choices[:, None] == (classes := np.unique(labels))).sum(axis=0)
    return float(100 * (np.bincount(labels, hits)[classes] / np.maximum(times_chosen, 1)).mean())


def _recall_groups(groups: Mapping[str, Flags]) -> Iterator[tuple[str, str, Flags]]:
    for kind, members in _many_shot(groups, np.logical_or).items():
        yield "many_shot", kind, members
    for kind in KINDS:
        for group, key in (("unseen", "unseen"), ("tail", f"tail_{kind}")):
            if key in groups:
                yield group, kind, groups[key]


def _many_shot(groups: Mapping[str, Flags], join: np.ufunc) -> dict[str, Flags]:
    """RU-LSTM's many-shot actions have such a verb OR noun; the leaderboard's, verb AND noun."""
    members = {kind: groups[key] for kind in KINDS if (key := f"many_shot_{kind}") in groups}
    if len(members) == 2:
        members["action"] = join(members["verb"], members["noun"])
    return members
