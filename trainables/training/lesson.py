"""The interface between a kind of round and the training loop."""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
from torch import nn

from trainables.rounds import RoundSpec, Score
from trainables.tasks import open_task
from trainables.tasks.base import Views
from trainables.training.levers import Levers
from trainables.training.schedule import Schedule
from trainables.training.team import Team


class Lesson(ABC):
    """A module and what it learns from. `module(*batch(views))` gives named losses per sample.

    A module with a warm start is validated before training too, and may be kept as it came.
    """

    module: nn.Module
    schedule: Schedule
    warm_start: bool

    def __init__(self, spec: RoundSpec, team: Team) -> None:
        self.spec, self.team, self.task = spec, team, open_task(spec.setup)
        self.diagnostics: dict[str, float] = {}
        self.levers = team.fast_levers() if spec.setup.settings.fast_path else Levers()
        if self.levers.resident:
            self.task.keep_on(team.device)

    @property
    def has_idle_parameters(self) -> bool:
        """Whether some may get no gradient, which DDP has to be told."""
        return False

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

    def scores(self, epoch: int) -> Iterator[Score]:
        """The best of these is the epoch's score."""
        yield self.validate()

    @abstractmethod
    def save(self, folder: Path) -> None:
        """Write the round's outputs. Every worker calls this, and the leader writes."""
