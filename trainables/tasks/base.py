"""The interface between a task and the training loop."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from pathlib import Path
from typing import Any, Generic, Literal

import numpy as np
from numpy.typing import NDArray
from torch import Tensor

from trainables.data.arrow import Integers, MappedArray
from trainables.data.prepared import FRAMES_FILE, PreparedData, S
from trainables.rounds import Score
from trainables.tensors import Observation, Shape, Targets

Subset = Literal["train", "validation", "test"]
Views = NDArray[Any]
"""An array with one entry for each look at a sample. Only the task knows what an entry means."""
Predict = Callable[[Views], Tensor]
"""Gives the [B, P, C] action logits of views, on the CPU."""

EVALUATION_BATCH_SIZE = 256


def in_batches(views: Views) -> list[Views]:
    """Fixed batches, so that no score depends on the training batch or the number of workers."""
    return np.split(views, range(EVALUATION_BATCH_SIZE, len(views), EVALUATION_BATCH_SIZE))


class Task(ABC, Generic[S]):
    """One split of a prepared dataset. In a refit, held-out people are training data."""

    def __init__(self, data: PreparedData, settings: S, refit: bool) -> None:
        self.data, self.settings, self.refit = data, settings, refit
        self.frames = MappedArray(data.folder / FRAMES_FILE)
        self.num_classes = len(data.description.classes)

    @property
    @abstractmethod
    def shape(self) -> Shape: ...

    @abstractmethod
    def views(self, subset: Subset) -> Views:
        """The subset's labelled views, the same on every call. There may be none."""

    def epoch_views(self, rng: np.random.Generator) -> Views:
        """The training views of one epoch."""
        return self.views("train")

    @abstractmethod
    def observe(self, views: Views) -> Observation:
        """The model's input. It reads no label, and no frame after the cut."""

    @abstractmethod
    def labels(self, views: Views) -> Integers:
        """The [B, P] future actions."""

    @abstractmethod
    def targets(self, views: Views) -> Targets:
        """What the losses need, for training views."""

    @abstractmethod
    def class_shares(self) -> Tensor:
        """How often each of the [C] classes occurs in training. No share is zero."""

    @abstractmethod
    def tally(self, views: Views, logits: Tensor) -> Integers:
        """What `score` needs to know of each view's [P, C] logits, which are far larger."""

    @abstractmethod
    def score(self, views: Views, tallies: Integers) -> Score: ...

    @abstractmethod
    def write_predictions(self, predict: Predict, folder: Path) -> None:
        """Write the test predictions in the field's format."""

    def class_prior_logits(self) -> Tensor:
        """The [C] logits that make the task predict classes in order of frequency."""
        return self.class_shares().log()


def shares(labels: Integers, num_classes: int) -> NDArray[np.float32]:
    """Each class's share of `labels`, counting every class once more than it occurs."""
    counts = np.bincount(labels, minlength=num_classes) + 1
    return np.asarray(counts / counts.sum(), np.float32)
