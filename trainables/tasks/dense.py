"""Forecasting the action in every frame of the next half of a video, from its beginning."""

from collections.abc import Iterable
from pathlib import Path

import numpy as np
import torch
from torch import Tensor

from trainables.data.arrow import Floats, Integers, MappedArray, read_table
from trainables.data.prepared import FRAMES_FILE, PreparedData
from trainables.rounds import Metrics, Score
from trainables.scores import moc
from trainables.settings import DenseSettings
from trainables.tasks.base import Predict, Subset, Task, Views, in_batches, shares
from trainables.tensors import Observation, Shape, Targets

NUM_OBSERVED_BINS = 12
NUM_FUTURE_BINS = 20
FRAMES_PER_BIN = 5
TRAINING_SHARES = (0.1, 0.5)

_VIEW = np.dtype([("video", np.int64), ("share", float), ("cut", np.int64), ("horizon", np.int64)])


def _sampling_points(num_bins: int) -> np.ndarray:
    """[bins, FRAMES_PER_BIN] evenly spaced points, strictly between 0 and 1."""
    count = num_bins * FRAMES_PER_BIN
    return ((np.arange(count) + 0.5) / count).reshape(num_bins, FRAMES_PER_BIN)


# Observed bins shrink towards the cut, so that the model sees how long the last action has lasted.
_OBSERVED_POINTS = 1 - (1 - _sampling_points(NUM_OBSERVED_BINS)) ** 2
_FUTURE_POINTS = _sampling_points(NUM_FUTURE_BINS)


