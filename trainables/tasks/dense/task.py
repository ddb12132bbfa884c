"""Forecasting the action in every frame of the next half of a video, from its beginning."""

from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from trainables.breakdown import Breakdown
from trainables.data.arrow import Floats, Integers
from trainables.data.prepared import FRAMES_FILE, PreparedData
from trainables.rounds import Metrics, Score
from trainables.scores import moc
from trainables.settings import DenseSettings
from trainables.tasks.base import Predict, Subset, Task, Views, in_batches, shares
from trainables.tasks.dense import cuts as dense_cuts
from trainables.tasks.dense.baselines import BASELINES
from trainables.tasks.dense.breakdown import dense_breakdown
from trainables.tasks.dense.cuts import MIDDLE, NUM_FUTURE_BINS, NUM_OBSERVED_BINS, Reals
from trainables.tasks.dense.decision import Decision, frame_worths
from trainables.tasks.dense.videos import Videos
from trainables.tasks.resident import Resident, resident
from trainables.tensors import Observation, Shape, Targets

TRAINING_SHARES = (0.1, 0.45)
MAX_CACHED_CUTS = 2048
FEW_VIDEOS = 50
SHIFTS_FOR_FEW_VIDEOS = (-0.03, -0.015, 0, 0.015, 0.03)


def observe_bins(bins: Floats | Tensor, cuts: Views, usual_length: float) -> Observation:
    """[B, M, d] averages, with how much of each video they cover and how long it is."""
    share = 2 * np.log(2 * cuts["num_observed"] / cuts["horizon"])
    length = np.log(2 * cuts["horizon"] / usual_length) + cuts["log_paces"].mean(axis=1)
    timing = torch.from_numpy(np.stack([share, length], axis=1)).float()
    return Observation(torch.as_tensor(bins), timing, torch.ones(bins.shape[:2], dtype=torch.bool))


