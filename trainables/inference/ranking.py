"""From the probabilities of actions to named classes, annotations included."""

from collections.abc import Iterator

import numpy as np

from trainables.data.prepared import Description
from trainables.inference.observer import Answer
from trainables.scores.vocabulary import PARTS
from trainables.settings import ACTION
from trainables.tasks.breakdowns import names_of


class Ranking:
    """An annotation's class is as likely as all its actions together, so the kinds agree."""

    def __init__(self, description: Description) -> None:
        self._kinds = {ACTION: (np.arange(len(description.classes)), description.classes)}
        for kind, own in description.annotations.items():
            is_numbered = kind in PARTS and description.task == "next-action"
            names = names_of(description, kind) if is_numbered else own.names
            self._kinds[kind] = np.array(own.of_action), names

    def rows(self, answer: Answer, top: int) -> Iterator[tuple[str, int, str, float]]:
        """Each kind's `top` classes: the kind, a rank from 1, the name and the probability."""
        for kind, (of_action, names) in self._kinds.items():
            probabilities = np.bincount(of_action, answer.probabilities, len(names))
            merits = probabilities.copy()
            if answer.chosen is not None:
                merits[of_action[answer.chosen]] = np.inf
            # Sorting thousands of classes would take longer than the network does.
            count = min(top, len(merits))
            best = np.flatnonzero(merits >= np.partition(merits, -count)[-count])
            best = best[np.argsort(-merits[best], kind="stable")[:count]]
            for rank, number in enumerate(best.tolist(), start=1):
                yield kind, rank, names[number], min(1.0, float(probabilities[number]))
