"""The Temporal Pyramid Network of Yang et al., as released for Something-Something v2.

Maps are [n, channels, T, height, width]. The low level is a ResNet's res4, and the high one res5.
"""

import torch
from torch import Tensor, nn

from trainables.data.clips import CACHED_GRIDS, stage_channels
from trainables.models.layers import SharedDropout
from trainables.models.recognition import Trunk, new_classifier
from trainables.settings import ClipSettings
from trainables.settings.recognition import NUM_NECK_GROUPS
from trainables.tensors import RecognitionShape


class TemporalPyramid(Trunk):
    """The neck and the auxiliary head. Alone, it reads the cached maps of a frozen backbone."""

    def __init__(self, shape: RecognitionShape, settings: ClipSettings) -> None:
        super().__init__()
        self.channels = low, high = stage_channels(shape.data_folder)
        level = settings.width or high // 2
        self.width = 2 * level
        self.spatial = _halving(low, self.width)
        self.temporal_low = _over_time(self.width, level, NUM_NECK_GROUPS)
        self.temporal_high = _over_time(high, level, NUM_NECK_GROUPS)
        self.bottom_up = _over_time(level, level, groups=1)
        self.top_down_fusion, self.bottom_up_fusion = _Fusion(level), _Fusion(level)
        self.pyramid_fusion = _pointwise(2 * self.width, self.width)
        self.auxiliary = _halving(low, self.width)
        self.auxiliary_dropout = SharedDropout(settings.dropout)
        self.auxiliary_actions = new_classifier(self.width, shape.num_classes)
        for module in self.modules():
            if isinstance(module, nn.Conv3d):
                nn.init.xavier_uniform_(module.weight)

    def forward(self, frames: Tensor, *, auxiliary: bool) -> tuple[Tensor, Tensor | None]:
        res4, res5 = (maps.transpose(1, 2) for maps in self.stages(frames))
        low = self.temporal_low(self.spatial(res4)).amax(dim=2, keepdim=True)
        high = self.temporal_high(res5).amax(dim=2, keepdim=True)
        low = low + high
        top_down = self.top_down_fusion(low, high)
        # The released weights were trained as a cascade, in which this reads the changed `low`.
        bottom_up = self.bottom_up_fusion(low, high + self.bottom_up(low))
        features = _pooled(self.pyramid_fusion(torch.cat([top_down, bottom_up], dim=1)))
        if not auxiliary:
            return features, None
        early = self.auxiliary_dropout(_pooled(self.auxiliary(res4)))
        return features, self.auxiliary_actions(early)

    def stages(self, frames: Tensor) -> list[Tensor]:
        """res4 and res5 of each frame, as [n, T, channels, height, width]."""
        shapes = [(c, grid, grid) for c, grid in zip(self.channels, CACHED_GRIDS, strict=True)]
        parts = frames.split([channels * grid**2 for channels, grid, _ in shapes], dim=2)
        return [part.unflatten(2, shape) for part, shape in zip(parts, shapes, strict=True)]


class _Fusion(nn.Module):
    def __init__(self, level: int) -> None:
        super().__init__()
        self.low = _pointwise(level, level, NUM_NECK_GROUPS)
        self.high = _pointwise(level, level, NUM_NECK_GROUPS)
        self.both = _pointwise(2 * level, 2 * level)

    def forward(self, low: Tensor, high: Tensor) -> Tensor:
        fused: Tensor = self.both(torch.cat([self.low(low), self.high(high)], dim=1))
        return fused


def _halving(num_in: int, num_out: int) -> nn.Module:
    return _normalised(nn.Conv3d(num_in, num_out, (1, 3, 3), (1, 2, 2), (0, 1, 1), bias=False))


def _pointwise(num_in: int, num_out: int, groups: int = 1) -> nn.Module:
    return _normalised(nn.Conv3d(num_in, num_out, 1, groups=groups, bias=False))


def _over_time(num_in: int, num_out: int, groups: int) -> nn.Module:
    return nn.Conv3d(num_in, num_out, (3, 1, 1), padding=(1, 0, 0), groups=groups, bias=False)


def _normalised(convolution: nn.Conv3d) -> nn.Module:
    return nn.Sequential(convolution, nn.BatchNorm3d(convolution.out_channels), nn.ReLU())


def _pooled(maps: Tensor) -> Tensor:
    return maps.mean(dim=(2, 3, 4))
