"""Top-k accuracy, and the file of predictions for recognition."""

import csv
from collections.abc import Iterable
from pathlib import Path

import numpy as np

from trainables.data.arrow import Floats, Integers
from trainables.data.text import as_cell
from trainables.rounds import Score

PREDICTIONS_FILE = "predictions.csv"


def ranks(scores: Floats, labels: Integers) -> Integers:
    """How many classes come before each label in [n or 1, C] scores. Ties go to the lower class."""
    own = np.take_along_axis(scores, labels[:, None], axis=1)
    earlier = np.arange(scores.shape[1]) < labels[:, None]
    return np.asarray(((scores > own) | ((scores == own) & earlier)).sum(axis=1))


def score(ranks: Integers, labels: Integers) -> Score:
    hits = 100.0 * (ranks == 0)
    counts = np.bincount(labels)
    metrics = {
        "top1": hits.mean(),
        "top5": 100 * (ranks < 5).mean(),
        "mean_class_accuracy": (np.bincount(labels, hits)[counts > 0] / counts[counts > 0]).mean(),
        "samples": len(labels),
    }
    return Score(value=metrics["top1"], metrics=metrics, contributions=hits.tolist())


def write_predictions(folder: Path, rows: Iterable[tuple[str, str, float]]) -> None:
    with (folder / PREDICTIONS_FILE).open("w", encoding="utf-8", newline="") as file:
        writer = csv.writer(file, lineterminator="\n")
        writer.writerow(["id", "label", "score"])
        writer.writerows((as_cell(id_), as_cell(label), f"{p:.6f}") for id_, label, p in rows)
