"""Recognising video clips, from their pixels or from a frozen backbone's cached maps."""

from concurrent.futures import ThreadPoolExecutor
from functools import cached_property
from pathlib import Path

import numpy as np
import torch
from torch import Tensor

from trainables.data.arrow import Integers, MappedArray, read_table
from trainables.data.clips import CLASSES_FILE, NO_MIRROR
from trainables.data.prepared import FRAMES_FILE, Description, PreparedData
from trainables.settings import ClipSettings
from trainables.tasks.base import Views, in_batches
from trainables.tasks.recognition.task import Recognition, effects_of
from trainables.tensors import RecognitionShape
from trainables.video.views import look

PIXELS_AT_ONCE = 12 * 8 * 256**2


def shape_of(description: Description, settings: ClipSettings, folder: Path) -> RecognitionShape:
    return RecognitionShape(
        trunk="trainables.models.temporal_pyramid:TemporalPyramid"
        if settings.freeze_backbone
        else "trainables.models.temporal_shift:ShiftedPyramid",
        num_classes=len(description.classes),
        effect_of_action=effects_of(description),
        data_folder=folder,
    )


class _AnyClips(Recognition[ClipSettings]):
    """In a mirror a clip shows its class's counterpart. A class that has none is never mirrored."""

    def __init__(self, data: PreparedData, settings: ClipSettings, refit: bool) -> None:
        super().__init__(data, settings, refit)
        self.num_test_views = settings.test_views
        self._in_mirror = read_table(data.folder / CLASSES_FILE)["in_mirror"]

    @property
    def shape(self) -> RecognitionShape:
        return shape_of(self.data.description, self.settings, self.data.folder)

    def labels(self, views: Views) -> Integers:
        labels = super().labels(views)
        return np.where(views["mirrored"][:, None], self._in_mirror[labels], labels)

    def epoch_views(self, rng: np.random.Generator) -> Views:
        views = self.drawn(self.views("train"), rng)
        views["mirrored"] &= self._in_mirror[super().labels(views)[:, 0]] != NO_MIRROR
        return views

    def varied(self, views: Views, rng: np.random.Generator) -> Views:
        drawn = self.drawn(views, rng)
        changed = (self.labels(drawn) != self.labels(views))[:, 0]
        drawn[changed] = self.unmirrored(drawn[changed])
        return drawn

    def drawn(self, views: Views, rng: np.random.Generator) -> Views:
        """Random looks, of which half are mirrored if the settings allow it."""
        views = super().varied(views, rng)
        views["mirrored"] = self.settings.mirror & (rng.random(len(views)) < 0.5)
        return views

    def unmirrored(self, views: Views) -> Views:
        views["mirrored"] = False
        return views


class Clips(_AnyClips):
    decodes = True

    def in_parts(self, views: Views) -> list[Views]:
        pixels = int(views["count"][0]) * self.settings.frames * self.settings.size**2
        return in_batches(views, max(1, PIXELS_AT_ONCE // pixels))

    def frames(self, views: Views) -> Tensor:
        def decode(view: Views) -> Tensor:
            sample, seed, mirrored, count = view.item()
            path, length = self.samples["path"][sample], self.samples["num_frames"][sample]
            return look(self.data.source / path, length, self.settings, seed, mirrored, count)

        with ThreadPoolExecutor(torch.get_num_threads()) as threads:
            return torch.stack(list(threads.map(decode, views)))


class CachedClips(_AnyClips):
    """A training clip's `cached_views` looks are rows from its `first_row`; the first is fixed.

    Here a view's seed is the number of such a look. With `mirror`, the odd ones are mirrored.
    """

    def drawn(self, views: Views, rng: np.random.Generator) -> Views:
        views = views.copy()
        views["seed"] = rng.integers(self.settings.cached_views, size=len(views))
        views["mirrored"] = self.settings.mirror & (views["seed"] % 2 == 1)
        return views

    def unmirrored(self, views: Views) -> Views:
        views["seed"] -= views["seed"] % 2
        return super().unmirrored(views)

    def frames(self, views: Views) -> Tensor:
        first_rows, count = self.samples["first_row"][views["sample"]], views["count"][0]
        # A clip that is scored never trains, so its test views follow its one fixed look.
        offsets = views["seed"][:, None] if count == 1 else 1 + np.arange(count)
        return torch.from_numpy(self._maps[first_rows[:, None] + offsets])

    @cached_property
    def _maps(self) -> MappedArray:
        return MappedArray(self.data.folder / FRAMES_FILE)
