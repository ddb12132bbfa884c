"""From each future bin's probabilities to one class for each frame."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from trainables.data.arrow import Floats, Integers
from trainables.scores import moc
from trainables.tasks.base import Views
from trainables.tasks.dense.cuts import FUTURE_POINTS, MIDDLE, NUM_FUTURE_BINS, Reals
from trainables.tasks.dense.videos import Videos, count_classes

NUM_STEPS = 100
NEARBY_SHARES = np.linspace(-0.03, 0.03, 5)
USUAL_TEST_SIZE = 0.25  # of the training videos

_STEPS = (np.arange(NUM_STEPS) + 0.5) / NUM_STEPS
_INTERPOLATION = np.stack(
    [np.interp(_STEPS, FUTURE_POINTS[:, MIDDLE], unit) for unit in np.eye(NUM_FUTURE_BINS)], axis=1
).astype(np.float32)


@dataclass(frozen=True)
class Decision:
    """Picks the class whose probability, times what a correct frame of it is worth, is highest.

    The score weighs classes equally, so a frame of a class that is rare at that time is worth
    more. `balance` is the power of that worth: 0 picks the likeliest class, and 1 would maximise
    the expected score if the probabilities were exact. A class unseen in training is never picked.
    """

    worths: Floats  # [α, NUM_STEPS, C]

    @classmethod
    def balanced(cls, worths: Reals, seen: Integers, balance: float) -> Self:
        is_seen = np.isin(np.arange(worths.shape[-1]), seen)
        return cls((worths**balance * is_seen).astype(np.float32))

    def forecasts(self, cuts: Views, probabilities: Floats) -> list[Integers]:
        """For [B, N, C] probabilities, one class for each frame from the cut to the horizon."""
        cells = np.abs(cuts["share"][:, None] - moc.OBSERVED_SHARES).argmin(axis=1)
        steps = (by_step(probabilities) * self.worths[cells]).argmax(axis=2)
        return [stretched(*pair) for pair in zip(steps, cuts["horizon"], strict=True)]


def by_step(probabilities: Floats) -> Floats:
    """[..., N, C] of the bins to [..., NUM_STEPS, C], evenly spaced from the cut to the horizon."""
    return np.asarray(_INTERPOLATION @ probabilities)


def stretched(labels: Integers, length: int) -> Integers:
    return labels[np.arange(length) * len(labels) // length]


def frame_worths(videos: Videos) -> Reals:
    """[α, NUM_STEPS, C] what a correct frame adds to the score, judging by the training videos."""
    return np.stack([_worths(videos, share) for share in moc.OBSERVED_SHARES])


def _worths(videos: Videos, share: float) -> Reals:
    longest = max(moc.PREDICTED_SHARES)
    starts, lengths = videos.starts[videos.training, None], videos.lengths[videos.training, None]
    times = share + NEARBY_SHARES[:, None, None] + longest * _STEPS
    labels = videos.labels[starts + (lengths * times).astype(np.int64)]
    worths = np.zeros((NUM_STEPS, videos.num_classes))
    for predicted in moc.PREDICTED_SHARES:
        end = round(NUM_STEPS * predicted / longest)
        frames = count_classes(labels[..., :end], videos.num_classes) * lengths
        totals = frames.mean(axis=0).sum(axis=0)
        # A frame's own video adds to its class's total, which bounds the worth of a rare class.
        own = (frames**2).sum(axis=(0, 1)) / frames.sum(axis=(0, 1)).clip(min=1)
        own[totals == 0] = own[totals > 0].mean()
        expected = USUAL_TEST_SIZE * totals + own
        num_present = (USUAL_TEST_SIZE * totals / expected).sum()
        worths[:end] += 1 / (expected * num_present)
    return np.asarray(worths / worths.max())
