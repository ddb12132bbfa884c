"""Recognising the labelled segments of long videos from their features."""

from functools import cached_property

import numpy as np
import torch
from torch import Tensor

from trainables.data.arrow import MappedArray
from trainables.data.prepared import FRAMES_FILE
from trainables.settings import RecognitionSettings
from trainables.tasks.base import Views
from trainables.tasks.recognition.task import Recognition, effects_of
from trainables.tensors import RecognitionShape
from trainables.video.sampling import centres, random_frames


class Segments(Recognition[RecognitionSettings]):
    @property
    def shape(self) -> RecognitionShape:
        return RecognitionShape(
            trunk="trainables.models.feature_trunk:FeatureTrunk",
            num_classes=self.num_classes,
            effect_of_action=effects_of(self.data.description),
            data_folder=self.data.folder,
            feature_dim=self._features.row_shape[0],
        )

    def frames(self, views: Views) -> Tensor:
        lengths, settings = self.samples["num_frames"][views["sample"]], self.settings
        offsets = [
            random_frames(length, settings, np.random.default_rng(seed))
            if seed
            else centres(length, settings.frames, settings)
            for length, seed in zip(lengths, views["seed"], strict=True)
        ]
        rows = self.samples["first_row"][views["sample"], None] + np.stack(offsets)
        return torch.from_numpy(self._features[rows])[:, None]

    @cached_property
    def _features(self) -> MappedArray:
        return MappedArray(self.data.folder / FRAMES_FILE)
