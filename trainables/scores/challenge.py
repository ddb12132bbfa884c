"""Writing the JSON files that the EPIC-KITCHENS anticipation challenges accept."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from zipfile import ZIP_DEFLATED, ZipFile

import numpy as np
from pydantic_core import to_json

from trainables.data.arrow import Floats
from trainables.scores.vocabulary import PARTS, Vocabulary

NUM_LISTED_ACTIONS = 100

Header = Mapping[str, str | int]
Batch = tuple[Iterable[str], Mapping[str, Floats]]
"""Sample ids, and their scores of each kind."""


def write_challenge(
    path: Path, header: Header, batches: Iterable[Batch], vocabulary: Vocabulary
) -> None:
    names = [f"{verb},{noun}" for verb, noun in vocabulary.pairs]
    entries = (entry for batch in batches for entry in _entries(batch, names))
    with path.open("wb") as file:  # An entry at a time: as one object, a test set takes gigabytes.
        file.write(to_json(header).removesuffix(b"}") + b',"results":{')
        file.writelines(b"," + entry if index else entry for index, entry in enumerate(entries))
        file.write(b"}}")


def write_zip(path: Path, files: Sequence[Path]) -> None:
    with ZipFile(path, "w", ZIP_DEFLATED, compresslevel=1) as archive:
        for file in files:
            archive.write(file, file.name)


def _entries(batch: Batch, names: list[str]) -> Iterator[bytes]:
    ids, scores = batch
    count = min(NUM_LISTED_ACTIONS, len(names))
    for row, sample in enumerate(ids):
        actions = scores["action"][row]
        best = np.argpartition(actions, -count)[-count:]
        best = best[np.argsort(-actions[best])]
        listed = [names[action] for action in best.tolist()]
        entry = {
            **{part: dict(enumerate(scores[part][row].tolist())) for part in PARTS},
            "action": dict(zip(listed, actions[best].tolist(), strict=True)),
        }
        yield to_json(sample) + b":" + to_json(entry)
