"""One update of a module's weights. Nothing in it makes the host wait for the device."""

from contextlib import AbstractContextManager, nullcontext

import torch
from torch import Tensor, nn

from trainables.training.allocator import keep_freed_memory
from trainables.training.lesson import Lesson
from trainables.training.replay import Batch


class Update:
    def __init__(self, lesson: Lesson, batch_size: int) -> None:
        self._team, self._schedule, self._batch_size = lesson.team, lesson.schedule, batch_size
        self.levers = lesson.levers.allowed_by(lesson.module)
        self.module = self._team.share(lesson.module, batch_size, lesson.has_idle_parameters)
        groups = lesson.parameter_groups()
        if self.levers.graph:  # A number would be captured, and so never change.
            groups = [{**g, "lr": torch.zeros((), device=self._team.device)} for g in groups]
        self.optimiser = self._schedule.optimiser(groups, capturable=self.levers.graph)
        self.terms: list[str] = []
        if self._team.device.type == "cpu":
            keep_freed_memory()

    def set_rate(self, progress: float) -> None:
        for group in self.optimiser.param_groups:
            rate = group["share"] * self._schedule.rate_at(progress)
            group["lr"] = group["lr"].fill_(rate) if self.levers.graph else rate

    def __call__(self, batch: Batch) -> Tensor:
        """Returns this worker's part of the batch's mean of each of the `terms`."""
        with self._precision():
            losses = self.module(*batch)
        # DDP averages gradients over the workers, whose parts may differ in size.
        (losses["total"].sum() * self._team.size / self._batch_size).backward()
        nn.utils.clip_grad_norm_(self.module.parameters(), self._schedule.max_gradient_norm)
        self.optimiser.step()
        self.optimiser.zero_grad()
        self.terms = list(losses)
        sums = torch.stack([term.detach() for term in losses.values()]).sum(dim=1)
        return sums / self._batch_size

    def _precision(self) -> AbstractContextManager[object]:
        if not self.levers.bfloat16:
            return nullcontext()
        return torch.autocast(self._team.device.type, torch.bfloat16, cache_enabled=False)
