"""Naming the one action of each sample. Subclasses say where a sample's frames come from."""

from abc import abstractmethod
from collections.abc import Iterator
from pathlib import Path
from typing import TypeVar

import numpy as np
import torch
from torch import Tensor

from trainables.breakdown import Breakdown
from trainables.data.arrow import Floats, Integers, read_table
from trainables.data.clips import HELD_OUT, SAMPLES_FILE, UNLABELLED
from trainables.data.prepared import Description, PreparedData
from trainables.rounds import Metrics, Score
from trainables.scores import recognition
from trainables.settings import RecognitionSettings
from trainables.tasks.base import (
    Predict,
    Subset,
    Task,
    Views,
    in_batches,
    proportional_part,
    shares,
)
from trainables.tasks.breakdowns import Guesses, hits_by_class, truth_of
from trainables.tensors import Labels, Observation
from trainables.training.watchdog import pulse

R = TypeVar("R", bound=RecognitionSettings)

# The seed 0 is the fixed look. `count` views are averaged, and it is the same throughout a batch.
_VIEW = np.dtype([("sample", np.int64), ("seed", np.int64), ("mirrored", bool), ("count", np.int8)])


class Recognition(Task[R]):
    """Training and validation take one view of a sample. Final scores take `num_test_views`."""

    num_test_views = 1

    def __init__(self, data: PreparedData, settings: R, refit: bool) -> None:
        super().__init__(data, settings, refit)
        self.samples = read_table(data.folder / SAMPLES_FILE)
        subsets = self.samples[f"split{settings.split}"]
        self._subsets = np.where(subsets == HELD_OUT, "train" if refit else "validation", subsets)

    @abstractmethod
    def frames(self, views: Views) -> Tensor:
        """[B, count, T, ...]"""

    def views(self, subset: Subset) -> Views:
        labels = self.samples["label"]
        numbers = np.flatnonzero((self._subsets == subset) & (labels != UNLABELLED))
        if subset == "train":
            numbers = numbers[proportional_part(labels[numbers], self.settings.data_share)]
        return fixed_views(numbers)

    def epoch_views(self, rng: np.random.Generator) -> Views:
        return self.varied(self.views("train"), rng)

    def varied(self, views: Views, rng: np.random.Generator) -> Views:
        views = views.copy()
        views["seed"] = rng.integers(1, 2**62, len(views))
        return views

    def observe(self, views: Views) -> Observation:
        return observe_frames(self.frames(views), views, self.settings)

    def labels(self, views: Views) -> Integers:
        labels: Integers = self.samples["label"][views["sample"], None]
        return labels

    def targets(self, views: Views) -> Labels:
        labels = self.labels(views)
        return Labels(torch.from_numpy(labels), torch.from_numpy(self.class_weights[labels]))

    def class_shares(self) -> Floats:
        return shares(self.labels(self.views("train"))[:, 0], self.num_classes)

    def tally(self, views: Views, logits: Tensor) -> Integers:
        return recognition.ranks(_probabilities(logits), self.labels(views)[:, 0])

    def score(self, views: Views, tallies: Integers) -> Score:
        return recognition.score(tallies, self.labels(views)[:, 0])

    def report(self, subset: Subset, predict: Predict) -> Metrics:
        views = self.views(subset)
        tallies = [self.tally(batch, predict(batch)) for batch in self._tested(views)]
        return {**self.score(views, np.concatenate(tallies)).metrics, "views": self.num_test_views}

    def breakdown(self, subset: Subset, predict: Predict) -> Breakdown:
        views, names = self.views(subset), self.data.description.classes
        ids, labels = self.samples["id"][views["sample"]], self.labels(views)[:, 0]
        guesses, ranks = Guesses(names, ids, labels), []
        for batch in self._tested(views):
            ranks.append(self.tally(batch, logits := predict(batch)))
            guesses.add(_probabilities(logits), ranks[-1])
        return Breakdown(
            truth=truth_of(names, ids, labels),
            measure="its top-1 accuracy",
            unit="samples",
            classes={"action": hits_by_class(names, labels, np.concatenate(ranks) == 0)},
            guesses=guesses.kept,
        )

    def write_predictions(self, predict: Predict, folder: Path) -> None:
        """For the test list, with labels or without, or else for the validation list."""
        numbers = np.flatnonzero(self._subsets == "test")
        views = fixed_views(numbers) if len(numbers) else self.views("validation")
        ids, classes = self.samples["id"], self.data.description.classes
        rows = (
            (ids[sample], classes[own.argmax()], float(own.max()))
            for batch in self._tested(views)
            for sample, own in zip(batch["sample"], _probabilities(predict(batch)), strict=True)
        )
        recognition.write_predictions(folder, rows)

    def baselines(self, subset: Subset) -> dict[str, Metrics]:
        views, prior = self.views(subset), self.class_shares()
        labels = self.labels(views)[:, 0]
        ranks = {"class_prior": recognition.ranks(prior[None], np.arange(self.num_classes))[labels]}
        if not self.decodes:
            ranks["nearest_class_mean"] = self._ranks_by_class_mean(views)
        return {name: self.score(views, own).metrics for name, own in ranks.items()}

    def _ranks_by_class_mean(self, views: Views) -> Integers:
        """By the distance of features averaged over time."""

        def averaged(batch: Views) -> Tensor:
            pulse()  # On cached clips this reads a hundred gigabytes.
            return self.frames(batch).mean(dim=(1, 2))

        training = self.views("train")
        sums = torch.zeros(self.num_classes, averaged(training[:1]).shape[1])
        for batch in in_batches(training):
            sums.index_add_(0, torch.from_numpy(self.labels(batch)[:, 0]), averaged(batch))
        counts = torch.from_numpy(np.bincount(self.labels(training)[:, 0], None, self.num_classes))
        means, ranks = sums / counts.clamp(min=1)[:, None], []
        for batch in in_batches(views):
            nearness = -torch.cdist(averaged(batch), means).where(counts > 0, torch.inf)
            ranks.append(recognition.ranks(nearness.numpy(), self.labels(batch)[:, 0]))
        return np.concatenate(ranks)

    def _tested(self, views: Views) -> Iterator[Views]:
        for batch in in_batches(views.copy()):
            batch["count"] = self.num_test_views
            yield batch


def observe_frames(frames: Tensor, views: Views, settings: RecognitionSettings) -> Observation:
    if settings.shuffle_frames:
        for own, view in zip(frames, views, strict=True):
            rng = np.random.default_rng([view["sample"], view["seed"]])
            own[:] = own[:, rng.permutation(settings.frames)]
    visible = torch.ones(frames.shape[:2], dtype=torch.bool)
    return Observation(frames, torch.zeros(len(views), 0), visible)


def effects_of(description: Description) -> tuple[int, ...]:
    effect = description.annotations.get("effect")
    return tuple(effect.of_action) if effect else ()


def fixed_views(numbers: Integers) -> Views:
    views = np.zeros(len(numbers), _VIEW)
    views["sample"], views["count"] = numbers, 1
    return views


def _probabilities(logits: Tensor) -> Floats:
    """The mean over a sample's views."""
    return logits.softmax(dim=-1).mean(dim=1).numpy()
