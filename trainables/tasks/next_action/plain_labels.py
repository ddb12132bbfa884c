"""The next action, where actions are plain labels and no challenge server reads the forecasts."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np

from trainables.data.arrow import Floats, Integers
from trainables.scores.recognition import ranks, write_predictions
from trainables.scores.vocabulary import Actions
from trainables.tasks.base import Predict, in_batches
from trainables.tasks.next_action.task import NextAction
from trainables.tasks.next_action.views import rows_of


class NextLabel(NextAction):
    def _scored_vocabulary(self) -> Actions:
        return Actions(self.num_classes)

    def _tally(self, rows: Integers, by_kind: dict[str, Floats]) -> Integers:
        """A tie goes to the lower class, as in the file. Else a class prior could score zero."""
        scores, labels = by_kind["action"], self._table["action"][rows]
        return np.stack([ranks(scores, labels), scores.argmax(axis=1)], axis=1)[:, None]

    def write_predictions(self, predict: Predict, folder: Path) -> None:
        def rows() -> Iterator[tuple[str, str, float]]:
            for views in in_batches(self.views("test")):
                scores, choices = predict(views)[:, 0].softmax(dim=-1).max(dim=-1)
                labels = [self.data.description.classes[choice] for choice in choices.tolist()]
                ids = self._table["id"][rows_of(views)]
                yield from zip(ids, labels, scores.tolist(), strict=True)

        write_predictions(folder, rows())
