"""The tallies of `scores.next_action`, made where the logits are."""

import torch
from torch import Tensor
from torch.nn import functional

from trainables.scores.vocabulary import PARTS, Vocabulary


class DeviceTallies:
    def __init__(self, vocabulary: Vocabulary, device: torch.device) -> None:
        self._of_action = [torch.from_numpy(vocabulary.of_action[p]).to(device) for p in PARTS]
        # A product with these sums in a fixed order, which `index_add` on a GPU does not.
        self._members = [functional.one_hot(classes).float() for classes in self._of_action]

    def __call__(self, logits: Tensor, actions: Tensor) -> Tensor:
        """[B, C] logits and [B] labels to [B, 3, 2]: the verb's, the noun's and the action's."""
        probabilities = logits.softmax(dim=1)
        pairs = zip(self._members, self._of_action, strict=True)
        parts = [_tally(probabilities @ members, classes[actions]) for members, classes in pairs]
        return torch.stack([*parts, _tally(logits, actions)], dim=1)


def _tally(scores: Tensor, labels: Tensor) -> Tensor:
    ranks = scores.shape[1] - 1 - (scores < scores.gather(1, labels[:, None])).sum(dim=1)
    rivals = scores.scatter(1, labels[:, None], -torch.inf)
    return torch.stack([ranks, labels.where(ranks == 0, rivals.argmax(dim=1))], dim=1)
