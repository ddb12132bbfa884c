"""A video's features: a frozen backbone's pooled output for the middle of each sampled frame."""

from collections.abc import Iterator, Mapping, Sequence
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np
import torch

from trainables.data.arrow import Floats
from trainables.data.npy import write_rows
from trainables.datasets.backbones import find_backbone, weights_digest
from trainables.errors import InputError
from trainables.settings.extraction import Extractor
from trainables.video.backbone import frozen_resnet, last_stages
from trainables.video.timeline import FEATURES_FILE, pictures
from trainables.video.views import normalised, short_side, square

FRAMES_PER_BATCH = 8


def features_of(
    video: Path, remembered: Mapping[str, Any], backbone: Path | None = None, device: str = "cpu"
) -> Floats:
    """[T, d] features of any video, made as for the model that `remembered` this extractor.

    `backbone` is a copy of the extractor's files. Without it they are looked for by name.
    """
    if remembered.keys() != Extractor.model_fields.keys():
        raise InputError(
            "This model's features were not made by `prepare --videos`, so it cannot read a "
            "video. Give it features like those that it was trained on."
        )
    extractor = Extractor.model_validate(remembered)
    folder = find_backbone(str(backbone or extractor.backbone))
    if weights_digest(folder) != extractor.weights:
        raise InputError(
            f"{folder} is not the {extractor.backbone} that made this model's features. "
            "Give the backbone/ of the model's data folder."
        )
    return np.concatenate(list(_batches(video, folder, extractor.rate, extractor.size, device)))


def extract(
    sources: Sequence[Path], out: Path, device: str, *, backbone: str, rate: float, size: int
) -> None:
    """A part of a workshop. It writes one video's [T, d] array, a batch at a time."""
    write_rows(out / FEATURES_FILE, _batches(sources[0], Path(backbone), rate, size, device))


def _batches(video: Path, backbone: Path, rate: float, size: int, device: str) -> Iterator[Floats]:
    resnet = frozen_resnet(backbone, device)
    crops = (square(picture[None], size) for picture in pictures(video, rate, short_side(size)))
    while batch := list(islice(crops, FRAMES_PER_BATCH)):
        frames = normalised(torch.cat(batch)).to(device)
        yield last_stages(resnet, frames[None])[-1][0].mean(dim=(2, 3)).cpu().numpy()
