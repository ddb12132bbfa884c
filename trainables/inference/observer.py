"""The interface between a saved model and its kind of task."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from pkgutil import resolve_name
from typing import Any, ClassVar, Generic, Literal, NamedTuple, TypeVar

import torch

from trainables.data.arrow import Floats
from trainables.data.prepared import S
from trainables.datasets.extractor import BACKBONE_FOLDER
from trainables.errors import InputError
from trainables.inference.card import Card
from trainables.inference.questions import Question
from trainables.inference.recordings import Features, Recording, check_width
from trainables.settings import Settings
from trainables.tensors import Observation

Q = TypeVar("Q", bound=Question)
Form = Literal["features", "labels", "video"]

OBSERVERS = {
    "dense": "trainables.inference.dense:DenseObserver",
    "next-action": "trainables.inference.next_action:NextActionObserver",
    "next-label": "trainables.inference.next_action:NextActionObserver",
    "segments": "trainables.inference.recognition:SegmentObserver",
    "clips": "trainables.inference.recognition:ClipObserver",
    "cached-clips": "trainables.inference.recognition:ClipObserver",
}


class NoPastError(InputError):
    """An action starts so early that there is nothing to forecast it from."""


class Answer(NamedTuple):
    """[C] probabilities for one `place` in a video. `chosen` overrules the likeliest class."""

    place: tuple[float, ...]
    probabilities: Floats
    chosen: int | None = None


@dataclass(frozen=True)
class Look:
    """A batch of one, and what its [P, C] probabilities say."""

    observation: Observation
    answers: Callable[[Floats], Iterable[Answer]]


class Observer(ABC, Generic[S, Q]):
    """Makes a new recording into what the task would have shown the model."""

    question: type[Q]
    places: ClassVar[dict[str, type]] = {}
    """The columns that say which part of a video an answer is about."""
    time_axis = 0
    """That of this task's `.npy` files."""
    batch_size = 128

    def __init__(self, card: Card, settings: S, folder: Path, device: torch.device) -> None:
        self.card, self.settings, self.folder, self.device = card, settings, folder, device
        self.width: int = card.shape["feature_dim"]
        self.extracted_rate: float | None = card.description.extractor.get("rate")
        self._extracted = lru_cache(maxsize=1)(self._extract)  # A video may have many questions.

    @property
    def forms(self) -> tuple[Form, ...]:
        """What it can observe."""
        return ("features", "video") if self.extracted_rate else ("features",)

    @abstractmethod
    def look(self, recording: Recording, question: Q) -> Look: ...

    def features(self, recording: Recording) -> Features:
        features = self._extracted(recording) if isinstance(recording, Path) else recording
        assert isinstance(features, Features)
        check_width(features.origin, features.values.shape[1], self.width)
        return features

    def _extract(self, video: Path) -> Features:
        from trainables.video.frame_features import features_of  # It takes seconds to import.

        carried = self.folder / BACKBONE_FOLDER
        backbone, extractor = carried if carried.is_dir() else None, self.card.description.extractor
        return Features(features_of(video, extractor, backbone, str(self.device)), video)


def observer_of(
    card: Card, settings: Settings, folder: Path, device: torch.device
) -> Observer[Any, Any]:
    kind = resolve_name(OBSERVERS[card.description.task])
    observer: Observer[Any, Any] = kind(card, settings, folder, device)
    return observer
