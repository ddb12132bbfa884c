"""TSM + TPN: a ResNet in which each block also sees the neighbouring frames, under the pyramid."""

from collections.abc import Callable
from functools import partial

import torch
from torch import Tensor, nn
from torch.nn import functional
from transformers.models.resnet.modeling_resnet import ResNetBasicLayer, ResNetBottleNeckLayer

from trainables.models.temporal_pyramid import TemporalPyramid
from trainables.settings import ClipSettings
from trainables.settings.recognition import TINY_BACKBONE
from trainables.tensors import Observation, RecognitionShape
from trainables.video.backbone import last_stages, pretrained_resnet, untrained_resnet

SHIFTED_PART = 8


class ShiftedPyramid(TemporalPyramid):
    def __init__(self, shape: RecognitionShape, settings: ClipSettings) -> None:
        super().__init__(shape, settings)
        self._folder = None if settings.backbone == TINY_BACKBONE else shape.data_folder
        self.backbone = untrained_resnet(shape.data_folder)
        for block in self.backbone.modules():
            if isinstance(block, ResNetBasicLayer | ResNetBottleNeckLayer):
                # TSM shifts for the first convolution alone. TPN shifts for projections too.
                projection = [] if isinstance(block.shortcut, nn.Identity) else [block.shortcut]
                for reader in (block.layer, *projection):
                    reader.register_forward_pre_hook(partial(_shift_input, settings.frames))

    def start(self, sample: Callable[[], Observation]) -> None:
        if self._folder:
            self.backbone.load_state_dict(pretrained_resnet(self._folder).state_dict())

    def stages(self, frames: Tensor) -> list[Tensor]:
        return last_stages(self.backbone, frames)


def shift(maps: Tensor) -> Tensor:
    """In [n, T, channels, ...], an eighth comes from the next frame and one from the previous."""
    part = maps.shape[2] // SHIFTED_PART
    ahead = functional.pad(maps[:, 1:, :part], (0, 0, 0, 0, 0, 0, 0, 1))
    behind = functional.pad(maps[:, :-1, part : 2 * part], (0, 0, 0, 0, 0, 0, 1, 0))
    return torch.cat([ahead, behind, maps[:, :, 2 * part :]], dim=2)


def _shift_input(num_frames: int, module: nn.Module, inputs: tuple[Tensor]) -> Tensor:
    return shift(inputs[0].unflatten(0, (-1, num_frames))).flatten(0, 1)
