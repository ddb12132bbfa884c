"""A cut is one look at a video. This module makes cuts, and says which rows their bins average."""

import numpy as np
from numpy.typing import NDArray

from trainables.data.arrow import Integers
from trainables.scores import moc
from trainables.tasks.base import Views
from trainables.tasks.dense.videos import EndToEnd, Videos

NUM_OBSERVED_BINS = 12
NUM_FUTURE_BINS = 20
FRAMES_PER_BIN = 5
MIDDLE = FRAMES_PER_BIN // 2
NUM_PACES = 12
MAX_DONOR_CANDIDATES = 8

Reals = NDArray[np.float64]

_CUT = np.dtype(
    [
        ("video", np.int64),
        ("num_frames", np.int64),
        ("share", float),
        ("num_observed", np.int64),
        ("horizon", np.int64),
        ("first_shown_row", np.int64),
        ("log_paces", float, NUM_PACES),  # how fast each twelfth of the video is played
        ("donor", np.int64),  # the video that is shown instead, within `swapped`
        ("swapped", float, 2),  # a range of the observation, from 0 to 1
    ]
)


def _points(num_bins: int) -> Reals:
    """[bins, FRAMES_PER_BIN] evenly spaced points, strictly between 0 and 1."""
    count = num_bins * FRAMES_PER_BIN
    return ((np.arange(count) + 0.5) / count).reshape(num_bins, FRAMES_PER_BIN)


# Bins shrink towards the cut from both sides. There the model must see how long the last action
# has lasted, and there a frame counts in the most cells of the score.
OBSERVED_POINTS = 1 - (1 - _points(NUM_OBSERVED_BINS)) ** 2
FUTURE_POINTS = _points(NUM_FUTURE_BINS) ** 1.3


def cut(videos: EndToEnd, numbers: Integers, shares: Reals) -> Views:
    """Each numbered video as it is, observed up to its share."""
    cuts = np.zeros(len(numbers), _CUT)
    cuts["video"], cuts["share"], cuts["first_shown_row"] = numbers, shares, videos.starts[numbers]
    cuts["num_frames"] = videos.lengths[numbers]
    lengths, longest = cuts["num_frames"].tolist(), max(moc.PREDICTED_SHARES)
    spans = [moc.span(*pair, longest) for pair in zip(lengths, shares.tolist(), strict=True)]
    firsts, ends = np.reshape(spans, (-1, 2)).T
    cuts["num_observed"], cuts["horizon"] = firsts, ends - firsts
    return cuts


def warp_time(cuts: Views, strength: float, rng: np.random.Generator) -> None:
    """Let the same person work faster in some parts of the video, and slower in others."""
    cuts["log_paces"] = rng.normal(0, strength, cuts["log_paces"].shape)


def add_recogniser_errors(
    cuts: Views, videos: Videos, probability: float, rng: np.random.Generator
) -> None:
    """Show a training video's labels in place of a range of the observation, or all of it.

    A recogniser's errors are plausible sequences, not scattered frames. The donor is the most
    alike of a few candidates, so errors run from a shifted boundary to another activity.
    """
    count, times = len(cuts), _observed_times(cuts)[..., MIDDLE]
    own = videos.labels[_rows(videos, cuts["video"], times)]
    candidates = rng.choice(videos.training, (MAX_DONOR_CANDIDATES, count))
    agreement = [(videos.labels[_rows(videos, c, times)] == own).mean(axis=1) for c in candidates]
    length_gap = np.abs(np.log(videos.lengths[candidates] / videos.lengths[cuts["video"]]))
    considered = np.arange(len(candidates))[:, None] <= rng.integers(len(candidates), size=count)
    likeness = np.where(
        considered & (candidates != cuts["video"]), np.array(agreement) - length_gap / 5, -np.inf
    )
    cuts["donor"] = candidates[likeness.argmax(axis=0), np.arange(count)]
    cuts["swapped"] = np.sort(rng.uniform(-0.5, 1.5, (count, 2)))
    cuts["swapped"][rng.random(count) < 0.5] = 0, 1
    cuts["swapped"][rng.random(count) >= probability] = 0, 0


def shown_rows(cuts: Views, videos: EndToEnd) -> Integers:
    """[B, M, FRAMES_PER_BIN] rows of what the model observes."""
    times = _observed_times(cuts)
    shift = cuts["first_shown_row"] - videos.starts[cuts["video"]]
    own = _rows(videos, cuts["video"], times) + shift[:, None, None]
    return np.where(is_swapped(cuts), _rows(videos, cuts["donor"], times), own)


def is_swapped(cuts: Views) -> NDArray[np.bool_]:
    """Which of those rows are a donor's."""
    first, end = cuts["swapped"].T[..., None, None]
    return np.asarray((first < OBSERVED_POINTS) & (end > OBSERVED_POINTS))


def observed_rows(cuts: Views, videos: Videos) -> Integers:
    """[B, M, FRAMES_PER_BIN] rows of what truly happened before the cut."""
    return _rows(videos, cuts["video"], _observed_times(cuts))


def future_rows(cuts: Views, videos: Videos) -> Integers:
    """[B, N, FRAMES_PER_BIN] rows from the cut to the horizon."""
    frames = cuts["num_observed"][:, None, None] + cuts["horizon"][:, None, None] * FUTURE_POINTS
    return _rows(videos, cuts["video"], _times(cuts, frames))


def _observed_times(cuts: Views) -> Reals:
    return _times(cuts, cuts["num_observed"][:, None, None] * OBSERVED_POINTS)


def _times(cuts: Views, frames: Reals) -> Reals:
    """Where each of the [B, ...] frames lies in its video after the warp, from 0 to 1."""
    parts = NUM_PACES * frames.reshape(len(cuts), -1) / cuts["num_frames"][:, None]
    paces = np.exp(cuts["log_paces"])
    paces /= paces.sum(axis=1, keepdims=True)
    whole = parts.astype(np.int64)
    ends, sizes = (np.take_along_axis(a, whole, axis=1) for a in (paces.cumsum(axis=1), paces))
    return np.reshape(ends - (whole + 1 - parts) * sizes, frames.shape)


def _rows(videos: EndToEnd, numbers: Integers, times: Reals) -> Integers:
    numbers = numbers.reshape(-1, *[1] * (times.ndim - 1))
    frames: Integers = (videos.lengths[numbers] * times).astype(np.int64)
    return videos.starts[numbers] + frames
