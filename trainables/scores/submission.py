"""Reading and tallying a challenge file that any program may have written."""

import json
import zlib
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import filterfalse
from pathlib import Path
from typing import Annotated, Any
from zipfile import BadZipFile, ZipFile

import numpy as np
from numpy.typing import NDArray
from pydantic import BaseModel, Field, ValidationError

from trainables.data import limits
from trainables.data.arrow import Integers
from trainables.errors import InputError
from trainables.scores.challenge import NUM_LISTED_ACTIONS
from trainables.scores.next_action import Tallies, tally
from trainables.scores.vocabulary import PARTS, Vocabulary

_NO_ACTION = -1
_NUM_PAIRED = 10  # The best 5 pairs are among those of the best verbs and the best nouns.

_Scores = Annotated[
    dict[str, Annotated[float, Field(strict=True, allow_inf_nan=False)]], Field(min_length=1)
]


class _Entry(BaseModel):
    verb: _Scores
    noun: _Scores
    action: _Scores | None = None


@dataclass(frozen=True)
class Submission:
    """A file's entries by sample id, which are not yet checked."""

    name: str
    results: dict[str, Any]

    def tallies(
        self, ids: Sequence[str], labels: Mapping[str, Integers], vocabulary: Vocabulary
    ) -> tuple[Tallies, list[str]]:
        """The tallies of these samples, and notes on how the actions were read."""
        reader = _EntryReader(vocabulary)
        rows, lengths = [], {}
        for row, sample in enumerate(ids):
            try:
                entry = _validated(self.results[sample])
                rows.append(reader.tallies(entry, {kind: labels[kind][row] for kind in labels}))
            except InputError as error:
                raise InputError(f"{self.name}, sample {sample}: {error}") from None
            lengths[len(entry.action or ())] = sample
        tallies = {kind: np.concatenate([row[kind] for row in rows]) for kind in labels}
        return tallies, self._notes(lengths, min(NUM_LISTED_ACTIONS, len(vocabulary.pairs)))

    def _notes(self, sample_by_length: dict[int, str], usual: int) -> list[str]:
        if set(sample_by_length) == {0}:
            return ["The file lists no actions, so they are built from verbs and nouns."]
        if 0 in sample_by_length:
            raise InputError(
                f"{self.name}, sample {sample_by_length[0]}: there is no action, though other "
                "samples have one. Give it for all samples or for none."
            )
        return [
            f"Sample {sample} lists {length} actions. The challenge wants {NUM_LISTED_ACTIONS}."
            for length, sample in sample_by_length.items()
            if length not in (usual, NUM_LISTED_ACTIONS)
        ][:1]


def read_submissions(path: Path) -> Iterator[Submission]:
    """A JSON file, or each of those in a zip."""
    try:
        if path.suffix.lower() != ".zip":
            limits.CHALLENGE_BYTES.check(path, path.stat().st_size)
            yield _parsed(str(path), path.read_bytes())
            return
        with ZipFile(path) as archive:
            names = [name for name in archive.namelist() if name.lower().endswith(".json")]
            if not (names := [name for name in names if not Path(name).name.startswith(".")]):
                raise InputError(f"{path} holds no .json file. Add the predictions to it.")
            for name in names:
                limits.CHALLENGE_BYTES.check(f"{path}/{name}", archive.getinfo(name).file_size)
                yield _parsed(f"{path}/{name}", archive.read(name))
    except (OSError, BadZipFile, zlib.error, EOFError, RuntimeError) as error:
        raise InputError(f"Cannot read {path}: {error}. Write the file again.") from None


def plain_id(text: str) -> str:
    """The challenges drop the zeros that pad a numeric id."""
    return text.lstrip("0") or "0" if text.isdecimal() else text


def _parsed(name: str, content: bytes) -> Submission:
    def unique(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
        if len(values := dict(pairs)) < len(pairs):
            [(key, _)] = Counter(key for key, _ in pairs).most_common(1)
            raise InputError(f"{name} gives {key!r} twice in one object. Keep one.")
        return values

    try:
        document = json.loads(content, object_pairs_hook=unique)
    except ValueError as error:
        raise InputError(f"{name} is not JSON: {error}. Give a challenge file.") from None
    if not isinstance(document, dict) or not isinstance(document.get("results"), dict):
        raise InputError(f'{name} has no "results". Put the samples in that object, by id.')
    results = [(plain_id(sample.strip()), entry) for sample, entry in document["results"].items()]
    return Submission(name, unique(results))


def _validated(entry: object) -> _Entry:
    try:
        return _Entry.model_validate(entry)
    except ValidationError as error:
        first = error.errors()[0]
        problem = f"{' '.join(map(str, first['loc']))}: {first['msg']}"
        raise InputError(
            f"{problem if first['loc'] else 'it is not an object'}. "
            "Give verb, noun and action as objects from classes to finite numbers."
        ) from None


class _EntryReader:
    def __init__(self, vocabulary: Vocabulary) -> None:
        self._keys = {
            part: dict.fromkeys(map(str, range(vocabulary.sizes[part]))) for part in PARTS
        }
        self._action_named = {f"{v},{n}": action for action, (v, n) in enumerate(vocabulary.pairs)}

    def tallies(self, entry: _Entry, labels: Mapping[str, int]) -> Tallies:
        parts = {part: self._every_class(getattr(entry, part), part) for part in PARTS}
        actions, scores = self._listed(entry.action) if entry.action else self._paired(**parts)
        return {
            **{part: tally(parts[part][None], np.array([labels[part]])) for part in PARTS},
            "action": _tally_among(actions, scores, labels["action"]),
        }

    def _every_class(self, scores: dict[str, float], part: str) -> NDArray[np.float64]:
        keys = self._keys[part]
        if wrong := scores.keys() ^ keys.keys():
            problem = "is not a class" if min(wrong) in scores else "has no score"
            raise InputError(
                f"the {part} {min(wrong)!r} {problem}. Score each {part} from 0 to {len(keys) - 1}."
            )
        return np.array([scores[key] for key in keys])

    def _listed(self, scores: dict[str, float]) -> tuple[Integers, NDArray[np.float64]]:
        for name in filterfalse(self._action_named.__contains__, scores):
            verb, _, noun = name.partition(",")
            if verb not in self._keys["verb"] or noun not in self._keys["noun"]:
                raise InputError(
                    f'the action {name!r} is no pair of classes. Write "VERB,NOUN" with two ids '
                    "and no space."
                )
        return self._actions(scores), np.array(list(scores.values()))

    def _actions(self, names: Iterable[str]) -> Integers:
        return np.array([self._action_named.get(name, _NO_ACTION) for name in names])

    def _paired(
        self, verb: NDArray[np.float64], noun: NDArray[np.float64]
    ) -> tuple[Integers, NDArray[np.float64]]:
        """The evaluator multiplies the two softmaxes, which orders pairs as these sums do."""
        verbs, nouns = (scores.argsort()[-_NUM_PAIRED:].tolist() for scores in (verb, noun))
        names = (f"{v},{n}" for v in verbs for n in nouns)
        return self._actions(names), np.add.outer(verb[verbs], noun[nouns]).ravel()


def _tally_among(actions: Integers, scores: NDArray[np.float64], label: int) -> Integers:
    """Pairs that are no action of the dataset take up ranks too. An unlisted label is a miss."""
    if label not in actions:
        return np.array([[max(len(actions), NUM_LISTED_ACTIONS), actions[scores.argmax()]]])
    [(rank, choice)] = tally(scores[None], np.flatnonzero(actions == label))
    return np.array([[rank, actions[choice]]])
