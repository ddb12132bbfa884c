"""Decoding clips once before training, to count their frames and to find the damaged ones."""

from collections.abc import Sequence
from itertools import islice
from pathlib import Path

import numpy as np

from trainables.data import limits
from trainables.data.arrow import write_table
from trainables.data.sealed import content_digest
from trainables.errors import InputError
from trainables.video.decoding import decoded

FINDINGS_FILE = "findings.arrow"


def inspect(sources: Sequence[Path], out: Path, device: str) -> None:
    """A part of a workshop. WebM headers can say 0 frames, so frames are counted by decoding."""
    findings = zip(*map(_findings, sources), strict=True)
    columns = zip(("num_frames", "content", "problem"), findings, strict=True)
    write_table(out / FINDINGS_FILE, {name: np.array(values) for name, values in columns})


def count_frames(path: Path) -> int:
    count = sum(1 for _ in islice(decoded(path), limits.CLIP_FRAMES.most + 1))
    limits.CLIP_FRAMES.check(path, count)
    if not count:
        raise InputError(f"{path} has no frames.")
    return count


def _findings(path: Path) -> tuple[int, str, str]:
    try:
        return count_frames(path), content_digest(path), ""
    except InputError as error:
        return 0, "", str(error)
