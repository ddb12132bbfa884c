"""The samples in a user's folder: one for each file, or for each row of a list."""

from collections import Counter
from collections.abc import Callable, Iterator
from functools import lru_cache
from pathlib import Path
from typing import Any

from trainables.data.text import read_text, trimmed
from trainables.datasets.extractor import read_extractor
from trainables.datasets.mstcn.features import open_features
from trainables.datasets.mstcn.files import mapping_path, read_classes, read_labels
from trainables.datasets.timed.labels import RATE_FILE
from trainables.datasets.video_files import VIDEO_SUFFIXES, files_below
from trainables.errors import InputError
from trainables.inference.card import check_classes
from trainables.inference.listing import listed
from trainables.inference.model import Sample
from trainables.inference.observer import Form, Observer
from trainables.inference.questions import NextActionQuestion, Question
from trainables.inference.recordings import Features, FrameLabels, Recording
from trainables.inference.rulstm import find_store, stored_samples

_SUFFIXES = {"features": (".npy",), "labels": (".txt",), "video": VIDEO_SUFFIXES}
_USUAL_FOLDERS = {"features": "features", "labels": "groundTruth"}
_WORDS = {
    "features": "features as VIDEO.npy",
    "labels": "VIDEO.txt with a class name for each frame",
    "video": "video files",
}


def samples_in(
    data: Path, observer: Observer[Any, Any], question: Question, listing: Path | None
) -> Iterator[Sample]:
    """`data` is a folder or one file. Files are opened as their samples are asked for."""
    if isinstance(question, NextActionQuestion):
        if store := find_store(data, observer.settings):
            return stored_samples(data, store, observer.card, question, listing)
        if not question.rate and (data / RATE_FILE).is_file():
            question = _with_rate(question, data / RATE_FILE)
    form, files = _files(data, observer.forms)
    _check_origin(data, form, observer)
    asked = listed(listing, files, question) if listing else [(name, question) for name in files]
    read = lru_cache(maxsize=1)(_reader(form, list(files.values()), observer))
    return (Sample(name, read(files[name]), own) for name, own in asked)


def _files(data: Path, forms: tuple[Form, ...]) -> tuple[Form, dict[str, Path]]:
    """The first of the forms that it has, by their paths below it."""
    for form in forms:
        if data.is_file() and data.suffix.lower() in _SUFFIXES[form]:
            return form, {data.name: data}
        usual = data / _USUAL_FOLDERS.get(form, "")
        root = usual if usual.is_dir() else data
        if paths := [p for p in files_below(root, _SUFFIXES[form]) if p != mapping_path(data)]:
            return form, {path.relative_to(root).as_posix(): path for path in paths}
    wanted = " or ".join(_WORDS[form] for form in forms)
    raise InputError(f"{data} has nothing that this model reads. Give it {wanted}.")


def _check_origin(data: Path, form: Form, observer: Observer[Any, Any]) -> None:
    """A whole data folder says which classes it is about, and what made its features."""
    description = observer.card.description
    if (mapping := mapping_path(data)).is_file():
        check_classes(description.classes, read_classes(mapping), mapping)
    if form == "features" and description.extractor and (theirs := read_extractor(data)):
        for name in ("weights", "size", "rate"):
            if theirs[name] != description.extractor[name]:
                raise InputError(
                    f"The features in {data} were extracted with another backbone, size or rate "
                    "than the model's. Give the videos themselves."
                )


def _with_rate(question: Question, path: Path) -> Question:
    try:
        return question.updated({"rate": trimmed(read_text(path))[:40]})
    except InputError as error:
        raise InputError(f"{path}: {error}") from None


def _reader(
    form: Form, paths: list[Path], observer: Observer[Any, Any]
) -> Callable[[Path], Recording]:
    def time_axes(path: Path) -> list[int]:
        shape = open_features(path).shape
        return [axis for axis in (0, 1) if shape[1 - axis] == observer.width]

    @lru_cache
    def usual_axis() -> int:
        votes = Counter(axes[0] for axes in map(time_axes, paths) if len(axes) == 1)
        return max(observer.time_axis, 1 - observer.time_axis, key=votes.__getitem__)

    def features(path: Path) -> Features:
        """A square array is read as most of the others are."""
        values = open_features(path)
        if observer.width not in values.shape:
            raise InputError(
                f"{path} has the shape {values.shape}, and the model was trained on "
                f"{observer.width} features a frame. Extract them with the network that made its "
                "training data."
            )
        is_square = values.shape[0] == values.shape[1]
        is_transposed = usual_axis() if is_square else values.shape[0] == observer.width
        return Features(values.T if is_transposed else values, path)

    def labels(path: Path) -> FrameLabels:
        return FrameLabels(read_labels(path, observer.card.description.classes), path)

    return features if form == "features" else labels if form == "labels" else Path
