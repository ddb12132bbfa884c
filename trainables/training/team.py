"""The workers that train one round together."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from datetime import timedelta
from typing import Any, TypeVar

import torch
from torch import Tensor, distributed, nn
from torch.nn.parallel import DistributedDataParallel

from trainables.models.layers import SharedDropout
from trainables.training.batch_norm import share_batch_norms
from trainables.training.levers import Levers
from trainables.training.watchdog import pulse

T = TypeVar("T")
R = TypeVar("R")

PATIENCE = timedelta(days=21)  # NCCL and gloo would end a wait after 10 and 30 minutes.


@dataclass(frozen=True)
class Team:
    """One worker's view of its group. A team of several uses torch's default process group."""

    device: torch.device
    rank: int = 0
    size: int = 1
    levers: Levers | None = None
    """In place of those that suit the device."""

    @property
    def leads(self) -> bool:
        return self.rank == 0

    @property
    def rows(self) -> slice:
        """This worker's part of each batch."""
        return slice(self.rank, None, self.size)

    def fast_levers(self) -> Levers:
        """A step that talks to other workers is not captured."""
        levers = self.levers or Levers.of(self.device)
        return replace(levers, graph=levers.graph and self.size == 1)

    def share(self, module: nn.Module, batch_size: int, has_idle_parameters: bool) -> nn.Module:
        """Make `module` train on parts of batches as it would on whole ones."""
        for part in module.modules():
            if isinstance(part, SharedDropout):
                part.batch_size, part.rows = batch_size, self.rows
        if self.size == 1:
            return module
        share_batch_norms(module, self.device)
        return DistributedDataParallel(module, find_unused_parameters=has_idle_parameters)

    def sum(self, values: Tensor) -> Tensor:
        if self.size > 1:
            distributed.all_reduce(values)
        return values

    def patient_group(self) -> Any:
        """For `from_leader`, where the leader may be busy for hours. Every worker calls this."""
        return distributed.new_group(timeout=PATIENCE) if self.size > 1 else None

    def from_leader(self, produce: Callable[[], T], group: Any = None) -> T:
        """Call `produce` on the leader alone, and give every worker its result."""
        box: list[Any] = [produce() if self.leads else None]
        if self.size > 1:
            distributed.broadcast_object_list(box, src=0, group=group)
        result: T = box[0]
        return result

    def map(self, function: Callable[[T], R], items: Sequence[T]) -> Iterator[R]:
        """Share out the items, none twice, and give every worker all results, in order."""
        for start in range(0, len(items), self.size):
            turn = items[start : start + self.size]
            own = function(turn[self.rank]) if self.rank < len(turn) else None
            pulse()
            results: list[Any] = [own] * self.size
            if self.size > 1:
                distributed.all_gather_object(results, own)
            yield from results[: len(turn)]
