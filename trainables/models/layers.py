"""V and E of the A-ACT paper (its Section III-D), and the small layers that all models share."""

import math

import torch
from torch import Tensor, nn

from trainables.settings import NUM_HEADS, AnticipationSettings
from trainables.tensors import Shape


def width_of(shape: Shape, settings: AnticipationSettings) -> int:
    """The paper's width is that of the features; attention needs a multiple of the heads."""
    return settings.width or NUM_HEADS * math.ceil(shape.feature_dim / NUM_HEADS)


class Standardiser(nn.Module):
    """Centres features and gives them unit variance, so that a λ means the same on any dataset."""

    mean: Tensor
    scale: Tensor

    def __init__(self, feature_dim: int) -> None:
        super().__init__()
        self.register_buffer("mean", torch.zeros(feature_dim))
        self.register_buffer("scale", torch.ones(()))

    def fit(self, frames: Tensor) -> None:
        """Learn from [n, d] frames."""
        self.mean = frames.mean(dim=0)
        self.scale = (frames - self.mean).std().clamp(min=1e-12)

    def forward(self, frames: Tensor) -> Tensor:
        return (frames - self.mean) / self.scale


class SharedDropout(nn.Module):
    """Dropout that treats a sample the same however its batch is split over workers.

    Every worker draws the mask of the whole batch, and uses the rows that it holds. With
    `per_sample`, a sample's bins share one mask, as drawing them all is slow on a CPU.
    """

    def __init__(self, probability: float, *, per_sample: bool = False) -> None:
        super().__init__()
        self.probability, self.per_sample = probability, per_sample
        self.batch_size: int | None = None
        self.rows = slice(None)

    def forward(self, values: Tensor) -> Tensor:
        if not self.training or not self.probability:
            return values
        rest = (1, values.shape[2]) if self.per_sample else values.shape[1:]
        shape = (self.batch_size or len(values), *rest)
        kept = torch.rand(shape, device=values.device)[self.rows] >= self.probability
        return values * (kept / (1 - self.probability))


class Recogniser(nn.Module):
    """V: a two-layer perceptron that labels each of `num_labels` equal runs of frames."""

    def __init__(self, shape: Shape, settings: AnticipationSettings, num_labels: int) -> None:
        super().__init__()
        width = width_of(shape, settings)
        self.num_labels = num_labels
        self.hidden = nn.Sequential(
            nn.Linear(shape.feature_dim, width),
            nn.GELU(),
            SharedDropout(settings.dropout, per_sample=True),
        )
        self.classifier = nn.Linear(width, shape.num_classes)

    def represent(self, frames: Tensor, visible: Tensor | None = None) -> Tensor:
        runs = frames.unflatten(1, (self.num_labels, -1))
        if runs.shape[2] == 1:
            pooled = frames
        elif visible is None:
            pooled = runs.mean(dim=2)
        else:
            counted = visible.unflatten(1, (self.num_labels, -1))[..., None]
            pooled = (runs * counted).sum(dim=2) / counted.sum(dim=2)
        hidden: Tensor = self.hidden(pooled)
        return hidden

    def forward(self, frames: Tensor, visible: Tensor | None = None) -> Tensor:
        """[B, frames, d] to [B, num_labels, C]."""
        logits: Tensor = self.classifier(self.represent(frames, visible))
        return logits


class Experience(nn.Module):
    """E: a two-layer perceptron from the observed action's probabilities to the future action."""

    def __init__(self, shape: Shape, settings: AnticipationSettings) -> None:
        super().__init__()
        num_inputs = shape.num_observed_labels * shape.num_classes
        width = settings.width or num_inputs
        self.hidden = nn.Linear(num_inputs, width, bias=False)
        # The inputs are nearly one-hot, so each column is an embedding and is scaled like one.
        nn.init.normal_(self.hidden.weight, std=shape.num_observed_labels**-0.5)
        self.biases = nn.Parameter(torch.zeros(shape.num_future_labels, width))
        self.activation = nn.Sequential(nn.GELU(), SharedDropout(settings.dropout, per_sample=True))
        self.classifier = nn.Linear(width, shape.num_classes)

    def represent(self, observed_logits: Tensor) -> Tensor:
        shared = self.hidden(observed_logits.softmax(dim=-1).flatten(1))
        hidden: Tensor = self.activation(shared[:, None] + self.biases)
        return hidden

    def forward(self, observed_logits: Tensor) -> Tensor:
        """[B, Q, C] to [B, P, C]."""
        logits: Tensor = self.classifier(self.represent(observed_logits))
        return logits
