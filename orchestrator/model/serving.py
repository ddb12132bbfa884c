"""What `mlflow.pyfunc.load_model` makes of a saved model: a table of samples in, a table out."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
import pandas as pd
from mlflow import MlflowException

from trainables.errors import InputError, unknown
from trainables.inference.model import Sample, SavedModel
from trainables.inference.recordings import Features, FrameLabels, Recording


class ServedModel:
    """A video comes as its file's bytes, so no request can name a file on the server."""

    def __init__(self, folder: Path) -> None:
        self._model = SavedModel(folder)
        self._numbers = {name: n for n, name in enumerate(self._model.card.description.classes)}

    def predict(self, table: pd.DataFrame) -> pd.DataFrame:
        with _as_bad_request(), TemporaryDirectory(prefix="cyclesweep-") as scratch:
            rows = enumerate(table.to_dict("records"))
            samples = (self._sample(number, row, Path(scratch)) for number, row in rows)
            return pd.DataFrame(self._model.predict(samples), columns=list(self._model.columns))

    def _sample(self, number: int, row: dict[str, Any], scratch: Path) -> Sample:
        given = {name: value for name, value in row.items() if pd.isna(value) is not True}
        id_, observer = given.pop("id", str(number)), self._model.observer
        if len(forms := [form for form in observer.forms if form in given]) != 1:
            raise InputError(f"Row {number} needs one value for {' or '.join(observer.forms)}.")
        value, origin = given.pop(forms[0]), f"Row {number}"
        recording: Recording
        if forms == ["video"]:
            (recording := scratch / f"row-{number}").write_bytes(value)
        else:
            recording = (self._labels if forms == ["labels"] else _features)(value, origin)
        return Sample(id_, recording, observer.question().updated(given))

    def _labels(self, names: list[str], origin: str) -> FrameLabels:
        for name in dict.fromkeys(names):
            if name not in self._numbers:
                raise InputError(f"{origin}: {unknown('class', str(name), self._numbers)}")
        return FrameLabels(np.array([self._numbers[name] for name in names], np.int64), origin)


def _features(frames: list[list[float]], origin: str) -> Features:
    if len(set(map(len, frames))) != 1:
        raise InputError(f"{origin} needs a list of frames, each with as many features.")
    return Features(np.asarray(frames), origin)


@contextmanager
def _as_bad_request() -> Iterator[None]:
    """MLflow's server passes on the message of its own exception alone."""
    try:
        yield
    except InputError as error:
        raise MlflowException.invalid_parameter_value(str(error)) from None


def _load_pyfunc(path: str) -> ServedModel:
    """MLflow calls this by its name."""
    with _as_bad_request():
        return ServedModel(Path(path).absolute())
