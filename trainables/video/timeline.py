"""What a video shows at each time. Times are a player's: seconds since the file's first stream."""

import math
from collections.abc import Iterator, Sequence
from contextlib import closing
from pathlib import Path

import av
import numpy as np
from pydantic import BaseModel

from trainables.data import limits
from trainables.errors import InputError
from trainables.video.decoding import Painter, Pixels, decoded

LENGTH_FILE, FEATURES_FILE = "length.json", "features.npy"
ROUNDING_S = 1e-6
MAX_REORDERING_S = 1.0


class Length(BaseModel):
    seconds: float = 0
    problem: str = ""


def num_times_before(time_s: float, rate: float) -> int:
    """How many of the times 0, 1 / rate, 2 / rate, ... come before this one."""
    return max(0, math.ceil((time_s - ROUNDING_S) * rate))


def pictures(path: Path, rate: float, short_side: int) -> Iterator[tuple[Pixels, int]]:
    """Each picture that shows at any of those times, and at how many.

    A time shows the latest frame that is not later, and before the first frame, black.
    """
    paint, count = Painter(short_side), 0
    shown: tuple[av.VideoFrame, float] | None = None
    for frame, begins_s, own_end_s in _timed(path):
        limits.VIDEO_FRAMES.check(path, num_times_before(own_end_s, rate))
        if (due := num_times_before(begins_s, rate)) > count:
            yield paint(*shown) if shown else np.zeros_like(paint(*frame)), due - count
            count = due
        shown, ends_s = frame, own_end_s
    assert shown
    if (due := num_times_before(ends_s, rate)) > count:
        yield paint(*shown), due - count


def measure(sources: Sequence[Path], out: Path, device: str) -> None:
    """A part of a workshop. It decodes one whole video, as only that finds damage."""
    try:
        for _, _, ends_s in _timed(sources[0]):
            length = Length(seconds=ends_s)
    except InputError as error:
        length = Length(problem=str(error))
    (out / LENGTH_FILE).write_text(length.model_dump_json(), encoding="utf-8")


def _timed(path: Path) -> Iterator[tuple[tuple[av.VideoFrame, float], float, float]]:
    """What `decoded` gives, with when it begins and ends. There is at least one frame."""
    zero_s, begins_s, ends_s = None, 0.0, 0.0
    with closing(decoded(path, is_long=True)) as frames:
        for frame, pixel_shape in frames:
            if zero_s is None:  # Only now is the file known to open.
                zero_s = _start_s(path)
            stated_s = ends_s if frame.time is None else frame.time - zero_s
            if stated_s < begins_s - MAX_REORDERING_S:
                raise InputError(f"{path} has timestamps that run backwards after {ends_s:.1f} s.")
            step_s = max(0, stated_s - begins_s)
            lasts_s = float(frame.duration * (frame.time_base or 0)) or step_s
            begins_s = max(begins_s, stated_s)
            ends_s = begins_s + lasts_s
            yield (frame, pixel_shape), begins_s, ends_s
    if not ends_s:
        raise InputError(f"{path} has no frames with times.")


def _start_s(path: Path) -> float:
    with av.open(str(path.absolute()), options={"protocol_whitelist": "file"}) as container:
        return (container.start_time or 0) / av.time_base
