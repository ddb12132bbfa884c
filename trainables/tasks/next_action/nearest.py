"""A baseline without training: the training clips that end most alike vote for what follows."""

from typing import Any

import torch
from torch import Tensor
from torch.nn import functional

from trainables.tasks.base import Task, Views, in_batches, proportional_part

MAX_CLIPS = 16_384
NUM_COMPONENTS = 64
NUM_VOTERS = 25
NUM_COMPARED_FRAMES = 4


class NearestClips:
    """Compares the mean of the last visible frames, by the cosine of its principal components."""

    def __init__(self, task: Task[Any], training: Views) -> None:
        self._task = task
        share = min(1, MAX_CLIPS / len(training))
        training = training[proportional_part(task.labels(training)[:, 0], share)]
        self._labels = torch.from_numpy(task.labels(training)[:, 0])
        self._prior = torch.from_numpy(task.class_shares())
        endings = torch.cat([self._endings(views) for views in in_batches(training)])
        self._mean = endings.mean(dim=0)
        centred = endings - self._mean
        self._components = torch.linalg.eigh(centred.T @ centred).eigenvectors[:, -NUM_COMPONENTS:]
        self._clips = self._directions(endings)

    def predict(self, views: Views) -> Tensor:
        """The k-th nearest clip has 1/k of a vote, and the class prior shares one vote."""
        similarities = self._directions(self._endings(views)) @ self._clips.T
        voters = similarities.topk(min(NUM_VOTERS, len(self._clips))).indices
        weights = 1 / torch.arange(1, voters.shape[1] + 1).expand_as(voters)
        votes = self._prior.repeat(len(views), 1).scatter_add(1, self._labels[voters], weights)
        return votes.log()[:, None]

    def _endings(self, views: Views) -> Tensor:
        observation = self._task.observe(views)
        visible = observation.visible
        later = visible.sum(dim=1, keepdim=True) - visible.cumsum(dim=1)
        weights = functional.normalize((visible & (later < NUM_COMPARED_FRAMES)).float(), p=1)
        return (weights[:, None] @ observation.frames)[:, 0]

    def _directions(self, endings: Tensor) -> Tensor:
        return functional.normalize((endings - self._mean) @ self._components)
