"""The kinds of class that are scored: actions, and any verbs and nouns that they consist of."""

from collections.abc import Sequence

import numpy as np

from trainables.data.arrow import Floats, Integers

PARTS = ("verb", "noun")
KINDS = (*PARTS, "action")


class Actions:
    """Actions that have no parts."""

    def __init__(self, count: int) -> None:
        self.sizes = {"action": count}

    def labels(self, actions: Integers) -> dict[str, Integers]:
        return {"action": actions}

    def scores(self, logits: Floats) -> dict[str, Floats]:
        return {"action": logits}

    def zeros(self, count: int) -> dict[str, Floats]:
        """The scores of samples that have no prediction."""
        return {kind: np.zeros((count, size), np.float32) for kind, size in self.sizes.items()}


class Vocabulary(Actions):
    """Actions as pairs of a verb and a noun."""

    def __init__(self, verb_of_action: Sequence[int], noun_of_action: Sequence[int]) -> None:
        self.of_action = {"verb": np.array(verb_of_action), "noun": np.array(noun_of_action)}
        self.pairs = list(zip(verb_of_action, noun_of_action, strict=True))
        self.sizes = {part: int(self.of_action[part].max()) + 1 for part in PARTS}
        self.sizes["action"] = len(self.pairs)

    def labels(self, actions: Integers) -> dict[str, Integers]:
        return {**{part: self.of_action[part][actions] for part in PARTS}, "action": actions}

    def scores(self, logits: Floats) -> dict[str, Floats]:
        """Verb and noun probabilities, summed over their actions, and the [B, C] logits."""
        with np.errstate(invalid="ignore"):  # The training loop reports logits that diverged.
            probabilities = np.exp(logits - logits.max(axis=1, keepdims=True))
        probabilities /= probabilities.sum(axis=1, keepdims=True)
        return {**{part: self._summed(probabilities, part) for part in PARTS}, "action": logits}

    def _summed(self, probabilities: Floats, part: str) -> Floats:
        order = np.argsort(self.of_action[part], kind="stable")
        used, starts = np.unique(self.of_action[part][order], return_index=True)
        sums = np.zeros((len(probabilities), self.sizes[part]), np.float32)
        sums[:, used] = np.add.reduceat(probabilities.take(order, axis=1), starts, axis=1)
        return sums
