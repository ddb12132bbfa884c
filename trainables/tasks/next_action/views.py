"""A sample seen from one horizon, and the frames that are visible from there."""

from collections.abc import Callable

import numpy as np
import torch
from torch import Tensor

from trainables.data.arrow import Floats, Integers
from trainables.scores.next_action import HORIZONS_S
from trainables.tasks.base import Views
from trainables.tensors import Observation, sent


def views_at(rows: Integers, horizons: Integers | int) -> Views:
    """A view is a row of the split's table, seen from one of `HORIZONS_S`, given by position."""
    return rows * len(HORIZONS_S) + horizons


def rows_of(views: Views) -> Integers:
    return views // len(HORIZONS_S)


def cuts_of(views: Views) -> Integers:
    """The last visible frame, counted from the end: -8 at 2 s, and -1 at 0.25 s."""
    return np.asarray(views % len(HORIZONS_S) - len(HORIZONS_S))


def observe_past(
    read: Callable[[Integers], Floats | Tensor], pasts: Integers, views: Views
) -> Observation:
    """`pasts` has each sample's rows, a step apart. Only those up to the cut are `read`."""
    past = pasts[rows_of(views)]
    visible = np.arange(-past.shape[1], 0) <= cuts_of(views)[:, None]
    seen = torch.as_tensor(read(past[visible]), dtype=torch.float32)
    places = sent(torch.from_numpy(np.flatnonzero(visible)), seen.device)
    frames = seen.new_zeros(past.size, seen.shape[1]).index_copy_(0, places, seen)
    horizons_s = np.array(HORIZONS_S, np.float32)[cuts_of(views), None]
    return Observation(
        frames.unflatten(0, past.shape), *map(torch.from_numpy, (horizons_s, visible))
    )
