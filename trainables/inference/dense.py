"""Asking what happens in each frame to come, in a video whose length may be unknown."""

import math
from collections.abc import Iterator
from functools import partial
from itertools import pairwise
from pathlib import Path
from typing import ClassVar

import numpy as np
import torch
from safetensors.numpy import load_file

from trainables.data.arrow import Floats
from trainables.datasets.mstcn.features import MAX_LENGTH_MISMATCH
from trainables.errors import InputError
from trainables.inference.card import CONSTANTS_FILE, Card
from trainables.inference.observer import Answer, Form, Look, Observer
from trainables.inference.questions import DenseQuestion
from trainables.inference.recordings import FrameLabels, Recording
from trainables.settings import DenseSettings
from trainables.tasks.base import Views
from trainables.tasks.dense import cuts as dense_cuts
from trainables.tasks.dense.decision import NUM_STEPS, Decision, by_step, stretched
from trainables.tasks.dense.task import TRAINING_SHARES, observe_bins
from trainables.tasks.dense.videos import EndToEnd, label_shares

_LEAST, _MOST = TRAINING_SHARES


class DenseObserver(Observer[DenseSettings, DenseQuestion]):
    """The model forecasts half a video's length, and takes that length as an input."""

    question = DenseQuestion
    places: ClassVar = {"first_frame": int, "last_frame": int}
    time_axis = 1

    def __init__(
        self, card: Card, settings: DenseSettings, folder: Path, device: torch.device
    ) -> None:
        super().__init__(card, settings, folder, device)
        constants = load_file(folder / CONSTANTS_FILE)
        self._usual_length: float = constants["usual_length"].item()
        self._decision = Decision(constants["worths"])

    @property
    def forms(self) -> tuple[Form, ...]:
        return super().forms if self.settings.observed == "features" else ("labels",)

    def look(self, recording: Recording, question: DenseQuestion) -> Look:
        seen = recording if isinstance(recording, FrameLabels) else self.features(recording)
        ahead = self._ahead(question)
        video, cut = self._cut(seen.origin, len(seen), question, ahead)
        rows = np.minimum(dense_cuts.shown_rows(cut, video), len(seen) - 1)
        if isinstance(seen, FrameLabels):
            bins = label_shares(seen.classes[rows], self.width)
        else:
            bins = seen.read(rows).mean(axis=-2)
        return Look(observe_bins(bins, cut, self._usual_length), partial(self._runs, cut, ahead))

    def _ahead(self, question: DenseQuestion) -> int | None:
        if not question.ahead_s:
            return question.ahead_frames
        if not self.extracted_rate or question.ahead_frames:
            raise InputError(
                "ahead_s is for models whose features came from `prepare --videos`, in place of "
                "ahead_frames. Give ahead_frames alone."
            )
        return math.ceil(question.ahead_s * self.extracted_rate)

    def _cut(
        self, origin: object, count: int, question: DenseQuestion, ahead: int | None
    ) -> tuple[EndToEnd, Views]:
        """Unless told, it takes the usual length, or the nearest that is like its training."""
        share, length = question.observed_share, question.length_frames
        if not length:
            wanted = max(self._usual_length, 2 * (ahead or 0), math.ceil(count / _MOST))
            length = count if share else int(min(wanted, round(count / _LEAST)))
        if not _LEAST <= round(share or count / length, 6) <= _MOST:
            raise InputError(
                f"{share or count / length:.1%} of {origin} would be observed, and the model has "
                f"learnt {_LEAST:.0%} to {_MOST:.0%}. Change observed_share or length_frames."
            )
        video = EndToEnd(np.array([length]))
        # With a quarter of a frame more, rounding cannot lose the last one.
        cut = dense_cuts.cut(video, np.array([0]), np.array([share or (count + 0.25) / length]))
        observed, horizon = cut["num_observed"].item(), cut["horizon"].item()
        if not 0 < observed <= count + MAX_LENGTH_MISMATCH:
            raise InputError(
                f"{origin} has {count:,} frames, and {observed:,} would be observed. "
                "Change observed_share or length_frames."
            )
        if ahead and ahead > horizon:
            raise InputError(
                f"From {observed:,} frames of {origin}, the model sees {horizon:,} ahead, not "
                f"{ahead:,}: half a video, of which it needs {_LEAST:.0%}. Ask for fewer."
            )
        return video, cut

    def _runs(self, cut: Views, ahead: int | None, probabilities: Floats) -> Iterator[Answer]:
        """One answer for each run of frames with the same action, and its mean probabilities."""
        forecast = self._decision.forecasts(cut, probabilities[None])[0][:ahead]
        steps, cut_at = stretched(np.arange(NUM_STEPS), cut["horizon"][0]), cut["num_observed"][0]
        stepwise = by_step(probabilities)
        for first, end in pairwise([0, *np.flatnonzero(np.diff(forecast)) + 1, len(forecast)]):
            shares = np.bincount(steps[first:end], minlength=NUM_STEPS) / (end - first)
            place = int(cut_at + first), int(cut_at + end - 1)
            yield Answer(place, shares.astype(np.float32) @ stepwise, int(forecast[first]))