class DenseFuture(Task[DenseSettings]):
    """A view is a video cut at some frame. The model's "frames" are averages over time bins."""

    def __init__(self, data: PreparedData, settings: DenseSettings, refit: bool) -> None:
        super().__init__(data, settings, refit)
        self._videos = videos = Videos(data, settings, refit)
        self._usual_length = float(np.median(videos.lengths[videos.training]))
        seen = np.concatenate([videos.labels_of(video) for video in videos.training])
        self._seen_classes = np.flatnonzero(np.bincount(seen))
        self._shares = shares(seen, self.num_classes)
        self._resident: Resident | None = None

    @property
    def shape(self) -> Shape:
        return Shape(
            feature_dim=self._videos.feature_dim,
            timing_dim=2,
            num_observed_frames=NUM_OBSERVED_BINS,
            num_future_frames=NUM_FUTURE_BINS,
            num_observed_labels=NUM_OBSERVED_BINS,
            num_future_labels=NUM_FUTURE_BINS,
            num_classes=self.num_classes,
        )

    def views(self, subset: Subset) -> Views:
        rng, videos = np.random.default_rng(0), self._videos
        if subset == "train":
            return self._random_cuts(min(self.settings.cuts_per_epoch, MAX_CACHED_CUTS), rng)
        numbers = videos.of(subset)
        # Two cuts of a handful of videos would mostly select luck, so look at nearby ones too.
        few = subset == "validation" and len(numbers) < FEW_VIDEOS
        looks = np.add.outer(SHIFTS_FOR_FEW_VIDEOS if few else [0], moc.OBSERVED_SHARES).ravel()
        cuts = dense_cuts.cut(videos, numbers.repeat(len(looks)), np.tile(looks, len(numbers)))
        if subset == "validation":
            return self._as_recognised(cuts, rng)
        cuts["first_shown_row"] = list(map(videos.first_shown_row, cuts["video"], cuts["share"]))
        return cuts

    def epoch_views(self, rng: np.random.Generator) -> Views:
        return self._random_cuts(self.settings.cuts_per_epoch, rng)

    def keep_on(self, device: torch.device) -> None:
        if self._videos.has_features:
            self._resident = resident(self.data.folder / FRAMES_FILE, device)

    def observe(self, views: Views) -> Observation:
        bins = self._pooled(dense_cuts.shown_rows(views, self._videos))
        return observe_bins(bins, views, self._usual_length)

    def constants(self) -> dict[str, NDArray[Any]]:
        return {"usual_length": np.array([self._usual_length]), "worths": self._decision.worths}

    def labels(self, views: Views) -> Integers:
        return self._videos.labels[dense_cuts.future_rows(views, self._videos)[..., MIDDLE]]

    def targets(self, views: Views) -> Targets:
        observed = dense_cuts.observed_rows(views, self._videos)
        future = dense_cuts.future_rows(views, self._videos)
        labels = self._videos.labels[future[..., MIDDLE]]
        return Targets(
            future_labels=torch.from_numpy(labels),
            future_weights=torch.from_numpy(self.class_weights[labels]),
            observed_labels=torch.from_numpy(self._videos.labels[observed[..., MIDDLE]]),
            future_frames=self._pooled(future),
            has_future_frames=torch.ones(len(views), dtype=torch.bool),
        )

    def class_shares(self) -> Floats:
        return self._shares

    def tally(self, views: Views, logits: Tensor) -> Integers:
        return self._tally(views, self._forecasts(views, logits))

    def score(self, views: Views, tallies: Integers) -> Score:
        return moc.score(_by_video(views, tallies))

    def breakdown(self, subset: Subset, predict: Predict) -> Breakdown:
        views, names = self.views(subset), self.data.description.classes
        forecasts = [f for part in in_batches(views) for f in self._forecasts(part, predict(part))]
        tallies = _by_video(views, self._tally(views, forecasts))
        return dense_breakdown(names, self._videos, views, forecasts, tallies)

    def baselines(self, subset: Subset) -> dict[str, Metrics]:
        views = self.views(subset)
        return {
            name: self.score(views, self._tally(views, rule(views, self._videos))).metrics
            for name, rule in BASELINES.items()
        }

    def write_predictions(self, predict: Predict, folder: Path) -> None:
        classes = self.data.description.classes
        for views in in_batches(self.views("test")):
            for view, forecast in zip(views, self._forecasts(views, predict(views)), strict=True):
                path = folder / f"obs-{view['share']}" / f"{self._videos.names[view['video']]}.txt"
                path.parent.mkdir(exist_ok=True)
                path.write_text("".join(f"{classes[c]}\n" for c in forecast), encoding="utf-8")

    def _random_cuts(self, count: int, rng: np.random.Generator) -> Views:
        training = self._videos.training
        numbers = np.resize(rng.permutation(training), max(count, len(training)))
        cuts = dense_cuts.cut(self._videos, numbers, rng.uniform(*TRAINING_SHARES, len(numbers)))
        dense_cuts.warp_time(cuts, self.settings.time_warp, rng)
        return self._as_recognised(cuts, rng)

    def _as_recognised(self, cuts: Views, rng: np.random.Generator) -> Views:
        """The recogniser's labels exist for test videos alone, so others get made-up errors."""
        if self.settings.observed == "recognised" and len(cuts):
            probability = self.settings.recogniser_errors
            dense_cuts.add_recogniser_errors(cuts, self._videos, probability, rng)
        return cuts

    @cached_property
    def _worths(self) -> Reals:
        return frame_worths(self._videos)

    @property
    def _decision(self) -> Decision:
        return Decision.balanced(self._worths, self._seen_classes, self.settings.class_balance)

    def _forecasts(self, views: Views, logits: Tensor) -> list[Integers]:
        return self._decision.forecasts(views, logits.softmax(dim=-1).numpy())

    def _tally(self, views: Views, forecasts: list[Integers]) -> Integers:
        truths = map(self._videos.labels_of, views["video"])
        triples = zip(truths, forecasts, views["share"].tolist(), strict=True)
        return np.stack([moc.tally(*triple, self.num_classes) for triple in triples])

    def _pooled(self, rows: Integers) -> Tensor:
        if self._resident:
            return self._resident[rows].mean(dim=-2)
        return torch.from_numpy(self._videos.pooled(rows))


def _by_video(views: Views, tallies: Integers) -> Integers:
    """[videos, α, β, 2, C], with the tallies of any shifted cuts added up."""
    num_videos = len(np.unique(views["video"]))
    by_shift = tallies.reshape(num_videos, -1, len(moc.OBSERVED_SHARES), *tallies.shape[1:])
    return np.asarray(by_shift.sum(axis=1))
