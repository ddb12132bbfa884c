"""Which frames a next-action sample uses, and which action they show. Compatible with RU-LSTM."""

from collections import defaultdict

import numpy as np

from trainables.data.arrow import Integers
from trainables.datasets.rulstm.files import UNLABELLED, Segment
from trainables.settings.next_action import STEP_S

FPS = 30
NUM_PAST_FRAMES = 14
NUM_FUTURE_FRAMES = 8


def past_frames(starts: Integers, count: int = NUM_PAST_FRAMES, fps: int = FPS) -> Integers:
    """[n, count] frames, the last 0.25 s before each start. A row of zeros is a discarded sample.

    A longer past ends with the very frames of a shorter one.
    """
    lead_times_s = STEP_S * np.arange(count, 0, -1)
    # The order of these operations matters: RU-LSTM's small stores hold only the frames that
    # its rounding errors produce.
    frames = np.floor((starts[:, None] / fps - lead_times_s) * fps).astype(np.int64)
    exists = frames >= 1
    first = np.take_along_axis(frames, exists.argmax(axis=1, keepdims=True), axis=1)
    return np.where(exists, frames, np.where(first >= 1, first, 0))


def action_frames(segment: Segment) -> Integers:
    """[8] frames inside the action, as RU-LSTM samples them for early recognition."""
    return np.linspace(segment.start, segment.end, NUM_FUTURE_FRAMES + 1).astype(np.int64)[1:]


def observed_actions(segments: list[Segment], frames: Integers) -> Integers:
    """[n, 14] the observed action a_o for a cut after each of a segment's past frames.

    It is the latest-starting other action that began by the cut and reaches into the observed
    window, or UNLABELLED. The previous row of the file would often be an action yet to begin.
    """
    by_video = defaultdict(list)
    for row, segment in sorted(enumerate(segments), key=lambda pair: (pair[1].start, pair[1].id)):
        by_video[segment.video].append((row, segment.start, segment.end, segment.action))
    observed = np.full(frames.shape, UNLABELLED)
    for entries in by_video.values():
        rows, starts, ends, actions = np.array(entries).T
        for row in rows:
            touching = (rows != row) & (ends >= frames[row, 0]) & (starts <= frames[row, -1])
            for start, action in zip(starts[touching], actions[touching], strict=True):
                observed[row, frames[row] >= start] = action
    return observed
