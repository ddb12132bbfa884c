"""Mean over classes (MoC), the score of a dense forecast, as Abu Farha et al. (2018) define it."""

import numpy as np

from trainables.data.arrow import Integers
from trainables.rounds import Score

OBSERVED_SHARES = (0.2, 0.3)  # α
PREDICTED_SHARES = (0.1, 0.2, 0.3, 0.5)  # β


def num_observed(num_frames: int, observed: float) -> int:
    return int(observed * num_frames)


def span(num_frames: int, observed: float, predicted: float) -> tuple[int, int]:
    """The first scored frame and the end. Adding the shares first gives the field's rounding."""
    return num_observed(num_frames, observed), int((observed + predicted) * num_frames)


def tally(truth: Integers, forecast: Integers, observed: float, num_classes: int) -> Integers:
    """[β, 2, C] hits and totals of one video. `forecast` starts at the first unobserved frame.

    Frames that a short forecast leaves out count as wrong.
    """
    counts = np.zeros((len(PREDICTED_SHARES), 2, num_classes), np.int64)
    for cell, predicted in enumerate(PREDICTED_SHARES):
        scored = truth[slice(*span(len(truth), observed, predicted))]
        covered = scored[: len(forecast)]
        hits = covered[covered == forecast[: len(covered)]]
        counts[cell] = [np.bincount(labels, minlength=num_classes) for labels in (hits, scored)]
    return counts


def score(tallies: Integers) -> Score:
    """The 8 cells and their mean, from tallies of the shape [videos, α, β, 2, C]."""
    hits, totals = tallies[..., 0, :], tallies[..., 1, :].sum(axis=0)
    num_present = np.maximum((totals > 0).sum(axis=-1), 1)
    by_video = 100 * (hits / np.maximum(totals, 1)).sum(axis=-1) / num_present
    cells = by_video.sum(axis=0)
    metrics = {
        f"moc_obs{observed:.0%}_pred{predicted:.0%}".replace("%", ""): cells[row, column]
        for row, observed in enumerate(OBSERVED_SHARES)
        for column, predicted in enumerate(PREDICTED_SHARES)
    }
    return Score(
        value=cells.mean(),
        metrics={"moc": cells.mean(), **metrics, "videos": len(tallies)},
        contributions=(len(tallies) * by_video.mean(axis=(1, 2))).tolist(),
    )
