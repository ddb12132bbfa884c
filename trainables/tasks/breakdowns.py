"""What the tasks' breakdowns are made of. Examples are picked by a rule, and never for merit."""

from collections.abc import Sequence
from itertools import groupby
from typing import Any

import numpy as np
from numpy.typing import NDArray

from trainables.breakdown import ClassScores, Guess, Spans
from trainables.data.arrow import Floats, Integers
from trainables.data.prepared import Description
from trainables.files import digest
from trainables.settings import ACTION

NUM_GUESSES = 12
NUM_LIKELIEST = 5


def evenly_spaced(total: int, count: int) -> list[int]:
    """At most `count` positions among `total`, with the first and the last."""
    return sorted(set(np.linspace(0, total - 1, min(count, total)).round().astype(int).tolist()))


def names_of(description: Description, kind: str) -> list[str]:
    """Verbs and nouns have only numbers, so each is shown with the first action that has it."""
    if kind == ACTION:
        return description.classes
    parts = description.annotations[kind]
    first = dict(zip(parts.of_action[::-1], description.classes[::-1], strict=True))
    return [f"{name}, as in {first.get(number)}" for number, name in enumerate(parts.names)]


def class_scores(names: Sequence[str], counts: Integers, scores: NDArray[Any]) -> ClassScores:
    """From [C] counts and percentages."""
    present = np.flatnonzero(counts)
    return ClassScores(
        names=[names[number] for number in present.tolist()],
        counts=counts[present].tolist(),
        scores=scores[present].round(3).tolist(),
    )


def hits_by_class(names: Sequence[str], labels: Integers, hits: NDArray[np.bool_]) -> ClassScores:
    counts = np.bincount(labels)
    return class_scores(names, counts, 100 * np.bincount(labels, hits) / counts.clip(min=1))


def truth_of(names: Sequence[str], samples: NDArray[Any], labels: Integers) -> str:
    return digest(sorted(zip(map(str, samples), (names[n] for n in labels), strict=True)))


def spans(names: Sequence[str], labels: Integers) -> Spans:
    return [(names[label], len(list(frames))) for label, frames in groupby(labels.tolist())]


class Guesses:
    """Keeps evenly spaced samples of a list as its batches go by."""

    def __init__(self, names: Sequence[str], samples: NDArray[Any], labels: Integers) -> None:
        self._names, self._samples, self._labels = names, samples, labels
        self._wanted, self._num_seen = evenly_spaced(len(samples), NUM_GUESSES), 0
        self.kept: list[Guess] = []

    def add(self, probabilities: Floats, ranks: Integers) -> None:
        """The next batch's [B, C] probabilities, and the [B] ranks of its labels, from 0."""
        first, self._num_seen = self._num_seen, self._num_seen + len(ranks)
        for position in (p for p in self._wanted if first <= p < self._num_seen):
            own = probabilities[position - first]
            likeliest = np.argsort(-own, kind="stable")[:NUM_LIKELIEST]
            guess = Guess(
                sample=str(self._samples[position]),
                truth=self._names[self._labels[position]],
                rank=int(ranks[position - first]) + 1,
                likeliest=[(self._names[n], round(float(own[n]), 4)) for n in likeliest],
            )
            self.kept.append(guess)
