"""Which way round the features of timed labels are, judging by their shapes and by the labels."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from trainables.data import limits
from trainables.datasets.mstcn.features import MAX_LENGTH_MISMATCH, open_features
from trainables.datasets.timed.labels import MAX_OVERRUN_S, RATE_FILE, Sheet
from trainables.errors import InputError

MIN_LABELLED_SHARE = 0.5
"""Arrays are read transposed only if the labels then reach this far into them."""


@dataclass(frozen=True)
class Reading:
    """One way to read the arrays: the features a frame, and each video's time axis and frames."""

    width: int
    time_axes: dict[str, int]
    num_frames: dict[str, int]


def choose_reading(files: Mapping[str, Path], sheet: Sheet, rate: float) -> Reading:
    """(frames, features), unless the labels fit only with some or all arrays transposed."""
    shapes = {video: open_features(path).shape for video, path in files.items()}
    first = next(iter(shapes))
    overrun_s = max(MAX_OVERRUN_S, MAX_LENGTH_MISMATCH / rate)

    def fits(reading: Reading) -> bool:
        lengths = reading.num_frames.items()
        return not any(sheet[video].beyond(n / rate, overrun_s) for video, n in lengths)

    def is_filled(reading: Reading) -> bool:
        labelled_s = sum(max(span.end_s for span in video.spans) for video in sheet.values())
        return labelled_s * rate >= MIN_LABELLED_SHARE * sum(reading.num_frames.values())

    shared = [width for width in shapes[first] if all(width in s for s in shapes.values())]
    fitting = [reading for width in shared if fits(reading := _with_width(width, shapes))]
    usual = next((reading for reading in fitting if not any(reading.time_axes.values())), None)
    filled = [reading for reading in fitting if is_filled(reading)]
    if usual and filled and usual not in filled:
        raise InputError(
            f"{files[first]} has the shape {shapes[first]}, and its labels fit either way round. "
            "Save each array as (frames, features), without the frames after its last label."
        )
    if not (chosen := usual or next(iter(filled), None)):
        for video, shape in shapes.items():
            remedy = f"Check the times, {RATE_FILE}, and that {shape} is (frames, features)."
            if shape[1] != shapes[first][1]:
                raise InputError(
                    f"{files[video]} has the shape {shape}, and {files[first].name} has "
                    f"{shapes[first]}. Save each as (frames, features), all from one network."
                )
            sheet[video].check_length(shape[0] / rate, remedy, overrun_s)
    assert chosen
    limits.FEATURES.check(files[first], chosen.width)
    for video, count in chosen.num_frames.items():
        limits.VIDEO_FRAMES.check(files[video], count)
    return chosen


def _with_width(width: int, shapes: Mapping[str, tuple[int, ...]]) -> Reading:
    """A square array is read as most of the others are."""
    axes = {video: int(s[0] == width) for video, s in shapes.items() if s[0] != s[1]}
    usual = int(2 * sum(axes.values()) > len(axes))
    axes = {video: axes.get(video, usual) for video in shapes}
    return Reading(width, axes, {video: shapes[video][axis] for video, axis in axes.items()})
