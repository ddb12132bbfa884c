"""The optimiser's steps through one epoch."""

import math
from collections.abc import Iterator
from typing import Any

import numpy as np
import torch
from torch import Tensor

from trainables.errors import DivergedError
from trainables.training.checkpoint import Position, Tensors
from trainables.training.lesson import Lesson
from trainables.training.networks import loaded
from trainables.training.replay import Replay
from trainables.training.update import Update


class Stepper:
    """Randomness depends on the seed, cycle and epoch alone."""

    def __init__(self, lesson: Lesson) -> None:
        settings = lesson.spec.setup.settings
        self._lesson, self._spec, self._team = lesson, lesson.spec, lesson.team
        num_samples = len(lesson.task.views("train"))
        self._batch_size = min(settings.batch_size, max(num_samples, self._team.size))
        self._update = update = Update(lesson, self._batch_size)
        self._module, self._optimiser = update.module, update.optimiser
        self._run = Replay(update, self._team.device) if update.levers.graph else update
        self._restored_randomness: Tensor | None = None
        self._terms: list[str] = []
        self._sums = torch.zeros(())

    def steps(self, number: int, position: Position) -> Iterator[None]:
        """Take the steps of this epoch that follow `position`, and count them there."""
        rng = np.random.default_rng([self._spec.setup.seed, self._spec.step.cycle, number])
        torch.manual_seed(int(rng.integers(2**63)))
        views = rng.permutation(self._lesson.draw(rng))
        # The last batch is filled up from the first, so that no worker's part is ever empty.
        batches = np.resize(views, (math.ceil(len(views) / self._batch_size), self._batch_size))
        if position.num_steps and self._restored_randomness is not None:
            self._generator.set_state(self._restored_randomness)
        sums = [value * self._team.leads for value in position.loss_sums.values()] or [0]
        self._terms = list(position.loss_sums)
        self._sums = torch.tensor(sums, dtype=torch.float64, device=self._team.device)

        self._module.train()
        rest = batches[position.num_steps :, self._team.rows]
        for batch in loaded(self._lesson.task, self._lesson.batch, rest):
            progress = number - 1 + (position.num_steps + 0.5) / len(batches)
            self._step(batch, progress / self._lesson.schedule.epochs)
            position.num_steps += 1
            yield

    def loss_sums(self, number: int) -> dict[str, float]:
        """Each term's batch means, added up over the epoch so far. Every worker calls this."""
        sums = self._team.sum(self._sums.clone())
        finite = [values.isfinite().all() for values in (sums, *self._module.parameters())]
        if not torch.stack(finite).all():
            raise DivergedError(f"the loss or a weight became NaN or infinite in epoch {number}")
        return dict(zip(self._terms, sums.tolist(), strict=True))

    def state(self) -> Tensors:
        moments = self._optimiser.state_dict()["state"]
        return {
            "randomness": self._generator.get_state(),
            **prefixed("weights", self._lesson.module.state_dict()),
            **{f"optimiser/{i}/{name}": t for i in moments for name, t in moments[i].items()},
        }

    def restore(self, state: Tensors) -> None:
        if state["randomness"].shape == self._generator.get_state().shape:  # Not from CPU to GPU.
            self._restored_randomness = state["randomness"]
        self._lesson.module.load_state_dict(below("weights", state))
        moments: dict[int, Tensors] = {}
        for path, tensor in below("optimiser", state).items():
            index, name = path.split("/")
            moments.setdefault(int(index), {})[name] = tensor
        self._optimiser.load_state_dict({**self._optimiser.state_dict(), "state": moments})

    @property
    def _generator(self) -> Any:
        device = self._team.device
        if device.type == "cuda":
            return torch.cuda.default_generators[device.index or 0]
        return torch.default_generator

    def _step(self, batch: tuple[Any, ...], progress: float) -> None:
        self._update.set_rate(progress)
        self._sums = self._sums + self._run(batch)
        self._terms = self._update.terms


def prefixed(prefix: str, tensors: Tensors) -> Tensors:
    return {f"{prefix}/{name}": tensor for name, tensor in tensors.items()}


def below(prefix: str, tensors: Tensors) -> Tensors:
    start = f"{prefix}/"
    return {name.removeprefix(start): t for name, t in tensors.items() if name.startswith(start)}
