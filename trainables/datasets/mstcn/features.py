"""The `.npy` features of an MS-TCN folder, aligned with the frame labels."""

from collections import Counter
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from trainables.data import limits
from trainables.data.arrow import Floats
from trainables.errors import InputError

MAX_LENGTH_MISMATCH = 10

_BLOCK_VALUES = 2**22


def read_features(num_frames: Mapping[Path, int]) -> Iterator[Floats]:
    """[frames, features] blocks of each file, with as many frames as its video has labels."""
    shapes = {path: open_features(path).shape for path in num_frames}
    time_axes = _time_axes(shapes, num_frames)
    dims = {path: shapes[path][1 - axis] for path, axis in time_axes.items()}
    [(usual_dim, _)] = Counter(dims.values()).most_common(1)
    for path, dim in dims.items():
        limits.FEATURES.check(path, dim)
        if dim != usual_dim:
            raise InputError(
                f"{path} has {dim} features a frame, and other videos have {usual_dim}. "
                "Extract all videos with one network."
            )
    for path, length in num_frames.items():
        yield from read_frames(path, time_axes[path], length)


def read_frames(path: Path, time_axis: int, length: int) -> Iterator[Floats]:
    """[length, features] in blocks. If the file is shorter, its last frame is repeated."""
    num_stored, width = np.moveaxis(open_features(path), time_axis, 0).shape
    for first in range(0, num_stored, size := max(1, _BLOCK_VALUES // width)):
        # Mapped anew for each block, as the pages that were read stay in the process's memory.
        stored = np.moveaxis(open_features(path), time_axis, 0)
        with np.errstate(over="ignore"):
            block = stored[first : first + size].astype(np.float32, order="C")
        if not (finite := np.isfinite(block).all(axis=1)).all():
            raise InputError(
                f"{path} has NaN or infinity in frame {first + finite.argmin()}. Extract it again."
            )
        end = length if first + len(block) == num_stored else min(length, first + len(block))
        if end > first:
            yield block[np.minimum(np.arange(end - first), len(block) - 1)]


def _time_axes(
    shapes: Mapping[Path, tuple[int, ...]], num_frames: Mapping[Path, int]
) -> dict[Path, int]:
    """Time is the axis as long as the labels. If both are, the other files settle it."""
    fitting = {}
    for path, length in num_frames.items():
        shape = shapes[path]
        fitting[path] = [a for a in (1, 0) if abs(shape[a] - length) <= MAX_LENGTH_MISMATCH]
        if not fitting[path]:
            raise InputError(
                f"{path} has the shape {shape}, but its video has {length} labels. The lengths may "
                f"differ by {MAX_LENGTH_MISMATCH} frames. Give both the same frame rate."
            )
    votes = Counter(axes[0] for axes in fitting.values() if len(axes) == 1)
    return {path: max(axes, key=votes.__getitem__) for path, axes in fitting.items()}


def open_features(path: Path) -> NDArray[Any]:
    try:
        array: NDArray[Any] = np.lib.format.open_memmap(path, mode="r")
    except Exception as error:  # The header is Python's syntax, so damage raises many types.
        raise InputError(
            f"Cannot read {path}: {error}. Download or extract it again, as plain numbers saved "
            "with numpy.save. Pickles are never opened."
        ) from None
    if array.ndim != 2 or not array.size or array.dtype.kind not in "fiub":
        raise InputError(
            f"{path} holds {array.dtype} in the shape {array.shape}. "
            "Save a table of numbers, with one vector for each frame."
        )
    return array
