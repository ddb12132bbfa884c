"""Reading video files with PyAV. Frames come upright, with square pixels, as RGB."""

from collections.abc import Generator, Sequence
from contextlib import closing
from itertools import islice
from pathlib import Path

import av
import numpy as np
from av.container import InputContainer
from av.video.reformatter import VideoReformatter
from numpy.typing import NDArray

from trainables.data import limits
from trainables.errors import InputError

Pixels = NDArray[np.uint8]

MAX_SHORTFALL_S = 0.3
MAX_SHORTFALL_SHARE = 0.02
LONG_THREADS = 4  # Each holds frames, and many videos may be open at once.


def decoded(
    path: Path, *, is_long: bool = False
) -> Generator[tuple[av.VideoFrame, float], None, None]:
    """Each frame, with the width of its pixels over their height. It stops when the reader does.

    A file that ends before its header says so is an error, though FFmpeg would only stop.
    A long video gets several threads, whereas clips are decoded side by side.
    """
    try:
        # The list of protocols keeps a playlist in disguise from fetching anything.
        with av.open(str(path.absolute()), options={"protocol_whitelist": "file"}) as container:
            if not container.streams.video:
                raise InputError(f"{path} has no video stream.")
            stream = container.streams.video[0]
            if not (decoder := stream.codec_context):
                raise InputError(f"{path} cannot be decoded: its codec is unknown.")
            decoder.thread_type, decoder.thread_count = "AUTO", LONG_THREADS if is_long else 1
            pixel_shape, end_s = float(stream.sample_aspect_ratio or 1), 0.0
            _check_size(path, decoder.width, decoder.height, pixel_shape)
            for packet in container.demux():
                if packet.pts is not None and packet.time_base:
                    last_tick = packet.pts + (packet.duration or 0)
                    end_s = max(end_s, float(last_tick * packet.time_base))
                if packet.stream is stream:
                    # A decoder with several threads would not report this in the last frames.
                    if packet.is_corrupt and "mp4" in container.format.name:
                        raise InputError(f"{path} is cut short: it ends inside a frame.")
                    yield from ((frame, pixel_shape) for frame in stream.decode(packet))
            _check_whole(path, container, end_s)
    except av.FFmpegError as error:
        raise InputError(f"{path} cannot be decoded: {error.strerror}.") from None


class Painter:
    """Turns one video's frames into [height, width, 3] arrays, all of the first one's size."""

    def __init__(self, short_side: int) -> None:
        self._short_side, self._reformatter = short_side, VideoReformatter()
        self._size: tuple[int, int] | None = None

    def __call__(self, frame: av.VideoFrame, pixel_shape: float) -> Pixels:
        if not self._size:
            width, height = frame.width * pixel_shape, frame.height
            scale = self._short_side / min(width, height)
            self._size = round(width * scale), round(height * scale)
        scaled = self._reformatter.reformat(frame, *self._size, "rgb24", threads=1)
        return np.rot90(np.asarray(scaled.to_ndarray(), np.uint8), round(frame.rotation / 90))


def read_frames(path: Path, numbers: Sequence[int], short_side: int) -> Pixels:
    """[len(numbers), height, width, 3]. Only these frames are scaled, and none after them read."""
    paint, wanted = Painter(short_side), set(numbers)
    with closing(decoded(path)) as frames:
        needed = enumerate(islice(frames, max(numbers) + 1))
        pictures = {number: paint(*frame) for number, frame in needed if number in wanted}
    if len(pictures) < len(wanted):
        raise InputError(f"{path} has changed since the data was prepared. Run the command again.")
    return np.stack([pictures[number] for number in numbers])


def _check_size(path: Path, width: int, height: int, pixel_shape: float) -> None:
    """Frames are scaled by their short side, so a thin one would become huge."""
    limits.PIXELS.check(path, width * height)
    short, long = sorted([width * pixel_shape, height])
    limits.ELONGATION.check(path, long / short if short else 0)


def _check_whole(path: Path, container: InputContainer, end_s: float) -> None:
    stated_s = (container.duration or 0) / av.time_base
    if container.format.name == "avi":  # FFmpeg fits its duration to what is left of the file.
        stream = container.streams.video[0]
        stated_s = float(stream.frames * (stream.time_base or 0))
    if end_s and stated_s - end_s > max(MAX_SHORTFALL_S, MAX_SHORTFALL_SHARE * stated_s):
        raise InputError(f"{path} is cut short: it ends after {end_s:.1f} of {stated_s:.1f} s.")
