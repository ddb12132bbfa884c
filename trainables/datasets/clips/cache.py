"""Planning which views of each clip a frozen backbone sees, and joining its output in one file."""

from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from trainables.data.arrow import Floats, Integers, MappedArray, write_array
from trainables.data.clips import HELD_OUT, NO_MIRROR
from trainables.data.prepared import FRAMES_FILE
from trainables.data.workshop import Part, Workshop, in_buckets
from trainables.datasets.backbones import weights_digest
from trainables.errors import InputError
from trainables.files import digest
from trainables.settings import ClipSettings

CLIPS_PER_PART = 8
CACHED_SETTINGS = (
    "frames",
    "sampling",
    "size",
    "cached_views",
    "min_crop",
    "colour_jitter",
    "mirror",
    "test_views",
)


def extractor_of(settings: ClipSettings, backbone: Path | None) -> dict[str, Any]:
    if not backbone:
        raise InputError(
            f"The backbone {settings.backbone} has learnt nothing, so it cannot be frozen. "
            "Set freeze_backbone=false, or choose a pretrained one."
        )
    return {
        "backbone": settings.backbone,
        "weights": weights_digest(backbone),
        "settings": settings.model_dump(include=set(CACHED_SETTINGS)),
    }


def cache_views(
    folder: Path,
    samples: Mapping[str, NDArray[Any]],
    mirrors: Integers,
    backbone: Path,
    extractor: Mapping[str, Any],
    out: Path,
    workshop: Workshop,
) -> Integers:
    """Write the rows that `CachedClips` reads, and return each clip's first."""
    settings = ClipSettings.model_validate(extractor["settings"])

    def looks_at(clip: int) -> list[tuple[int, bool, int]]:
        """Each is a seed, whether it is mirrored, and a number of views."""
        fixed = (0, False, 1)
        if samples["split1"][clip] not in ("train", HELD_OUT):
            return [fixed, (0, False, settings.test_views)] if settings.test_views > 1 else [fixed]
        mirrored = settings.mirror and bool(mirrors[samples["label"][clip]] != NO_MIRROR)
        seed = int(digest(samples["id"][clip]), 16)
        others = range(1, settings.cached_views)
        return [fixed, *((seed + n, mirrored and n % 2 == 1, 1) for n in others)]

    def part(clips: list[int]) -> Part:
        arguments = {
            "backbone": str(backbone),
            "extractor": extractor,
            "lengths": samples["num_frames"][clips].tolist(),
            "looks": list(map(looks_at, clips)),
        }
        paths = [folder / path for path in samples["path"][clips]]
        return Part("trainables.video.cached_maps:cache_maps", paths, arguments, wants_gpu=True)

    def rows(made: list[Path]) -> Iterator[Floats]:
        for array in (MappedArray(own / FRAMES_FILE) for own in made):
            yield array[np.arange(len(array))]

    buckets = in_buckets(samples["id"].tolist(), CLIPS_PER_PART)
    made = workshop.make("Running the backbone", list(map(part, buckets)))
    write_array(out / FRAMES_FILE, rows(made))
    order = np.concatenate(buckets)
    counts = np.array([sum(count for *_, count in looks_at(clip)) for clip in order])
    return np.asarray((np.cumsum(counts) - counts)[np.argsort(order)])
