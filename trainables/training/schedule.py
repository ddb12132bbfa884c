"""The two recipes: ours, with AdamW, and TPN's, with SGD."""

import math
from dataclasses import dataclass
from typing import Any, Self

import torch

from trainables.settings import Settings

WARM_UP_SHARE = 0.05
SGD_MOMENTUM = 0.9
SGD_STEPS = (75 / 150, 125 / 150)
MAX_GRADIENT_NORM = {"adamw": 5.0, "sgd": 20.0}


@dataclass(frozen=True)
class Schedule:
    """A round that selects its epoch ends after `patience` epochs without a gain."""

    settings: Settings
    epochs: int
    learning_rate: float
    patience: float

    @classmethod
    def of_base(cls, settings: Settings) -> Self:
        """A new model often gains most once its rate has fallen, so it is never ended early."""
        patience = settings.epoch_patience if settings.starts_trained else math.inf
        return cls(settings, settings.base_epochs, settings.learning_rate, patience)

    @classmethod
    def of_cycle(cls, settings: Settings) -> Self:
        rate = settings.cycle_learning_rate
        return cls(settings, settings.cycle_epochs, rate, settings.epoch_patience)

    @property
    def max_gradient_norm(self) -> float:
        return MAX_GRADIENT_NORM[self.settings.optimiser]

    def optimiser(
        self, groups: list[dict[str, Any]], *, capturable: bool = False
    ) -> torch.optim.Optimizer:
        """A `capturable` one reads each group's rate from a tensor, without the host."""
        decay = self.settings.weight_decay
        if self.settings.optimiser == "sgd":
            fused = capturable or None
            return torch.optim.SGD(
                groups, momentum=SGD_MOMENTUM, nesterov=True, weight_decay=decay, fused=fused
            )
        return torch.optim.AdamW(groups, weight_decay=decay, fused=True, capturable=capturable)

    def rate_at(self, progress: float) -> float:
        """SGD's falls tenfold at each step. AdamW's warms up, and follows a cosine to zero."""
        if self.settings.optimiser == "sgd":
            return self.learning_rate * 0.1 ** sum(progress >= step for step in SGD_STEPS)
        warm_up = min(1.0, progress / WARM_UP_SHARE)
        return self.learning_rate * warm_up * (1 + math.cos(math.pi * progress)) / 2
