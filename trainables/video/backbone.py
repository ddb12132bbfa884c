"""The image network: a ResNet of the transformers library, from a folder."""

from functools import cache
from pathlib import Path
from typing import Any

import torch
from torch import Tensor, nn
from transformers import ResNetConfig, ResNetModel
from transformers.utils import logging

from trainables.errors import InputError


def untrained_resnet(folder: Path) -> ResNetModel:
    return ResNetModel(ResNetConfig.from_pretrained(folder))


def pretrained_resnet(folder: Path) -> ResNetModel:
    logging.set_verbosity_error()  # It would report the ImageNet classifier, which is left out.
    logging.disable_progress_bar()
    loaded: Any = ResNetModel.from_pretrained(
        folder, use_safetensors=True, dtype=torch.float32, output_loading_info=True
    )
    if lacking := loaded[1]["missing_keys"]:
        raise InputError(f"The backbone's weights lack {min(lacking)}. Choose another backbone.")
    resnet: ResNetModel = loaded[0]
    return resnet


@cache
def frozen_resnet(folder: Path, device: str) -> ResNetModel:
    """Kept loaded, as a process makes many parts with it."""
    resnet = pretrained_resnet(folder)
    module: nn.Module = resnet  # The library's own `to` has no usable types.
    module.eval().requires_grad_(False).to(device)
    return resnet


def last_stages(resnet: ResNetModel, frames: Tensor) -> list[Tensor]:
    """[n, T, 3, height, width] frames to their res4 and res5, each [n, T, channels, ...]."""
    pictures = frames.flatten(0, 1).contiguous(memory_format=torch.channels_last)
    stages = resnet(pictures, output_hidden_states=True).hidden_states
    return [maps.unflatten(0, frames.shape[:2]) for maps in stages[-2:]]
