"""The parts that the A-ACT paper's three models are built from (its Section III-D)."""

import math

import torch
from torch import Tensor, nn
from torch.nn import functional

from trainables.settings import NUM_HEADS, Settings
from trainables.tensors import Shape

NUM_LAYERS = 2


def width_of(shape: Shape, settings: Settings) -> int:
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

    Every worker draws the mask of the whole batch, and uses the rows that it holds.
    """

    def __init__(self, probability: float) -> None:
        super().__init__()
        self.probability = probability
        self.batch_size: int | None = None
        self.rows = slice(None)

    def forward(self, values: Tensor) -> Tensor:
        if not self.training or not self.probability:
            return values
        shape = (self.batch_size or len(values), *values.shape[1:])
        kept = torch.rand(shape, device=values.device)[self.rows] >= self.probability
        return values * (kept / (1 - self.probability))


class Translator(nn.Module):
    """G: self-attention over the given frames and one learned query for each frame to generate."""

    def __init__(self, shape: Shape, settings: Settings, num_in: int, num_out: int) -> None:
        super().__init__()
        width = width_of(shape, settings)
        self.dropout = SharedDropout(settings.dropout)
        self.embed = (
            nn.Identity() if width == shape.feature_dim else nn.Linear(shape.feature_dim, width)
        )
        self.embed_timing = nn.Linear(shape.timing_dim, width, bias=False)
        self.positions = nn.Parameter(_sinusoids(num_in + num_out, width)[:num_in].clone())
        self.queries = nn.Parameter(_sinusoids(num_in + num_out, width)[num_in:].clone())
        self.layers = nn.ModuleList(_attention_layer(width) for _ in range(NUM_LAYERS))
        self.norm = nn.LayerNorm(width)
        self.project = nn.Linear(width, shape.feature_dim)

    def forward(self, frames: Tensor, timing: Tensor, visible: Tensor | None = None) -> Tensor:
        """[B, num_in, d] to [B, num_out, d]. Frames that are not `visible` have no effect."""
        given = self.embed(self.dropout(frames))
        generated: Tensor = self.project(self.attend(given, self.queries, timing, visible))
        return generated

    def attend(
        self, given: Tensor, queries: Tensor, timing: Tensor, visible: Tensor | None
    ) -> Tensor:
        """The [B, num_out, H] answers to the queries."""
        tokens = torch.cat([given + self.positions, queries.expand(len(given), -1, -1)], dim=1)
        tokens = tokens + self.embed_timing(timing)[:, None]
        hidden = None if visible is None else functional.pad(~visible, (0, len(self.queries)))
        for layer in self.layers:
            tokens = layer(tokens, src_key_padding_mask=hidden)
        answers: Tensor = self.norm(tokens[:, len(self.positions) :])
        return answers


class ContinuingTranslator(Translator):
    """A G for long futures, which often begin with more of the same. It is not in the paper.

    Each query starts from the last given frame, and a gate mixes that frame into the output.
    """

    def __init__(self, shape: Shape, settings: Settings, num_in: int, num_out: int) -> None:
        super().__init__(shape, settings, num_in, num_out)
        self.gate = nn.Linear(width_of(shape, settings), 1)

    def forward(self, frames: Tensor, timing: Tensor, visible: Tensor | None = None) -> Tensor:
        given = self.embed(self.dropout(frames))
        answers = self.attend(given, self.queries + given[:, -1:], timing, visible)
        return torch.lerp(self.project(answers), frames[:, -1:], self.gate(answers).sigmoid())


class Recogniser(nn.Module):
    """V: a two-layer perceptron that labels each of `num_labels` equal runs of frames."""

    def __init__(self, shape: Shape, settings: Settings, num_labels: int) -> None:
        super().__init__()
        width = width_of(shape, settings)
        self.num_labels = num_labels
        self.hidden = nn.Sequential(
            nn.Linear(shape.feature_dim, width), nn.GELU(), SharedDropout(settings.dropout)
        )
        self.classifier = nn.Linear(width, shape.num_classes)

    def represent(self, frames: Tensor, visible: Tensor | None = None) -> Tensor:
        runs = frames.unflatten(1, (self.num_labels, -1))
        if visible is None:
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

    def __init__(self, shape: Shape, settings: Settings) -> None:
        super().__init__()
        num_inputs = shape.num_observed_labels * shape.num_classes
        width = settings.width or num_inputs
        self.hidden = nn.Linear(num_inputs, width, bias=False)
        # The inputs are nearly one-hot, so each column is an embedding and is scaled like one.
        nn.init.normal_(self.hidden.weight, std=shape.num_observed_labels**-0.5)
        self.biases = nn.Parameter(torch.zeros(shape.num_future_labels, width))
        self.activation = nn.Sequential(nn.GELU(), SharedDropout(settings.dropout))
        self.classifier = nn.Linear(width, shape.num_classes)

    def represent(self, observed_logits: Tensor) -> Tensor:
        shared = self.hidden(observed_logits.softmax(dim=-1).flatten(1))
        hidden: Tensor = self.activation(shared[:, None] + self.biases)
        return hidden

    def forward(self, observed_logits: Tensor) -> Tensor:
        """[B, Q, C] to [B, P, C]."""
        logits: Tensor = self.classifier(self.represent(observed_logits))
        return logits


def _attention_layer(width: int) -> nn.Module:
    return nn.TransformerEncoderLayer(
        width, NUM_HEADS, width // 2, dropout=0, batch_first=True, norm_first=True
    )


def _sinusoids(length: int, width: int) -> Tensor:
    angles = torch.arange(length)[:, None] * torch.logspace(0, -2, width // 2)
    return torch.cat([angles.sin(), angles.cos()], dim=1)
