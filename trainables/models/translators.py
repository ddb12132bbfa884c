"""G, which turns one run of frames into another: the paper's transformer, or a perceptron."""

import math
from abc import ABC, abstractmethod

import torch
from torch import Tensor, nn
from torch.nn import functional

from trainables.models.layers import SharedDropout, width_of
from trainables.settings import NUM_HEADS, AnticipationSettings
from trainables.tensors import Shape

NUM_LAYERS = 2
NUM_TIME_WAVES = 8


class Translator(nn.Module, ABC):
    @abstractmethod
    def forward(self, frames: Tensor, timing: Tensor, visible: Tensor | None = None) -> Tensor:
        """[B, num_in, d] to [B, num_out, d]. Frames that are not `visible` have no effect."""


def build_translator(
    shape: Shape,
    settings: AnticipationSettings,
    num_in: int,
    num_out: int,
    *,
    backwards: bool = False,
) -> Translator:
    """A G that generates the frames after its input, or those before it."""
    if settings.translator == "gated":
        return GatedPerceptron(shape, settings, num_in, num_out, backwards)
    return Transformer(shape, settings, num_in, num_out)


class Transformer(Translator):
    """Self-attention over the given frames and one learned query for each frame to generate."""

    def __init__(
        self, shape: Shape, settings: AnticipationSettings, num_in: int, num_out: int
    ) -> None:
        super().__init__()
        width = width_of(shape, settings)
        self.dropout = SharedDropout(settings.dropout)
        self.embed = (
            nn.Identity() if width == shape.feature_dim else nn.Linear(shape.feature_dim, width)
        )
        self.embed_timing = nn.Linear(shape.timing_dim, width, bias=False)
        self.positions = nn.Parameter(_sinusoids(num_in + num_out, width)[:num_in].clone())
        self.queries = nn.Parameter(_sinusoids(num_in + num_out, width)[num_in:].clone())
        self.layers = nn.ModuleList(AttentionLayer(width) for _ in range(NUM_LAYERS))
        self.norm = nn.LayerNorm(width)
        self.project = nn.Linear(width, shape.feature_dim)

    def forward(self, frames: Tensor, timing: Tensor, visible: Tensor | None = None) -> Tensor:
        given = self.embed(self.dropout(frames)) + self.positions
        tokens = torch.cat([given, self.queries.expand(len(given), -1, -1)], dim=1)
        tokens = tokens + self.embed_timing(timing)[:, None]
        hidden = None if visible is None else functional.pad(~visible, (0, len(self.queries)))
        *earlier, last = self.layers
        for layer in earlier:
            tokens = layer(tokens, hidden)
        generated: Tensor = self.project(self.norm(last(tokens, hidden, len(self.positions))))
        return generated


class AttentionLayer(nn.Module):
    """A pre-norm transformer layer that can skip the outputs which nobody reads."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.self_attn = nn.MultiheadAttention(width, NUM_HEADS, batch_first=True)
        self.linear1, self.linear2 = nn.Linear(width, width // 2), nn.Linear(width // 2, width)
        self.norm1, self.norm2 = nn.LayerNorm(width), nn.LayerNorm(width)

    def forward(self, tokens: Tensor, hidden: Tensor | None, first: int = 0) -> Tensor:
        """The tokens from `first` on, which attend to all that are not `hidden`."""
        normed = self.norm1(tokens)
        heard, _ = self.self_attn(normed[:, first:], normed, normed, hidden, need_weights=False)
        tokens = tokens[:, first:] + heard
        output: Tensor = tokens + self.linear2(self.linear1(self.norm2(tokens)).relu())
        return output


class GatedPerceptron(Translator):
    """A G for long futures and few videos. It is not in the paper.

    It reads what decides such a future: the nearest given frame, how long frames have resembled
    that one, and what has happened so far. For each frame to generate, a gate chooses between
    more of the same and something new.
    """

    waves: Tensor

    def __init__(
        self,
        shape: Shape,
        settings: AnticipationSettings,
        num_in: int,
        num_out: int,
        backwards: bool,
    ) -> None:
        super().__init__()
        width, self.backwards = width_of(shape, settings), backwards
        self.dropout = SharedDropout(settings.dropout)
        self.summarise = nn.Sequential(
            nn.Linear(3 * shape.feature_dim + num_in + shape.timing_dim, width),
            nn.GELU(),
            SharedDropout(settings.dropout),
            nn.Linear(width, width),
        )
        # Neighbouring frames get similar queries, and so learn from each other's samples.
        angles = torch.linspace(0, math.pi, num_out)[:, None] * torch.arange(NUM_TIME_WAVES)
        self.register_buffer("waves", angles.cos(), persistent=False)
        self.query = nn.Linear(NUM_TIME_WAVES, 2 * width)
        self.project = nn.Linear(width, shape.feature_dim)
        self.gates = nn.Linear(width, 2)

    def forward(self, frames: Tensor, timing: Tensor, visible: Tensor | None = None) -> Tensor:
        if visible is None:
            visible = torch.ones_like(frames[..., 0], dtype=torch.bool)
        if self.backwards:
            frames, visible = frames.flip(1), visible.flip(1)
        last = visible.cumsum(dim=1).argmax(dim=1)
        nearest = frames.take_along_dim(last[:, None, None], dim=1)  # [B, 1, d]
        frames = frames.where(visible[..., None], nearest)
        peak = frames.amax(dim=1, keepdim=True)
        so_far = self.dropout(torch.cat([frames.mean(dim=1), peak[:, 0]], dim=1))
        resemblance = functional.cosine_similarity(frames, nearest, dim=2)
        summary = self.summarise(torch.cat([nearest[:, 0], so_far, resemblance, timing], dim=1))

        scale, shift = self.query(self.waves).chunk(2, dim=1)
        answers = functional.gelu(torch.addcmul(shift, summary[:, None], 1 + scale))
        continues, recurs = self.gates(answers).chunk(2, dim=2)
        weight = continues.sigmoid().to(nearest.dtype)  # Autocast does not do this for lerp.
        return torch.lerp(self.project(answers) + recurs * peak, nearest, weight)


def _sinusoids(length: int, width: int) -> Tensor:
    angles = torch.arange(length)[:, None] * torch.logspace(0, -2, width // 2)
    return torch.cat([angles.sin(), angles.cos()], dim=1)
