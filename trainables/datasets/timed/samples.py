"""The next-action samples of timed labels, on RU-LSTM's grid, for features of any rate."""

from collections import Counter
from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from trainables.data.arrow import Integers
from trainables.data.next_action import HELD_OUT, NO_FRAME, TEST, TRAIN, VALIDATION
from trainables.datasets.people import hold_out
from trainables.datasets.rulstm.files import UNLABELLED, Segment
from trainables.datasets.rulstm.sampling import (
    NUM_PAST_FRAMES,
    action_frames,
    observed_actions,
    past_frames,
)
from trainables.datasets.timed.labels import Sheet, Span, classes_of
from trainables.datasets.times import written_time
from trainables.errors import InputError
from trainables.scores.next_action import HORIZONS_S, MAIN_HORIZON

MIN_START_S = HORIZONS_S[MAIN_HORIZON]
"""An action that starts earlier has nothing to be forecast from."""
TICKS_PER_S = 2**20
"""Stands in for RU-LSTM's frame rate. With a power of two, its arithmetic rounds nothing."""


def segments_of(sheet: Sheet) -> list[Segment]:
    """In ticks, from 1. The id is `VIDEO:START-END`, with `#2` added if a row has had it."""
    number_of = {label: number for number, label in enumerate(classes_of(sheet))}
    counts = Counter[str]()

    def segment(video: str, span: Span) -> Segment:
        id_ = f"{video}:{written_time(span.start_s)}-{written_time(span.end_s)}"
        counts[id_] += 1
        first = int(span.start_s * TICKS_PER_S) + 1
        last = max(first, int(span.end_s * TICKS_PER_S) - 1)
        return Segment(
            id_ + f"#{counts[id_]}" * (counts[id_] > 1), video, first, last, number_of[span.label]
        )

    return [segment(name, span) for name, video in sheet.items() for span in video.spans]


def has_past(segment: Segment) -> bool:
    return segment.start > MIN_START_S * TICKS_PER_S


def subsets_of(sheet: Sheet) -> dict[str, str]:
    """Each video's prepared subset. The search validates on people whom refits train on."""
    training = [name for name, video in sheet.items() if video.subset == TRAIN]
    held_out = {name for name, video in sheet.items() if video.subset == VALIDATION} or hold_out(
        training, {name: video.person for name, video in sheet.items()}, 1
    )
    subsets = {name: HELD_OUT if name in held_out else v.subset for name, v in sheet.items()}
    usable = {subsets[segment.video] for segment in segments_of(sheet) if has_past(segment)}
    for subset in (TRAIN, HELD_OUT, TEST):
        if subset not in usable:
            video = next(name for name in sheet if subsets[name] == subset)
            raise InputError(
                f"In {sheet[video].spans[0].row.path}, no action of the {subset.replace('_', '-')} "
                f"videos, such as {video}, has {MIN_START_S:g} s of video before it. "
                "Use long videos with several actions each."
            )
    return subsets


def sample_columns(
    sheet: Sheet, num_frames: Mapping[str, int], rate: float, num_past_frames: int
) -> dict[str, NDArray[Any]]:
    """The table of `trainables.data.next_action`, where the videos' frames lie end to end."""
    segments, subset_of = segments_of(sheet), subsets_of(sheet)
    lengths = np.array(list(num_frames.values()))
    position_of = {video: position for position, video in enumerate(num_frames)}
    videos = np.array([[position_of[segment.video]] for segment in segments])

    def rows(ticks: Integers, where: NDArray[np.bool_]) -> Integers:
        """The latest frames that are not later than these ticks."""
        frames = np.minimum((ticks / TICKS_PER_S * rate).astype(np.int64), lengths[videos] - 1)
        return np.where(where[:, None], (lengths.cumsum() - lengths)[videos] + frames, NO_FRAME)

    subsets = np.array([subset_of[segment.video] for segment in segments])
    kept, trains = np.array(list(map(has_past, segments))), subsets != TEST
    starts = np.array([segment.start for segment in segments])
    past = past_frames(starts, max(NUM_PAST_FRAMES, num_past_frames), TICKS_PER_S)
    observed = observed_actions(segments, past[:, -NUM_PAST_FRAMES:])
    return {
        "id": np.array([segment.id for segment in segments]),
        "subset": subsets,
        "action": np.array([segment.action for segment in segments]),
        "scored": kept,
        "past": rows(past, kept),
        "future": rows(np.array(list(map(action_frames, segments))), trains),
        "observed_action": np.where(trains[:, None], observed, UNLABELLED),
    }
