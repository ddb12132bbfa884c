"""The image network: a ResNet of the transformers library, from a folder."""

from collections.abc import Mapping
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
        raise InputError(f"The weights in {folder} lack {min(lacking)}. Choose another backbone.")
    resnet: ResNetModel = loaded[0]
    return resnet


def check_weights(folder: Path) -> None:
    try:
        resnet = pretrained_resnet(folder)
    except (InputError, OSError):
        raise
    except Exception as error:  # The library has no one type for a configuration that is wrong.
        raise InputError(
            f"The weights in {folder} do not fit the configuration there: "
            f"{' '.join(str(error).split())[:300]} Download the backbone again."
        ) from None
    check_finite(resnet.state_dict(), folder)


def check_finite(weights: Mapping[str, Tensor], path: Path) -> None:
    for name, tensor in weights.items():
        if not tensor.isfinite().all():
            raise InputError(f"{path} has NaN or infinity in {name}. Give other weights.")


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
