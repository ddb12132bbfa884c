"""Forecasts that need no training. They observe what the model observes."""

from collections.abc import Callable

import numpy as np
import torch

from trainables.data.arrow import Floats, Integers
from trainables.tasks.base import Views, in_batches
from trainables.tasks.dense.cuts import cut, is_swapped, shown_rows
from trainables.tasks.dense.decision import stretched
from trainables.tasks.dense.videos import Videos

FRAMES_PER_CLASS_MEAN = 500


def class_prior(cuts: Views, videos: Videos) -> list[Integers]:
    """The class with the most training frames."""
    labels = np.concatenate([videos.labels_of(video) for video in videos.training])
    commonest = np.bincount(labels).argmax()
    return [np.full(horizon, commonest) for horizon in cuts["horizon"]]


def repeat_last(cuts: Views, videos: Videos) -> list[Integers]:
    """The last observed label. With features, the class whose mean is nearest to the last bin."""
    last_bins = shown_rows(cuts, videos)[:, -1]
    if videos.has_features:
        classes, means = _class_means(videos)
        labels = classes[_nearest(videos.pooled(last_bins), means)]
    else:
        last_frames = cuts["first_shown_row"] + cuts["num_observed"] - 1
        labels = videos.shown_labels(
            np.where(is_swapped(cuts)[:, -1, -1], last_bins[:, -1], last_frames)
        )
    return [np.full(*pair) for pair in zip(cuts["horizon"], labels, strict=True)]


def nearest_video(cuts: Views, videos: Videos) -> list[Integers]:
    """What followed in the training video whose beginning is most alike, stretched to fit."""
    futures = {}
    for share in np.unique(cuts["share"]):
        rows = np.flatnonzero(cuts["share"] == share)
        known = cut(videos, videos.training, np.full(len(videos.training), share))
        matches = known[_nearest(_beginnings(cuts[rows], videos), _beginnings(known, videos))]
        for row, match in zip(rows.tolist(), matches, strict=True):
            future = videos.labels_of(match["video"])[match["num_observed"] :][: match["horizon"]]
            futures[row] = stretched(future, cuts["horizon"][row])
    return [futures[row] for row in range(len(cuts))]


BASELINES: dict[str, Callable[[Views, Videos], list[Integers]]] = {
    "class_prior": class_prior,
    "repeat_last": repeat_last,
    "nearest_video": nearest_video,
}


def _beginnings(cuts: Views, videos: Videos) -> Floats:
    bins = [videos.pooled(shown_rows(batch, videos)) for batch in in_batches(cuts)]
    return np.concatenate(bins).reshape(len(cuts), -1)


def _class_means(videos: Videos) -> tuple[Integers, Floats]:
    rows = np.concatenate(
        [videos.starts[v] + np.arange(videos.lengths[v]) for v in videos.training]
    )
    labels = videos.labels[rows]
    classes = np.unique(labels)
    samples = [stretched(rows[labels == label], FRAMES_PER_CLASS_MEAN) for label in classes]
    return classes, np.stack([videos.pooled(sample) for sample in samples])


def _nearest(queries: Floats, known: Floats) -> Integers:
    distances = torch.cdist(torch.from_numpy(queries).double(), torch.from_numpy(known).double())
    return distances.round(decimals=6).argmin(dim=1).numpy()  # Ties go to the first, on any CPU.
