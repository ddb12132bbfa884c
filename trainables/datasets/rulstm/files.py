"""RU-LSTM's CSV files: the action vocabulary and the lists of segments."""

import re
from dataclasses import dataclass, replace
from pathlib import Path

from trainables.data import limits
from trainables.data.text import Row, read_columns, read_rows
from trainables.errors import InputError
from trainables.scores.vocabulary import Vocabulary

UNLABELLED = -1
EGTEA_SPLITS = (1, 2, 3)
OFFICIAL = (
    "an official EPIC-KITCHENS label file, whose frames count at 50 or 60 a second. "
    "Use RU-LSTM's file, which counts at 30 as the features do."
)

_OF_OFFICIAL_FILES = re.compile(r"start_timestamp|\d\d:\d\d:\d\d\.\d+", re.IGNORECASE)


@dataclass(frozen=True)
class Action:
    name: str
    verb: int
    noun: int


@dataclass(frozen=True)
class Segment:
    """One action in a video. Frames count from 1, at 30 a second."""

    id: str
    video: str
    start: int
    end: int
    action: int = UNLABELLED


def vocabulary_of(actions: list[Action]) -> Vocabulary:
    return Vocabulary([action.verb for action in actions], [action.noun for action in actions])


def read_actions(path: Path) -> list[Action]:
    """EPIC-KITCHENS' vocabulary, in order of id."""
    return _numbered(path, read_columns(path, ["id", "action", "verb", "noun"]))


def read_egtea_actions(path: Path) -> list[Action]:
    """EGTEA's vocabulary, whose lines read `3, 3_3, Cut_tomato`."""
    rows = []
    for row in read_rows(path):
        if len(row.fields) != 3 or row.fields[1].count("_") != 1:
            raise row.error(
                "this is not a line of EGTEA's actions. Write the id, VERB_NOUN as two ids, and "
                "the name, with no header."
            )
        number, pair, name = row.fields
        rows.append(replace(row, fields=[number, name, *pair.split("_")]).checked())
    return _numbered(path, rows)


def read_segments(
    path: Path, actions: list[Action], *, labelled: bool, numeric_ids: bool = True
) -> list[Segment]:
    """The rows of a split file. Unless `labelled`, label columns are ignored."""
    segments: dict[str, Segment] = {}
    for row in read_rows(path):
        _check_layout(row.checked(), labelled)
        start, end = row.integer(2, "start frame"), row.integer(3, "end frame")
        if end < start:
            raise row.error(f"the action ends at frame {end}, before its start. Correct the row.")
        if (name := _id_of(row, numeric_ids)) in segments:
            raise row.error(f"an earlier line has the id {name}. Give each row its own.")
        action = _action_of(row, actions) if labelled else UNLABELLED
        segments[name] = Segment(name, row.fields[1], start, end, action)
    return list(segments.values())


def _numbered(path: Path, rows: list[Row]) -> list[Action]:
    """From rows of an id, a name, a verb and a noun."""
    actions: dict[int, Action] = {}
    pairs = set()
    for row in rows:
        number = row.integer(0, "id")
        verb, noun = row.integer(2, "verb"), row.integer(3, "noun")
        if max(number, verb, noun) >= limits.CLASSES.most:
            raise row.error(f"ids stop below {limits.CLASSES.most:,}. Number the classes from 0.")
        if number in actions or (verb, noun) in pairs:
            raise row.error("an earlier line has this id, or this verb and noun. Remove one.")
        actions[number] = Action(row.fields[1], verb, noun)
        pairs.add((verb, noun))
    if gaps := set(range(len(actions))) - set(actions):
        raise InputError(f"{path} has no action {min(gaps)}. Number the actions from 0, no gaps.")
    return [actions[number] for number in range(len(actions))]


def _check_layout(row: Row, labelled: bool) -> None:
    if any(map(_OF_OFFICIAL_FILES.fullmatch, row.fields)):
        raise row.error(f"this is {OFFICIAL}")
    if len(row.fields) != 7 and (labelled or len(row.fields) != 4):
        columns = "id, video, start frame, end frame" + (", verb, noun, action" if labelled else "")
        raise row.error(f"there are {len(row.fields)} values. Write {columns}, with no header.")
    if not all(row.fields[:2]):
        raise row.error("the id or the video is missing. Fill it in.")


def _id_of(row: Row, numeric: bool) -> str:
    text = row.fields[0]
    if numeric and text.startswith("P") and "_" in text:
        raise row.error(f"{text!r} is an EPIC-KITCHENS-100 id. Use the sweep epic100.")
    if not numeric and text.isdecimal():
        raise row.error(f"{text!r} is no EPIC-KITCHENS-100 id. For EK55, use the sweep epic.")
    return str(row.integer(0, "id")) if numeric else text


def _action_of(row: Row, actions: list[Action]) -> int:
    number = row.integer(6, "action")
    if number >= len(actions):
        raise row.error(f"actions.csv has no action {number}. Use files of one dataset.")
    action = actions[number]
    if (row.integer(4, "verb"), row.integer(5, "noun")) != (action.verb, action.noun):
        raise row.error(
            f"actions.csv gives action {number} the verb {action.verb} and the noun "
            f"{action.noun}, but this row does not. Use files of one dataset."
        )
    return number
