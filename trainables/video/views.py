"""The views of a clip: a random one for training, the centre one, or TPN's six for testing."""

import math
from pathlib import Path

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from trainables.settings import ClipSettings
from trainables.video.decoding import Pixels, read_frames
from trainables.video.sampling import centres, random_frames

SHORT_SIDE_SHARE = 256 / 224
BACKBONE_STRIDE = 32

_MEAN, _DEVIATION = np.array([123.675, 116.28, 103.53]), np.array([58.395, 57.12, 57.375])
_LUMA = np.array([0.299, 0.587, 0.114])
_PRINCIPAL_COLOURS = np.array([55.46, 4.794, 1.148]) * [
    [-0.5675, 0.7192, 0.4009],
    [-0.5808, -0.0045, -0.8140],
    [-0.5836, -0.6948, 0.4203],
]  # ImageNet's, in columns, each scaled by its eigenvalue.


def short_side(size: int) -> int:
    return round(size * SHORT_SIDE_SHARE)


def look(
    path: Path, length: int, settings: ClipSettings, seed: int, mirrored: bool, count: int
) -> Tensor:
    """[count, T, 3, size, size] normalised views. The seed 0 gives fixed ones."""
    side = short_side(settings.size)
    if count > 1:
        numbers = centres(length, 2 * settings.frames, settings)
        frames = read_frames(path, numbers.tolist(), side)
        # A part of a cell would give the maps a border that the network has never seen.
        size = max(settings.size, side - side % BACKBONE_STRIDE)
        crops = [square(frames[clip::2], size, place) for clip in (0, 1) for place in (0, 0.5, 1)]
        return torch.stack([normalised(crop) for crop in crops])
    if not seed:
        frames = read_frames(path, centres(length, settings.frames, settings).tolist(), side)
        return normalised(square(frames, settings.size))[None]
    rng = np.random.default_rng(seed)
    frames = read_frames(path, random_frames(length, settings, rng).tolist(), side)
    crop = _recoloured(_random_crop(frames, settings, rng), settings.colour_jitter, rng)
    return normalised(crop.flip(2) if mirrored else crop)[None]


def square(frames: Pixels, size: int, place: float = 0.5) -> Tensor:
    """[T, size, size, 3], from `place` along the long side, where 0 is its start and 1 its end."""
    spare = np.array(frames.shape[1:3]) - size
    top, left = np.where(spare == spare.max(), place * spare, spare / 2).astype(int)
    return torch.from_numpy(frames[:, top : top + size, left : left + size].copy())


def normalised(frames: Tensor) -> Tensor:
    """[T, height, width, 3] values up to 255, to [T, 3, height, width] as in ImageNet training."""
    scale, shift = torch.tensor(np.array([1 / _DEVIATION, -_MEAN / _DEVIATION])).float()
    return torch.addcmul(shift, frames.float(), scale).permute(0, 3, 1, 2)


def _random_crop(frames: Pixels, settings: ClipSettings, rng: np.random.Generator) -> Tensor:
    """From `min_crop` of the area to all of it, with sides from 3:4 to 4:3."""
    whole = np.array(frames.shape[1:3])
    area = whole.prod() * rng.uniform(settings.min_crop, 1)
    stretch = math.exp(rng.uniform(-1, 1) * math.log(4 / 3) / 2)
    sides = math.sqrt(area) * np.array([stretch, 1 / stretch])
    height, width = sides = (sides * min(1, *(whole / sides))).astype(int).clip(min=1)
    top, left = rng.integers(whole - sides + 1)
    crop = torch.from_numpy(frames[:, top : top + height, left : left + width].copy())
    size = settings.size, settings.size
    resized = functional.interpolate(crop.permute(0, 3, 1, 2), size, mode="bilinear")
    return resized.permute(0, 2, 3, 1)


def _recoloured(frames: Tensor, strength: float, rng: np.random.Generator) -> Tensor:
    """Brightness, contrast, saturation, hue and lighting change as one affine map of all frames."""
    brightness, contrast, saturation, hue = strength * rng.uniform(-1, 1, 4) * (32, 0.4, 0.4, 18)
    saturate = np.eye(3) + saturation * (np.eye(3) - _LUMA)
    angle, quarter_turn = math.radians(hue), np.cross(np.eye(3), np.full(3, 3**-0.5))
    turn = math.cos(angle) * (np.eye(3) - 1 / 3) + math.sin(angle) * quarter_turn + 1 / 3
    matrix = torch.tensor((1 + contrast) * turn @ saturate).float()
    lighting = _PRINCIPAL_COLOURS @ rng.normal(0, 0.1 * strength, 3)
    offset = torch.tensor(brightness + lighting).float()
    return functional.linear(frames.float(), matrix, offset).clamp_(0, 255)
