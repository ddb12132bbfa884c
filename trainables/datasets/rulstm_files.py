"""RU-LSTM's CSV files: the action vocabulary and the lists of segments."""

from dataclasses import dataclass
from pathlib import Path

from trainables.data.text import Row, read_columns, read_rows
from trainables.errors import InputError

UNLABELLED = -1
MAX_CLASSES = 100_000


@dataclass(frozen=True)
class Action:
    name: str
    verb: int
    noun: int


@dataclass(frozen=True)
class Segment:
    """One action in a video. Frames count from 1, at 30 a second."""

    id: int
    video: str
    start: int
    end: int
    action: int = UNLABELLED


def read_actions(path: Path) -> list[Action]:
    """The vocabulary, in order of id."""
    actions: dict[int, Action] = {}
    pairs = set()
    for row in read_columns(path, ["id", "action", "verb", "noun"]):
        number = row.integer(0, "id")
        verb, noun = row.integer(2, "verb"), row.integer(3, "noun")
        if max(number, verb, noun) >= MAX_CLASSES:
            raise row.error(f"ids stop below {MAX_CLASSES:,}. Number the classes from 0.")
        if number in actions or (verb, noun) in pairs:
            raise row.error("an earlier line has this id, or this verb and noun. Remove one.")
        actions[number] = Action(row.fields[1], verb, noun)
        pairs.add((verb, noun))
    if gaps := set(range(len(actions))) - set(actions):
        raise InputError(f"{path} has no action {min(gaps)}. Number the actions from 0, no gaps.")
    return [actions[number] for number in range(len(actions))]


def read_segments(path: Path, actions: list[Action], *, labelled: bool) -> list[Segment]:
    """The rows of a split file. Unless `labelled`, label columns are ignored."""
    segments: dict[int, Segment] = {}
    for row in read_rows(path):
        _check_layout(row, labelled)
        number = row.integer(0, "id")
        start, end = row.integer(2, "start frame"), row.integer(3, "end frame")
        if end < start:
            raise row.error(f"the action ends at frame {end}, before its start. Correct the row.")
        if number in segments:
            raise row.error(f"an earlier line has the id {number}. Give each row its own.")
        action = _action_of(row, actions) if labelled else UNLABELLED
        segments[number] = Segment(number, row.fields[1], start, end, action)
    return list(segments.values())


def _check_layout(row: Row, labelled: bool) -> None:
    if "start_timestamp" in row.fields:
        raise row.error(
            "this is an official EPIC-KITCHENS label file, whose frames count at 50 or 60 a "
            "second. Use RU-LSTM's file, which counts at 30 as the features do."
        )
    if row.fields[0].startswith("P") and "_" in row.fields[0]:
        raise row.error(f"{row.fields[0]!r} is an EPIC-KITCHENS-100 id. Use the EK55 files.")
    if len(row.fields) != 7 and (labelled or len(row.fields) != 4):
        columns = "id, video, start frame, end frame" + (", verb, noun, action" if labelled else "")
        raise row.error(f"there are {len(row.fields)} values. Write {columns}, with no header.")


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
