"""Actions as pairs of a verb and a noun."""

from collections.abc import Mapping

import torch
from torch import Tensor

from trainables.data.prepared import Annotation

PARTS = ("verb", "noun")


class Vocabulary:
    def __init__(self, annotations: Mapping[str, Annotation]) -> None:
        self.of_action = {part: torch.tensor(annotations[part].of_action) for part in PARTS}
        self._sizes = {part: len(annotations[part].names) for part in PARTS}

    def labels(self, actions: Tensor) -> dict[str, Tensor]:
        return {**{part: self.of_action[part][actions] for part in PARTS}, "action": actions}

    def scores(self, logits: Tensor) -> dict[str, Tensor]:
        """Verb and noun probabilities, summed over their actions, and the [B, C] logits."""
        probabilities = logits.softmax(dim=1)
        sums = {
            part: logits.new_zeros(len(logits), size).index_add_(
                1, self.of_action[part], probabilities
            )
            for part, size in self._sizes.items()
        }
        return {**sums, "action": logits}
