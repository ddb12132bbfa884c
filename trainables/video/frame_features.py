"""A video's features: a frozen backbone's pooled output for the middle of each sampled frame."""

from collections.abc import Iterator, Mapping, Sequence
from itertools import chain, filterfalse, islice
from pathlib import Path
from tempfile import TemporaryFile, gettempdir
from typing import Any

import numpy as np
import torch
from transformers import ResNetModel

from trainables.data.arrow import Floats, Integers
from trainables.data.npy import write_rows
from trainables.datasets.backbones import find_backbone, weights_digest
from trainables.errors import InputError
from trainables.settings.extraction import Extractor
from trainables.training.allocator import keep_freed_memory
from trainables.video.backbone import frozen_resnet, last_stages
from trainables.video.decoding import Pixels
from trainables.video.timeline import FEATURES_FILE, pictures
from trainables.video.views import normalised, short_side, square

FRAMES_PER_BATCH = 16
"""With fewer, torch picks its convolutions by the number of threads, and they round differently."""


class VideoFeatures:
    """[T, d] features, of which only the rows that are read go through the backbone.

    The video is decoded once, and its pictures wait in a temporary file.
    """

    def __init__(self, video: Path, resnet: ResNetModel, rate: float, size: int) -> None:
        counts = []
        try:
            with TemporaryFile() as file:
                for crop, count in _crops(video, rate, size):
                    file.write(crop.tobytes())
                    counts.append(count)
                self._crops = np.memmap(file, np.uint8, "r").reshape(-1, size, size, 3)
        except OSError as error:
            raise OSError(error.errno, error.strerror, gettempdir()) from error
        self._crop_of_row = np.repeat(np.arange(len(counts)), counts)
        self.shape = sum(counts), resnet.config.to_dict()["hidden_sizes"][-1]
        self._resnet, self._known = resnet, dict[int, Floats]()

    def __len__(self) -> int:
        return self.shape[0]

    def __getitem__(self, rows: Integers) -> Floats:
        crops = self._crop_of_row[rows].ravel().tolist()
        if new := sorted({*crops} - self._known.keys()):
            # A batch costs the same however full it is, so it takes what may be read next.
            later = filterfalse(self._known.__contains__, range(new[-1] + 1, len(self._crops)))
            new += islice(later, -len(new) % FRAMES_PER_BATCH)
            batches = _features(self._resnet, (self._crops[crop] for crop in new))
            self._known.update(zip(new, chain.from_iterable(batches), strict=True))
        return np.array([self._known[crop] for crop in crops]).reshape(*rows.shape, -1)


def features_of(
    video: Path, remembered: Mapping[str, Any], backbone: Path | None = None, device: str = "cpu"
) -> VideoFeatures:
    """The features of any video, made as for the model that `remembered` this extractor.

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
    return VideoFeatures(video, frozen_resnet(folder, device), extractor.rate, extractor.size)


def extract(
    sources: Sequence[Path], out: Path, device: str, *, backbone: str, rate: float, size: int
) -> None:
    """A part of a workshop. It writes one video's [T, d] array, a batch at a time."""
    keep_freed_memory()
    resnet = frozen_resnet(Path(backbone), device)
    rows = (crop for crop, count in _crops(sources[0], rate, size) for _ in range(count))
    write_rows(out / FEATURES_FILE, _features(resnet, rows))


def _crops(video: Path, rate: float, size: int) -> Iterator[tuple[Pixels, int]]:
    for picture, count in pictures(video, rate, short_side(size)):
        yield square(picture[None], size)[0].numpy(), count


def _features(resnet: ResNetModel, crops: Iterator[Pixels]) -> Iterator[Floats]:
    while batch := list(islice(crops, FRAMES_PER_BATCH)):
        full = np.stack(batch + batch[-1:] * (FRAMES_PER_BATCH - len(batch)))
        frames = normalised(torch.from_numpy(full)).to(resnet.device)
        maps = last_stages(resnet, frames[None])[-1][0, : len(batch)]
        yield maps.mean(dim=(2, 3)).cpu().numpy()
