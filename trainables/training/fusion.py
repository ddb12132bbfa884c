"""Late fusion: a weighted mean of the logits of several models, each on its own features."""

from collections.abc import Sequence
from itertools import product
from typing import Any

import numpy as np
import torch
from torch import Tensor

from trainables.tasks.base import Predict, Task, Views, in_batches

NUM_WEIGHT_STEPS = 10


def fused(models: Sequence[Predict], weights: Sequence[float]) -> Predict:
    return lambda views: _weighted(_logits(models, views), weights)


def fit_weights(task: Task[Any], models: Sequence[Predict]) -> tuple[float, ...]:
    """The weights with the best validation score, and the most even ones on a tie.

    Scores count hits and have no gradient, so every mixture on a grid is tried.
    """
    views, candidates = task.views("validation"), _mixtures(len(models))
    tallies = []
    for batch in in_batches(views):
        logits = _logits(models, batch)
        tallies.append([task.tally(batch, _weighted(logits, weights)) for weights in candidates])
    scores = [task.score(views, np.concatenate(own)).value for own in zip(*tallies, strict=True)]
    return candidates[int(np.argmax(scores))]


def _mixtures(count: int) -> list[tuple[float, ...]]:
    """Equal weights, then all steps of the grid that sum to 1, from the most even."""
    steps = product(range(NUM_WEIGHT_STEPS + 1), repeat=count)
    whole = sorted((s for s in steps if sum(s) == NUM_WEIGHT_STEPS), key=lambda s: np.dot(s, s))
    return [(1 / count,) * count, *(tuple(n / NUM_WEIGHT_STEPS for n in s) for s in whole)]


def _logits(models: Sequence[Predict], views: Views) -> Tensor:
    return torch.stack([predict(views) for predict in models], dim=-1)


def _weighted(logits: Tensor, weights: Sequence[float]) -> Tensor:
    return logits @ logits.new_tensor(weights)
