"""Asking which action starts next."""

from collections.abc import Callable
from pathlib import Path
from typing import ClassVar

import numpy as np

from trainables.data.arrow import Floats, Integers
from trainables.datasets.rulstm.sampling import FPS, past_frames
from trainables.datasets.timed.samples import TICKS_PER_S
from trainables.errors import InputError
from trainables.inference.observer import Answer, Look, NoPastError, Observer
from trainables.inference.questions import NextActionQuestion
from trainables.inference.recordings import Recording, StoredVideo, check_width
from trainables.scores.next_action import HORIZONS_S
from trainables.settings import NextActionSettings
from trainables.tasks.next_action.views import observe_past, views_at

_Past = tuple[float, Integers, Callable[[Integers], Floats]]
"""When the action starts, the [1, M] rows before that, and what reads them."""


class NextActionObserver(Observer[NextActionSettings, NextActionQuestion]):
    question = NextActionQuestion
    places: ClassVar = {"start": float}

    def look(self, recording: Recording, question: NextActionQuestion) -> Look:
        if isinstance(recording, StoredVideo):
            start_s, past, read = self._past_in_store(recording, question)
        else:
            start_s, past, read = self._past_in_time(recording, question)
        view = views_at(np.array([0]), HORIZONS_S.index(question.ahead_s))
        observation = observe_past(read, past, view)
        if isinstance(recording, StoredVideo):
            check_width(recording.store.folder, observation.frames.shape[-1], self.width)
        return Look(observation, lambda own: [Answer((round(start_s, 6),), own[0])])

    def _past_in_store(self, video: StoredVideo, question: NextActionQuestion) -> _Past:
        """As in RU-LSTM's protocol, an early action sees its first frame in place of older ones."""
        assert question.start is not None
        past = past_frames(np.array([round(question.start * FPS)]), self.settings.num_past_frames)
        if not past.any():
            raise NoPastError(f"Nothing in {video.name} precedes {question.start:g} s.")
        return question.start, past, video.read

    def _past_in_time(self, recording: Recording, question: NextActionQuestion) -> _Past:
        features, ahead_s = self.features(recording), question.ahead_s
        rate = None if isinstance(recording, Path) else question.rate
        if not (rate := rate or self.extracted_rate):
            raise InputError(
                f"{features.origin} has no rate. Give its frames a second, as in --set rate=30."
            )
        start_s = (len(features) - 1) / rate + ahead_s if question.start is None else question.start
        if start_s < ahead_s:
            raise NoPastError(
                f"Nothing in {features.origin} is {ahead_s:g} s before {start_s:g} s. "
                "Give a later start, or a smaller ahead_s."
            )
        if start_s - ahead_s > (length_s := len(features) / rate):
            raise InputError(
                f"{features.origin} ends at {length_s:g} s, which is more than {ahead_s:g} s "
                f"before the start, {start_s:g} s. Check the time and the rate."
            )
        start = np.array([int(start_s * TICKS_PER_S) + 1])
        ticks = past_frames(start, self.settings.num_past_frames, TICKS_PER_S)
        rows = np.minimum((ticks / TICKS_PER_S * rate).astype(np.int64), len(features) - 1)
        return start_s, rows, features.read
