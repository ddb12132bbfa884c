"""The interface between a task and the training loop."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping
from copy import copy
from functools import cached_property
from pathlib import Path
from typing import Any, Generic, Literal, Self

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from trainables.breakdown import Breakdown
from trainables.data.arrow import Floats, Integers
from trainables.data.prepared import PreparedData, S
from trainables.rounds import Metrics, Score
from trainables.tensors import Labels, Observation, RecognitionShape, Shape, Targets

Subset = Literal["train", "validation", "test"]
Views = NDArray[Any]
"""An array with one entry for each look at a sample. Only the task knows what an entry means."""
Predict = Callable[[Views], Tensor]
"""Gives the [B, P, C] action logits of views, on the CPU."""

EVALUATION_BATCH_SIZE = 256


def in_batches(views: Views, size: int = EVALUATION_BATCH_SIZE) -> list[Views]:
    """Fixed batches, so that no score depends on the training batch or the number of workers."""
    return np.split(views, range(size, len(views), size))


def side_by_side(**columns: Views) -> Views:
    """One array, whose entries have a field from each of these."""
    dtype = [(name, column.dtype) for name, column in columns.items()]
    return np.asarray(np.rec.fromarrays(list(columns.values()), dtype)).view(dtype)


class Task(ABC, Generic[S]):
    """One split of a prepared dataset. In a refit, held-out people are training data.

    Its training views are the `data_share` of the training data that `proportional_part` picks.
    """

    decodes = False
    """Whether observing is slow enough to be done ahead of time, in a thread."""

    def __init__(self, data: PreparedData, settings: S, refit: bool) -> None:
        self.data, self.settings, self.refit = data, settings, refit
        self.num_classes = len(data.description.classes)

    @property
    @abstractmethod
    def shape(self) -> Shape | RecognitionShape: ...

    @abstractmethod
    def views(self, subset: Subset) -> Views:
        """The subset's labelled views, the same on every call. There may be none."""

    def epoch_views(self, rng: np.random.Generator) -> Views:
        """The training views of one epoch."""
        return self.views("train")

    def varied(self, views: Views, rng: np.random.Generator) -> Views:
        """Other looks at the same training samples, with the same labels."""
        return views

    def in_parts(self, views: Views) -> list[Views]:
        """One of the `in_batches`, divided so that a model can take each part at once."""
        return [views]

    def deciding_by(self, changes: Mapping[str, Any]) -> Self:
        """This task, with other values of the settings that are `only_deciding`."""
        other = copy(self)
        other.settings = self.settings.updated(changes)
        return other

    def keep_on(self, device: torch.device) -> None:
        """From now on, frames that are observed or are targets may come from a copy there."""

    @abstractmethod
    def observe(self, views: Views) -> Observation:
        """The model's input. It reads nothing from after the cut."""

    @abstractmethod
    def labels(self, views: Views) -> Integers:
        """The [B, P] actions to predict."""

    @abstractmethod
    def targets(self, views: Views) -> Targets | Labels:
        """What the losses need, for training views."""

    @abstractmethod
    def class_shares(self) -> Floats:
        """How often each of the [C] classes occurs in training. No share is zero."""

    @abstractmethod
    def tally(self, views: Views, logits: Tensor) -> Integers:
        """What `score` needs to know of each view's [P, C] logits, which are far larger."""

    def tally_on_device(self, views: Views, logits: Tensor) -> Integers:
        """As `tally`, of logits on any device. A task with many classes leaves them there."""
        return self.tally(views, logits.cpu())

    @abstractmethod
    def score(self, views: Views, tallies: Integers) -> Score: ...

    @abstractmethod
    def write_predictions(self, predict: Predict, folder: Path) -> None:
        """Write the test predictions in the field's format."""

    @abstractmethod
    def baselines(self, subset: Subset) -> dict[str, Metrics]:
        """What each simple rule, by name, scores on a subset that has views."""

    @abstractmethod
    def breakdown(self, subset: Subset, predict: Predict) -> Breakdown:
        """Each class's score, and some examples.

        It asks only for batches that `report` asks for, so that no network has to run again.
        """

    def report(self, subset: Subset, predict: Predict) -> Metrics:
        """Every metric of a finished model. A task may add those too costly for each epoch."""
        views = self.views(subset)
        tallies = [self.tally(batch, predict(batch)) for batch in in_batches(views)]
        return self.score(views, np.concatenate(tallies)).metrics

    def constants(self) -> dict[str, NDArray[Any]]:
        """What a prediction takes from the training data, apart from weights."""
        return {}

    @cached_property
    def class_weights(self) -> Floats:
        """How much a label of each class counts in a loss. Training labels average 1."""
        weights = self.class_shares() ** -self.settings.class_weighting
        return np.asarray(weights / (weights * self.class_shares()).sum(), np.float32)


def shares(labels: Integers, num_classes: int) -> Floats:
    """Each class's share of `labels`, counting every class once more than it occurs."""
    counts = np.bincount(labels, minlength=num_classes) + 1
    return np.asarray(counts / counts.sum(), np.float32)


def proportional_part(strata: Integers, share: float) -> Integers:
    """The positions of a fixed random part of the items, with that share of each stratum.

    Taking evenly spaced items of the sorted strata rounds each one up or down, without bias.
    """
    order = np.lexsort((np.random.default_rng(0).random(len(strata)), strata))
    count = max(1, round(share * len(strata)))
    return np.sort(order[((np.arange(count) + 0.5) * len(strata) / count).astype(np.int64)])
