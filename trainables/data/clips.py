"""The prepared files of the recognition tasks, which readers write and tasks read.

`samples.arrow` has a row for each clip or segment: its `id`, its `label` or -1, its `num_frames`,
and in `split<k>` its subset. That is `held-out` for training samples that a search validates on.
"""

import json
from pathlib import Path

SAMPLES_FILE = "samples.arrow"
CLASSES_FILE = "classes.arrow"
CHECKPOINT_FILE = "checkpoint.safetensors"
BACKBONE_CONFIG, BACKBONE_WEIGHTS = "config.json", "model.safetensors"

HELD_OUT = "held-out"
UNLABELLED = NO_MIRROR = -1

CACHED_GRIDS = (4, 2)
"""The cells, each way, to which a frozen backbone's res4 and res5 are averaged."""


def stage_channels(folder: Path) -> tuple[int, int]:
    """Those of the backbone's res4 and res5."""
    *_, low, high = json.loads((folder / BACKBONE_CONFIG).read_bytes())["hidden_sizes"]
    return low, high