class DenseFuture(Task[DenseSettings]):
    """A view is a video cut at some frame. The model's "frames" are averages over time bins."""

    def __init__(self, data: PreparedData, settings: DenseSettings, refit: bool) -> None:
        super().__init__(data, settings, refit)
        self.frames = MappedArray(data.folder / FRAMES_FILE)
        videos = read_table(data.folder / "videos.arrow")
        self._labels: Integers = read_table(data.folder / "labels.arrow")["label"]
        self._names, self._lengths = videos["name"], videos["num_frames"]
        self._starts = np.cumsum(self._lengths) - self._lengths
        self._subsets = videos[f"split{settings.split}"]
        if refit:
            self._subsets = np.where(self._subsets == "validation", "train", self._subsets)
        self._training_videos = np.flatnonzero(self._subsets == "train").tolist()
        self._usual_length = np.median(self._lengths[self._training_videos])
        seen = np.concatenate([self._labels_of(video) for video in self._training_videos])
        self._shares = torch.from_numpy(shares(seen, self.num_classes))
        # The score weighs classes equally, so rare ones get a bonus, unless they were never seen.
        self._bonus = -settings.class_balance * self._shares.log()
        self._bonus[np.setdiff1d(np.arange(self.num_classes), seen)] = -torch.inf

    @property
    def shape(self) -> Shape:
        return Shape(
            feature_dim=self.frames.row_shape[0],
            timing_dim=2,
            num_observed_frames=NUM_OBSERVED_BINS,
            num_future_frames=NUM_FUTURE_BINS,
            num_observed_labels=NUM_OBSERVED_BINS,
            num_future_labels=NUM_FUTURE_BINS,
            num_classes=self.num_classes,
        )

    def views(self, subset: Subset) -> Views:
        if subset == "train":
            return self.epoch_views(np.random.default_rng(0))
        videos = np.flatnonzero(self._subsets == subset).tolist()
        return self._cut((video, share) for video in videos for share in moc.OBSERVED_SHARES)

    def epoch_views(self, rng: np.random.Generator) -> Views:
        count = max(self.settings.cuts_per_epoch, len(self._training_videos))
        videos = np.resize(rng.permutation(self._training_videos), count)
        return self._cut(zip(videos, rng.uniform(*TRAINING_SHARES, count), strict=True))

    def observe(self, views: Views) -> Observation:
        timing = np.stack(
            [views["cut"] / views["horizon"], 2 * views["horizon"] / self._usual_length], axis=1
        )
        return Observation(
            self._pooled(self._observed_rows(views)),
            torch.from_numpy(np.log(timing)).float(),
            torch.ones(len(views), NUM_OBSERVED_BINS, dtype=torch.bool),
        )

    def labels(self, views: Views) -> Integers:
        return self._middle_labels(self._future_rows(views))

    def targets(self, views: Views) -> Targets:
        return Targets(
            future_labels=torch.from_numpy(self.labels(views)),
            future_weights=torch.from_numpy(self.class_weights[self.labels(views)]),
            observed_labels=torch.from_numpy(self._middle_labels(self._observed_rows(views))),
            future_frames=self._pooled(self._future_rows(views)),
            has_future_frames=torch.ones(len(views), dtype=torch.bool),
        )

    def class_shares(self) -> Floats:
        return self._shares.numpy()

    def baselines(self, subset: Subset) -> dict[str, Metrics]:
        prior = self._shares.log() * (1 + self.settings.class_balance)
        shape = (NUM_FUTURE_BINS, -1)
        return {"class_prior": self.report(subset, lambda views: prior.expand(len(views), *shape))}

    def tally(self, views: Views, logits: Tensor) -> Integers:
        return np.stack(
            [
                moc.tally(self._labels_of(view["video"]), forecast, view["share"], self.num_classes)
                for view, forecast in zip(views, self._forecasts(views, logits), strict=True)
            ]
        )

    def score(self, views: Views, tallies: Integers) -> Score:
        return moc.score(tallies.reshape(-1, len(moc.OBSERVED_SHARES), *tallies.shape[1:]))

    def write_predictions(self, predict: Predict, folder: Path) -> None:
        classes = self.data.description.classes
        for views in in_batches(self.views("test")):
            for view, forecast in zip(views, self._forecasts(views, predict(views)), strict=True):
                path = folder / f"obs-{view['share']}" / f"{self._names[view['video']]}.txt"
                path.parent.mkdir(exist_ok=True)
                path.write_text("".join(f"{classes[c]}\n" for c in forecast), encoding="utf-8")

    def _forecasts(self, views: Views, logits: Tensor) -> list[Integers]:
        """One class for each frame from the cut to the horizon."""
        bins = (logits + self._bonus).argmax(dim=-1).numpy()
        return [
            classes[np.arange(horizon) * NUM_FUTURE_BINS // horizon]
            for classes, horizon in zip(bins, views["horizon"], strict=True)
        ]

    def _cut(self, cuts: Iterable[tuple[int, float]]) -> Views:
        views = []
        for video, share in cuts:
            cut, end = moc.span(self._lengths[video], share, max(moc.PREDICTED_SHARES))
            views.append((video, share, cut, end - cut))
        return np.array(views, _VIEW)

    def _observed_rows(self, views: Views) -> Integers:
        return _spread(self._starts[views["video"]], views["cut"], _OBSERVED_POINTS)

    def _future_rows(self, views: Views) -> Integers:
        first = self._starts[views["video"]] + views["cut"]
        return _spread(first, views["horizon"], _FUTURE_POINTS)

    def _pooled(self, rows: Integers) -> Tensor:
        return torch.from_numpy(self.frames[rows]).mean(dim=2)

    def _middle_labels(self, rows: Integers) -> Integers:
        return self._labels[rows[..., FRAMES_PER_BIN // 2]]

    def _labels_of(self, video: int) -> Integers:
        return self._labels[self._starts[video] : self._starts[video] + self._lengths[video]]


def _spread(first: Integers, count: Integers, points: np.ndarray) -> Integers:
    """[B, bins, FRAMES_PER_BIN] rows at `points` of each range of `count` rows from `first`."""
    offsets: Integers = (count[:, None, None] * points).astype(np.int64)
    return first[:, None, None] + offsets
