"""A round of a cycle as in the paper, where each module fine-tunes a network of its own."""

from pathlib import Path
from typing import Any

import numpy as np
from torch import Tensor, nn

from trainables.data.arrow import Integers
from trainables.models.base import Losses, Model
from trainables.models.cycle_head import CycleHead
from trainables.rounds import RoundSpec
from trainables.tasks.base import Views, side_by_side
from trainables.tensors import Observation
from trainables.training.cycle_round import CycleLesson
from trainables.training.networks import load_network, represent, save_network
from trainables.training.team import Team


class FineTunedLesson(CycleLesson):
    """The network sees a new look at each sample, while hints stay those of the fixed view."""

    has_idle_parameters = True  # The network's own classifier, and what only its losses need.

    def __init__(self, spec: RoundSpec, team: Team) -> None:
        super().__init__(spec, team)
        self._network = load_network(self.predecessor, self.task).to(team.device)
        self._validation_views = self.task.views("validation")
        self.module = _Module(self._network, self.head)

    def parameter_groups(self) -> list[dict[str, Any]]:
        return [
            {"params": self._network.parameters(), "share": self.spec.setup.settings.trunk_rate},
            {"params": self.head.parameters(), "share": 1},
        ]

    def draw(self, rng: np.random.Generator) -> Views:
        views = self.task.varied(self.task.views("train"), rng)
        return side_by_side(row=np.arange(len(views)), view=views)

    def batch(self, samples: Views) -> tuple[Any, ...]:
        observation = self.task.observe(samples["view"]).to(self.team.device)
        return observation, *self.hints_and_targets(samples["row"])

    def represent_validation(self, rows: Integers) -> Tensor:
        return represent(self._network, self.task, self._validation_views[rows], self.team.device)

    def save(self, folder: Path) -> None:
        save_network(self._network, self.task, self.spec, self.team, folder)
        super().save(folder)


class _Module(nn.Module):
    def __init__(self, network: Model, head: CycleHead) -> None:
        super().__init__()
        self.network, self.head = network, head

    def forward(self, observation: Observation, *hints_and_targets: Any) -> Losses:
        losses: Losses = self.head(self.network.represent(observation), *hints_and_targets)
        return losses
