"""The one training loop. It keeps a round's best epoch."""

import math
import time
from abc import ABC, abstractmethod
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import nn

from trainables.errors import DivergedError
from trainables.rounds import Epoch, RoundResult, RoundSpec, Score
from trainables.tasks import open_task
from trainables.tasks.base import Views
from trainables.training.networks import loaded
from trainables.training.schedule import Schedule
from trainables.training.team import Team

OnEpoch = Callable[[Epoch], bool]
"""Hears of each epoch on the leader, and returns whether the round should go on."""


class Lesson(ABC):
    """A module and what it learns from. `module(*batch(views))` gives named losses per sample.

    A module with a warm start is validated before training too, and may be kept as it came.
    """

    module: nn.Module
    schedule: Schedule
    warm_start: bool
    has_idle_parameters = False

    def __init__(self, spec: RoundSpec, team: Team) -> None:
        self.spec, self.team, self.task = spec, team, open_task(spec.setup)
        self.diagnostics: dict[str, float] = {}

    def parameter_groups(self) -> list[dict[str, Any]]:
        """For the optimiser. Each group learns at its `share` of the schedule's rate."""
        return [{"params": self.module.parameters(), "share": 1}]

    @abstractmethod
    def draw(self, rng: np.random.Generator) -> Views:
        """The samples of one epoch."""

    @abstractmethod
    def batch(self, samples: Views) -> tuple[Any, ...]: ...

    @abstractmethod
    def validate(self) -> Score: ...

    @abstractmethod
    def save(self, folder: Path) -> None:
        """Write the round's outputs. Every worker calls this, and the leader writes."""


def fit(lesson: Lesson, on_epoch: OnEpoch) -> RoundResult | None:
    """Train, and leave the kept weights in the module. Returns None if `on_epoch` ends it."""
    spec = lesson.spec
    selecting = spec.stop_epoch is None
    last_epoch = lesson.schedule.epochs if spec.stop_epoch is None else spec.stop_epoch
    stepper = _Stepper(lesson)
    result = RoundResult(
        epochs=[], kept_epoch=last_epoch, score=None, diagnostics=lesson.diagnostics
    )
    best_weights = None

    for number in range(0 if lesson.warm_start and selecting else 1, last_epoch + 1):
        started_at = time.time()
        losses = stepper.train_epoch(number) if number else {}
        lesson.module.eval()
        with torch.no_grad():
            score = lesson.validate() if selecting else None
        if score and _improves(score, result.score, lesson.warm_start):
            result.kept_epoch, result.score = number, score
            best_weights = {name: t.clone() for name, t in lesson.module.state_dict().items()}
        result.epochs.append(_epoch(number, started_at, losses, score))
        if not lesson.team.from_leader(lambda: on_epoch(result.epochs[-1])):
            return None
        if selecting and number - result.kept_epoch >= lesson.schedule.patience:
            break

    if best_weights:
        lesson.module.load_state_dict(best_weights)
    lesson.module.eval()
    return result


class _Stepper:
    def __init__(self, lesson: Lesson) -> None:
        settings = lesson.spec.setup.settings
        self._lesson, self._spec, self._team = lesson, lesson.spec, lesson.team
        num_samples = len(lesson.task.views("train"))
        self._batch_size = min(settings.batch_size, max(num_samples, self._team.size))
        self._module = self._team.share(lesson.module, self._batch_size, lesson.has_idle_parameters)
        self._optimiser = lesson.schedule.optimiser(lesson.parameter_groups())

    def train_epoch(self, number: int) -> dict[str, float]:
        """The mean of each loss term. Randomness depends on the seed, cycle and epoch alone."""
        rng = np.random.default_rng([self._spec.setup.seed, self._spec.step.cycle, number])
        torch.manual_seed(int(rng.integers(2**63)))
        views = rng.permutation(self._lesson.draw(rng))
        # The last batch is filled up from the first, so that no worker's part is ever empty.
        batches = np.resize(views, (math.ceil(len(views) / self._batch_size), self._batch_size))

        self._module.train()
        schedule, sums = self._lesson.schedule, []
        inputs = loaded(self._lesson.task, self._lesson.batch, batches[:, self._team.rows])
        for index, batch in enumerate(inputs):
            progress = (number - 1 + (index + 0.5) / len(batches)) / schedule.epochs
            for group in self._optimiser.param_groups:
                group["lr"] = group["share"] * schedule.rate_at(progress)
            losses = self._module(*batch)
            # DDP averages gradients over the workers, whose parts may differ in size.
            (losses["total"].sum() * self._team.size / self._batch_size).backward()
            nn.utils.clip_grad_norm_(self._module.parameters(), schedule.max_gradient_norm)
            self._optimiser.step()
            self._optimiser.zero_grad()
            sums.append(torch.stack([term.detach().sum() for term in losses.values()]))

        means = self._team.sum(torch.stack(sums).sum(dim=0)) / batches.size
        if not all(values.isfinite().all() for values in (means, *self._module.parameters())):
            raise DivergedError(f"the loss or a weight became NaN or infinite in epoch {number}")
        return dict(zip(losses, means.tolist(), strict=True))


def _improves(score: Score, best: Score | None, warm_start: bool) -> bool:
    """A small validation set saturates early, so a new model keeps the later epoch on a tie."""
    return not best or score.value > best.value or (score.value == best.value and not warm_start)


def _epoch(number: int, started_at: float, losses: dict[str, float], score: Score | None) -> Epoch:
    metrics = {f"loss/{name}": value for name, value in losses.items()}
    if score:
        metrics |= {f"validation/{name}": value for name, value in score.metrics.items()}
    now = time.time()
    return Epoch(
        number=number,
        ended_at=now,
        seconds=now - started_at,
        score=score.value if score else None,
        metrics=metrics,
    )
