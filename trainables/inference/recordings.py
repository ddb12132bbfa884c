"""One video in the form in which a user has it: features, frame labels, or the file itself."""

from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from trainables.data import limits
from trainables.data.arrow import Floats, Integers
from trainables.datasets.rulstm.store import FeatureStore, frame_key
from trainables.errors import InputError

if TYPE_CHECKING:
    from trainables.video.frame_features import VideoFeatures


@dataclass(frozen=True)
class Features:
    """[frames, features], of which only the frames that a model looks at are ever read."""

    values: "NDArray[Any] | VideoFeatures"
    origin: object

    def __post_init__(self) -> None:
        limits.VIDEO_FRAMES.check(self.origin, len(self))

    def __len__(self) -> int:
        return len(self.values)

    def read(self, rows: Integers) -> Floats:
        with np.errstate(over="ignore"):
            frames = np.asarray(self.values[rows], np.float32)
        if not (finite := np.isfinite(frames).all(axis=-1)).all():
            raise InputError(
                f"{self.origin} has NaN or infinity in frame {rows[~finite][0]}. Extract it again."
            )
        return frames


@dataclass(frozen=True)
class FrameLabels:
    classes: Integers
    origin: object

    def __post_init__(self) -> None:
        if not len(self):
            raise InputError(f"{self.origin} has no labels. Give one class name for each frame.")

    def __len__(self) -> int:
        return len(self.classes)


@dataclass(frozen=True)
class StoredVideo:
    """A video in one of RU-LSTM's stores."""

    store: FeatureStore
    name: str

    def read(self, frames: Integers) -> Floats:
        keys = [frame_key(self.name, frame) for frame in frames.tolist()]
        for key in keys:
            if key not in self.store:
                raise InputError(
                    f"{self.store.folder} has no frame {key.decode()}. Check that the sample lies "
                    "inside its video, or give the store with every frame."
                )
        return np.concatenate(list(self.store.read(keys)))


Recording = Features | FrameLabels | StoredVideo | Path
"""A path is that of a video file."""


def check_width(origin: object, found: int, wanted: int) -> None:
    if found != wanted:
        raise InputError(
            f"{origin} has {found} features a frame, and the model was trained on {wanted}. "
            "Extract them with the network that made its training data."
        )
