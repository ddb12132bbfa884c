"""A trunk for frames that are already feature vectors. It is not in the paper."""

from collections.abc import Callable

import torch
from torch import Tensor, nn

from trainables.models.layers import SharedDropout, Standardiser
from trainables.models.recognition import Trunk
from trainables.settings import RecognitionSettings
from trainables.tensors import Observation, RecognitionShape


class FeatureTrunk(Trunk):
    """A convolution over time, so that order matters, and then the mean and the peak over time."""

    def __init__(self, shape: RecognitionShape, settings: RecognitionSettings) -> None:
        super().__init__()
        channels = settings.width or shape.feature_dim
        self.width = 2 * channels
        self.standardise = Standardiser(shape.feature_dim)
        self.embed = nn.Sequential(
            SharedDropout(settings.dropout, per_sample=True),
            nn.Linear(shape.feature_dim, channels),
            nn.GELU(),
        )
        self.temporal = nn.Sequential(nn.Conv1d(channels, channels, 3, padding=1), nn.GELU())

    def start(self, sample: Callable[[], Observation]) -> None:
        self.standardise.fit(sample().frames.flatten(0, 2))

    def forward(self, frames: Tensor, *, auxiliary: bool) -> tuple[Tensor, None]:
        embedded = self.embed(self.standardise(frames)).mT
        mixed = embedded + self.temporal(embedded)
        return torch.cat([mixed.mean(dim=2), mixed.amax(dim=2)], dim=1), None
