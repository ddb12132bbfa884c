"""Running a frozen backbone once on each view of each clip."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import torch
from torch import Tensor
from torch.nn import functional
from transformers import ResNetModel

from trainables.data.arrow import write_array
from trainables.data.clips import CACHED_GRIDS
from trainables.data.prepared import FRAMES_FILE
from trainables.settings import ClipSettings
from trainables.video.backbone import frozen_resnet, last_stages
from trainables.video.views import look


def cache_maps(
    sources: Sequence[Path],
    out: Path,
    device: str,
    *,
    backbone: str,
    extractor: Mapping[str, Any],
    lengths: Sequence[int],
    looks: Sequence[Sequence[tuple[int, bool, int]]],
) -> None:
    """A part of a workshop. It writes a [T, d] row for each view of each clip's `looks`."""
    settings = ClipSettings.model_validate(extractor["settings"])
    resnet = frozen_resnet(Path(backbone), device)
    views = (
        view
        for path, length, own in zip(sources, lengths, looks, strict=True)
        for seed, mirrored, count in own
        for view in look(path, length, settings, seed, mirrored, count).split(1)
    )
    maps = (pooled_maps(resnet, view.to(device)) for view in views)
    write_array(out / FRAMES_FILE, (row.cpu().numpy() for row in maps))


def pooled_maps(resnet: ResNetModel, view: Tensor) -> Tensor:
    """[1, T, 3, size, size] to [1, T, d]."""
    pairs = zip(last_stages(resnet, view), CACHED_GRIDS, strict=True)
    grids = [functional.adaptive_avg_pool2d(maps[0], grid).flatten(1) for maps, grid in pairs]
    return torch.cat(grids, dim=1)[None]
