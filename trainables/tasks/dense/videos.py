"""One split of a prepared dense dataset: its videos, their labels, and what a model may observe."""

from functools import cached_property

import numpy as np

from trainables.data.arrow import Floats, Integers, MappedArray, read_table
from trainables.data.dense import FRAME_LABELS_FILE, VIDEOS_FILE, recognised_file
from trainables.data.prepared import FRAMES_FILE, PreparedData
from trainables.scores import moc
from trainables.settings import DenseSettings
from trainables.tasks.base import Subset, proportional_part


class EndToEnd:
    """Videos that lie end to end, so that a row is a frame of some video."""

    def __init__(self, lengths: Integers) -> None:
        self.lengths = lengths
        self.starts: Integers = np.cumsum(lengths) - lengths


class Videos(EndToEnd):
    """All the dataset's videos.

    With `observed=recognised`, a recogniser's labels for this split's test videos follow as
    further rows, which can be observed but have no true label.
    """

    def __init__(self, data: PreparedData, settings: DenseSettings, refit: bool) -> None:
        table = read_table(data.folder / VIDEOS_FILE)
        super().__init__(table["num_frames"])
        self.names = table["name"]
        self.labels: Integers = read_table(data.folder / FRAME_LABELS_FILE)["label"]
        self.num_classes = len(data.description.classes)

        self._subsets = table[f"split{settings.split}"]
        if refit:
            self._subsets = np.where(self._subsets == "validation", "train", self._subsets)
        self.training = self.of("train")
        if settings.data_share < 1:
            main_actions = [np.bincount(self.labels_of(video)).argmax() for video in self.training]
            self.training = self.training[
                proportional_part(np.array(main_actions), settings.data_share)
            ]

        self.has_features = settings.observed == "features"
        self._folder = data.folder
        self._shown_labels = self.labels
        self._recognised_starts: dict[tuple[int, float], int] = {}
        if settings.observed == "recognised":
            self._append_recognised(read_table(data.folder / recognised_file(settings.split)))

    def of(self, subset: Subset) -> Integers:
        return np.flatnonzero(self._subsets == subset)

    def labels_of(self, video: int) -> Integers:
        return self.labels[self.starts[video] : self.starts[video] + self.lengths[video]]

    def first_shown_row(self, video: int, share: float) -> int:
        """Where the observation of a test video starts."""
        if self._recognised_starts:
            return self._recognised_starts[video, share]
        return int(self.starts[video])

    @property
    def feature_dim(self) -> int:
        return self._features.row_shape[0] if self.has_features else self.num_classes

    def shown_labels(self, rows: Integers) -> Integers:
        assert not self.has_features
        return self._shown_labels[rows]

    def pooled(self, rows: Integers) -> Floats:
        """[..., d] means of what the [..., k] rows show: features, or else one-hot labels."""
        if self.has_features:
            return np.asarray(self._features[rows].mean(axis=-2))
        return label_shares(self.shown_labels(rows), self.num_classes)

    @cached_property
    def _features(self) -> MappedArray:
        return MappedArray(self._folder / FRAMES_FILE)

    def _append_recognised(self, recognised: dict[str, Integers]) -> None:
        row = len(self.labels)
        for video in self.of("test").tolist():
            for share in moc.OBSERVED_SHARES:
                self._recognised_starts[video, share] = row
                row += moc.num_observed(self.lengths[video], share)
        self._shown_labels = np.concatenate([self.labels, recognised["label"]])


def label_shares(labels: Integers, num_classes: int) -> Floats:
    """[..., k] labels to the [..., C] means of their one-hot vectors."""
    return np.asarray(count_classes(labels, num_classes) / labels.shape[-1], np.float32)


def count_classes(labels: Integers, num_classes: int) -> Integers:
    """[..., k] labels to [..., C] counts."""
    groups = labels.reshape(-1, labels.shape[-1])
    cells = groups + num_classes * np.arange(len(groups))[:, None]
    counts = np.bincount(cells.ravel(), minlength=len(groups) * num_classes)
    return counts.reshape(*labels.shape[:-1], num_classes)
