"""The JSON file that the EPIC-KITCHENS-55 anticipation challenge accepts."""

from collections.abc import Iterable, Iterator
from itertools import chain
from pathlib import Path

import torch
from pydantic_core import to_json
from torch import Tensor

from trainables.data.arrow import Integers
from trainables.tasks.vocabulary import PARTS, Vocabulary

NUM_LISTED_ACTIONS = 100


def write_challenge(
    path: Path,
    batches: Iterable[tuple[Integers, Tensor]],
    discarded_ids: Integers,
    vocabulary: Vocabulary,
) -> None:
    """Write each batch of ids and [B, C] logits. Discarded samples get zeros, as in RU-LSTM."""
    pairs = zip(*(vocabulary.of_action[part].tolist() for part in PARTS), strict=True)
    names = [f"{verb},{noun}" for verb, noun in pairs]
    blank = vocabulary.scores(torch.zeros(len(discarded_ids), len(names)))
    scored = chain(
        ((ids, vocabulary.scores(logits)) for ids, logits in batches),
        [(discarded_ids, {kind: torch.zeros_like(scores) for kind, scores in blank.items()})],
    )
    entries = (entry for ids, scores in scored for entry in _entries(ids, scores, names))
    with path.open("wb") as file:  # An entry at a time: as one object, a test set takes gigabytes.
        file.write(b'{"version":"0.1","challenge":"action_anticipation","results":{')
        file.writelines(b"," + entry if index else entry for index, entry in enumerate(entries))
        file.write(b"}}")


def _entries(ids: Integers, scores: dict[str, Tensor], names: list[str]) -> Iterator[bytes]:
    best = scores["action"].topk(min(NUM_LISTED_ACTIONS, len(names)))
    for row, sample in enumerate(ids):
        listed = [names[action] for action in best.indices[row].tolist()]
        entry = {
            **{part: dict(enumerate(scores[part][row].tolist())) for part in PARTS},
            "action": dict(zip(listed, best.values[row].tolist(), strict=True)),
        }
        yield b'"%d":%s' % (sample, to_json(entry))
