"""Synthetic VP9 clips of coloured blocks, under ten of Something-Something's class names.

The classes come in pairs, of which one is the other played backwards. So single frames, or
shuffled ones, tell at most which pair a clip belongs to.
"""

from collections.abc import Callable, Iterator, Mapping
from pathlib import Path

import av
import numpy as np

from trainables.video.decoding import Pixels

CLASSES = (
    "Pushing something from left to right",
    "Pushing something from right to left",
    "Moving something down",
    "Moving something up",
    "Moving something towards the camera",
    "Moving something away from the camera",
    "Covering something with something",
    "Uncovering something",
    "Moving something and something away from each other",
    "Moving something and something closer to each other",
)
CLIPS_PER_CLASS = {"train": 30, "validation": 8, "test": 8}

_Block = tuple[float, float, float]  # The middle's x and y, and half the side, in frame heights.


def write_clips(
    path_of: Callable[[int, str, str], Path],
    counts: Mapping[str, int] = CLIPS_PER_CLASS,
    height: int = 48,
) -> Iterator[tuple[int, str, str]]:
    """Write each clip where `path_of` says, and yield its number, subset and class."""
    rng = np.random.default_rng(0)
    wanted = [(s, label) for s, n in counts.items() for label in list(range(len(CLASSES))) * n]
    for number, (subset, label) in enumerate(wanted, start=1):
        frames = _film(label // 2, height, rng)
        write_video(path_of(number, subset, CLASSES[label]), frames[:: -1 if label % 2 else 1])
        yield number, subset, CLASSES[label]


def write_video(path: Path, frames: Pixels, rate: int = 12, codec: str = "libvpx-vp9") -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    quick = {"deadline": "realtime", "cpu-used": "8"} if codec == "libvpx-vp9" else {}
    # Without the flag a file gets random ids, and the same demo would have another fingerprint.
    with av.open(str(path), "w", container_options={"fflags": "+bitexact"}) as container:
        stream = container.add_stream(codec, rate, quick)
        assert isinstance(stream, av.VideoStream)
        encoder = stream.codec_context
        encoder.height, encoder.width, encoder.thread_count = *frames.shape[1:3], 1
        for frame in frames:
            container.mux(stream.encode(av.VideoFrame.from_ndarray(frame.copy(), "rgb24")))
        container.mux(stream.encode())


def _film(pair: int, height: int, rng: np.random.Generator) -> Pixels:
    width, length = 2 * round(height * rng.uniform(0.55, 0.75)), rng.integers(16, 25)
    table = rng.uniform(20, 90, 3) + rng.normal(0, 6, (height, width, 1))
    frames = np.repeat(table[None], length, axis=0).clip(0, 255).astype(np.uint8)
    colours, jitter = [rng.uniform(190, 255, 3), rng.uniform(100, 170, 3)], rng.uniform(-1, 1, 3)
    for frame, time in zip(frames, np.linspace(-1, 1, length), strict=True):
        for (x, y, half), colour in zip(_blocks(pair, time), colours, strict=False):
            middle = np.array([height, width]) / 2 + height * ([y, x] + 0.06 * jitter[:2])
            reach = height * half * (1 + 0.2 * jitter[2])
            (top, left), (bottom, right) = (
                np.round([middle - reach, middle + reach]).clip(0).astype(int)
            )
            frame[top:bottom, left:right] = colour
    return frames


def _blocks(pair: int, time: float) -> list[_Block]:
    """`time` runs from -1 to 1."""
    apart = 0.2 + 0.1 * time
    return [
        [(0.3 * time, 0.0, 0.12)],
        [(0.0, 0.3 * time, 0.12)],
        [(0.0, 0.0, 0.19 + 0.12 * time)],
        [(0.0, 0.0, 0.1), (0.0, 0.2 * (time - 1), 0.18)],
        [(-apart, 0.0, 0.09), (apart, 0.0, 0.09)],
    ][pair]
