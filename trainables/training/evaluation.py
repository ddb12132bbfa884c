"""Scoring predictions on a task's views."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray
from torch import Tensor

from trainables.data.arrow import Integers
from trainables.errors import DivergedError
from trainables.rounds import Score
from trainables.tasks.base import Task, Views, in_batches
from trainables.training.team import Team


def evaluate(
    task: Task[Any],
    views: Views,
    logits_of: Callable[[Integers], Tensor],
    team: Team,
    *,
    on_device: bool = False,
) -> Score:
    """Score every view exactly once. `logits_of` is given row numbers in `views`."""

    def tally(rows: Integers) -> tuple[Integers, bool]:
        logits = logits_of(rows)
        if on_device:
            tallies = task.tally_on_device(views[rows], logits)
        else:
            tallies = task.tally(views[rows], logits.cpu())
        return tallies, bool(logits.isfinite().all())

    tallies, finite = zip(*team.map(tally, in_batches(np.arange(len(views)))), strict=True)
    if not all(finite):
        raise DivergedError("a prediction became NaN or infinite")
    return task.score(views, np.concatenate(tallies))


def hits(logits: Tensor, labels: Integers) -> NDArray[np.float64]:
    """For each sample, the percentage of its labels that have the highest logit."""
    return np.asarray(100 * (logits.argmax(dim=-1).cpu().numpy() == labels).mean(axis=1))
