"""Rating anyone's `predictions.csv`."""

from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np

from trainables.data.prepared import Rating
from trainables.data.text import as_cell, read_columns, tidy
from trainables.errors import InputError, unknown
from trainables.scores import recognition

Truth = Mapping[str, int]
"""The label of each id."""


def rate(
    lists: Mapping[str, Truth],
    classes: list[str],
    predictions: Path,
    unlabelled: Sequence[str] = (),
) -> list[Rating]:
    """Each file is rated on the one of the labelled `lists` that has most of its ids."""
    found = predictions.rglob(recognition.PREDICTIONS_FILE)
    visible = (f for f in found if not any(p[0] == "." for p in f.relative_to(predictions).parts))
    if not (files := [predictions] if predictions.is_file() else sorted(visible)):
        raise InputError(f"{predictions} holds no {recognition.PREDICTIONS_FILE}.")
    return [_rate(file, lists, classes, unlabelled) for file in files]


def _rate(
    file: Path, lists: Mapping[str, Truth], classes: list[str], unlabelled: Sequence[str]
) -> Rating:
    all_rows, unknowable = read_columns(file, ["id", "label"]), _spellings(unlabelled)
    if not (rows := [row for row in all_rows if row.fields[0] not in unknowable]):
        raise InputError(f"{file} has only clips whose labels the data lacks. Add those labels.")
    given = {row.fields[0] for row in rows}
    spellings = {name: _spellings(list(truth)) for name, truth in lists.items()}
    name = max(lists, key=lambda name: len(given & spellings[name].keys()))
    number_of, position_of = _spellings(classes), spellings[name]
    labels = np.array(list(lists[name].values()))
    guesses = np.full(len(labels), -1)
    for row in rows:
        id_, label = row.fields
        if id_ not in position_of:
            raise row.error(f"{id_!r} is not among the labelled ids of {name}. Remove its row.")
        if label not in number_of:
            raise row.error(unknown("class", label, classes))
        if guesses[position_of[id_]] >= 0:
            raise row.error(f"{id_!r} already has a prediction. Keep one.")
        guesses[position_of[id_]] = number_of[label]
    metrics = recognition.score((guesses != labels).astype(np.int64), labels).metrics
    del metrics["top5"]  # The file has one guess for each id.
    num_missing = int((guesses < 0).sum())
    notes = [f"{num_missing:,} ids have no prediction, and count as wrong."] * bool(num_missing)
    if num_unrated := len(all_rows) - len(rows):
        notes.append(f"{num_unrated:,} ids have no label in the data, and are not rated.")
    return Rating(name=f"{file}, on {name}", metrics=metrics, notes=notes)


def _spellings(names: Sequence[str]) -> dict[str, int]:
    return {text: n for n, name in enumerate(names) for text in (tidy(name), tidy(as_cell(name)))}
