"""What tasks hand to models.

Shapes use B samples, M observed and N future frames of d features, Q observed and P future
labels, C classes, and H for the width of a representation. In recognition M and P both count the
views of a clip, each of which is T frames.
"""

from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import torch
from torch import Tensor

NO_LABEL = -1


def sent(tensor: Tensor, device: torch.device) -> Tensor:
    """A copy to a GPU joins its queue, where a plain one would wait for the queue to empty."""
    return tensor.to(device, non_blocking=device.type != "cpu")


@dataclass(frozen=True)
class Shape:
    feature_dim: int  # d
    timing_dim: int
    num_observed_frames: int  # M
    num_future_frames: int  # N
    num_observed_labels: int  # Q
    num_future_labels: int  # P
    num_classes: int  # C


@dataclass(frozen=True)
class RecognitionShape:
    """`trunk` is the import path of the network that suits the task's kind of frames."""

    trunk: str
    num_classes: int  # C
    effect_of_action: tuple[int, ...]
    data_folder: Path
    feature_dim: int = 0  # d, where frames are feature vectors


class Observation(NamedTuple):
    """All that a prediction may depend on."""

    frames: Tensor  # [B, M, d], X_o; in recognition [B, M, T, ...]
    timing: Tensor  # [B, timing_dim], how far ahead the task asks the model to look
    visible: Tensor  # [B, M], False for frames after the cut, which are zero

    def to(self, device: torch.device) -> "Observation":
        return Observation(*(sent(tensor, device) for tensor in self))

    def mixed(self, other: "Observation", weights: Tensor) -> "Observation":
        """Blend in [B] `weights` of another observation's frames, wherever both are visible."""
        shares = weights[:, None] * (self.visible & other.visible)
        shares = shares.view(*shares.shape, *[1] * (self.frames.ndim - 2))
        return self._replace(frames=self.frames.lerp(other.frames, shares))


class Targets(NamedTuple):
    """What only losses may read."""

    future_labels: Tensor  # [B, P], a_f
    future_weights: Tensor  # [B, P], how much each of those labels counts
    observed_labels: Tensor  # [B, Q], a_o, or NO_LABEL
    future_frames: Tensor  # [B, N, d], X_f
    has_future_frames: Tensor  # [B]

    def to(self, device: torch.device) -> "Targets":
        return Targets(*(sent(tensor, device) for tensor in self))


class Labels(NamedTuple):
    """The targets of recognition."""

    actions: Tensor  # [B, P]
    weights: Tensor  # [B, P]

    def to(self, device: torch.device) -> "Labels":
        return Labels(*(sent(tensor, device) for tensor in self))
