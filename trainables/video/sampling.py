"""Segment sampling, as in TSN, TSM and TPN: one frame from each equal part of a clip."""

import numpy as np

from trainables.data.arrow import Integers
from trainables.settings import RecognitionSettings


def centres(length: int, count: int, settings: RecognitionSettings) -> Integers:
    """The middle frame of each part."""
    if length <= count and settings.sampling == "tpn":
        return np.zeros(count, np.int64)
    part = length / count
    return (part / 2 + part * np.arange(count)).astype(np.int64)


def random_frames(length: int, settings: RecognitionSettings, rng: np.random.Generator) -> Integers:
    """Any frame of each part. TPN's parts are whole numbers long, and leave the rest unseen."""
    count = settings.frames
    if settings.sampling == "even":
        return ((np.arange(count) + rng.random(count)) * length / count).astype(np.int64)
    part = length // count
    return part * np.arange(count) + rng.integers(max(part, 1), size=count)
