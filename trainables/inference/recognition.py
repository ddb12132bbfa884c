"""Asking which action a clip, or a segment of a long video, shows."""

from pathlib import Path
from typing import ClassVar

import numpy as np
import torch
from torch import Tensor

from trainables.datasets.extractor import BACKBONE_FOLDER
from trainables.errors import InputError
from trainables.inference.observer import Answer, Form, Look, Observer
from trainables.inference.questions import Question, SegmentQuestion
from trainables.inference.recordings import Recording
from trainables.settings import ClipSettings, RecognitionSettings
from trainables.tasks.recognition.task import fixed_views, observe_frames
from trainables.video.inspection import count_frames
from trainables.video.sampling import centres
from trainables.video.views import look


class SegmentObserver(Observer[RecognitionSettings, SegmentQuestion]):
    question = SegmentQuestion
    places: ClassVar = {"first_frame": int, "last_frame": int}
    time_axis = 1

    def look(self, recording: Recording, question: SegmentQuestion) -> Look:
        features, first = self.features(recording), question.first_frame
        last = len(features) - 1 if question.last_frame is None else question.last_frame
        if not first <= last < len(features):
            raise InputError(
                f"{features.origin} has the frames 0 to {len(features) - 1}, so {first} to {last} "
                "is no segment of it. Correct first_frame or last_frame."
            )
        rows = first + centres(last - first + 1, self.settings.frames, self.settings)
        return _look_at(torch.from_numpy(features.read(rows))[None], self.settings, (first, last))


class ClipObserver(Observer[ClipSettings, Question]):
    question = Question
    batch_size = 1

    @property
    def forms(self) -> tuple[Form, ...]:
        return ("video",)

    def look(self, recording: Recording, question: Question) -> Look:
        assert isinstance(recording, Path)
        settings = self.settings
        views = look(recording, count_frames(recording), settings, 0, False, settings.test_views)
        return _look_at(self._maps(views) if settings.freeze_backbone else views, settings, ())

    def _maps(self, views: Tensor) -> Tensor:
        from trainables.video.backbone import frozen_resnet  # It takes seconds to import.
        from trainables.video.cached_maps import pooled_maps

        resnet = frozen_resnet(self.folder / BACKBONE_FOLDER, str(self.device))
        return torch.cat([pooled_maps(resnet, view.to(self.device)) for view in views.split(1)])


def _look_at(views: Tensor, settings: RecognitionSettings, place: tuple[int, ...]) -> Look:
    """For [count, T, ...] views, whose probabilities are averaged."""
    observation = observe_frames(views[None], fixed_views(np.array([0])), settings)
    return Look(observation, lambda by_view: [Answer(place, by_view.mean(axis=0))])
