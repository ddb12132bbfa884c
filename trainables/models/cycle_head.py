"""A Cycle-Reasoning module on a frozen trunk: one linear layer, which also reads other modules."""

from collections.abc import Mapping
from typing import Self

import torch
from torch import Tensor, nn
from torch.nn import functional

from trainables.models.base import Losses
from trainables.models.layers import SharedDropout
from trainables.models.losses import cross_entropy


class CycleHead(nn.Module):
    """Classifies a representation joined with hints: the probabilities that other modules give."""

    allows = ("graph",)

    def __init__(self, weights: Mapping[str, Tensor], dropout: float = 0) -> None:
        super().__init__()
        self.weight = nn.Parameter(weights["weight"].clone())  # [classes, H]
        self.hint_weight = nn.Parameter(weights["hint_weight"].clone())  # [classes, hints]
        self.bias = nn.Parameter(weights["bias"].clone())
        # Hints are far more accurate on training samples than on new ones, so trust them less.
        self.dropout = SharedDropout(dropout, per_sample=True)

    @classmethod
    def extending(cls, weight: Tensor, bias: Tensor, num_hints: int, dropout: float) -> Self:
        """A head that predicts as a linear layer does, because its new columns are zero."""
        hint_weight = torch.zeros(len(bias), num_hints)
        return cls({"weight": weight, "hint_weight": hint_weight, "bias": bias}, dropout)

    def logits(self, representation: Tensor, hints: Tensor) -> Tensor:
        """[B, P, H] and [B, P, hints] to [B, P, classes]."""
        seen = functional.linear(representation, self.weight, self.bias)
        return seen + functional.linear(self.dropout(hints), self.hint_weight)

    def forward(
        self,
        representation: Tensor,
        hints: Tensor,
        labels: Tensor,
        weights: Tensor,
        smoothing: float,
    ) -> Losses:
        logits = self.logits(representation, hints)
        return {"total": cross_entropy(logits, labels, smoothing, weights)}
