"""What tasks hand to models.

Shapes use B samples, M observed and N future frames of d features, Q observed and P future
labels, C classes, and H for the width of a representation.
"""

from dataclasses import dataclass
from typing import NamedTuple

import torch
from torch import Tensor

NO_LABEL = -1


@dataclass(frozen=True)
class Shape:
    feature_dim: int  # d
    timing_dim: int
    num_observed_frames: int  # M
    num_future_frames: int  # N
    num_observed_labels: int  # Q
    num_future_labels: int  # P
    num_classes: int  # C


class Observation(NamedTuple):
    """All that a prediction may depend on."""

    frames: Tensor  # [B, M, d], X_o
    timing: Tensor  # [B, timing_dim], how far ahead the task asks the model to look
    visible: Tensor  # [B, M], False for frames after the cut, which are zero

    def to(self, device: torch.device) -> "Observation":
        return Observation(*(tensor.to(device) for tensor in self))

    def mixed(self, other: "Observation", weights: Tensor) -> "Observation":
        """Blend in [B] `weights` of another observation's frames, wherever both are visible."""
        shares = weights[:, None] * (self.visible & other.visible)
        return self._replace(frames=self.frames.lerp(other.frames, shares[..., None]))


class Targets(NamedTuple):
    """What only losses may read."""

    future_labels: Tensor  # [B, P], a_f
    future_weights: Tensor  # [B, P], how much each of those labels counts
    observed_labels: Tensor  # [B, Q], a_o, or NO_LABEL
    future_frames: Tensor  # [B, N, d], X_f
    has_future_frames: Tensor  # [B]

    def to(self, device: torch.device) -> "Targets":
        return Targets(*(tensor.to(device) for tensor in self))
