"""The optional files that name groups of validation samples with metrics of their own."""

from collections.abc import Mapping
from pathlib import Path

import numpy as np

from trainables.data.text import read_columns, read_lines, read_rows
from trainables.datasets.rulstm.files import Action, Segment
from trainables.scores.next_action import Flags
from trainables.scores.vocabulary import KINDS, PARTS

MANY_SHOT_FILES = {f"many_shot_{part}": f"EPIC_many_shot_{part}s.csv" for part in PARTS}
SUBSET_FILES = {
    "unseen": "validation_unseen_participants_ids.csv",
    **{f"tail_{kind}": f"validation_tail_{kind}s_ids.csv" for kind in KINDS},
}


def read_groups(
    folder: Path, files: Mapping[str, str], segments: list[Segment], actions: list[Action]
) -> dict[str, Flags]:
    """For each group whose file exists, which of the segments are in it."""
    return {
        group: _many_shot(path, group.removeprefix("many_shot_"), segments, actions)
        if group in MANY_SHOT_FILES
        else _listed(path, segments)
        for group, name in files.items()
        if (path := folder / name).exists()
    }


def _many_shot(path: Path, part: str, segments: list[Segment], actions: list[Action]) -> Flags:
    of_action = [getattr(action, part) for action in actions]
    classes, last = [], max(of_action)
    for row in read_columns(path, [f"{part}_class"]):
        classes.append(row.integer(0, f"{part}_class"))
        if classes[-1] > last:
            raise row.error(f"the {part}s of actions.csv end at {last}. Use files of one dataset.")
    return np.isin([of_action[segment.action] for segment in segments], classes)


def _listed(path: Path, segments: list[Segment]) -> Flags:
    position_of = {segment.id: position for position, segment in enumerate(segments)}
    members = np.zeros(len(segments), bool)
    for row in read_rows(path) if read_lines(path) else []:
        if len(row.fields) > 1 or row.fields[0] not in position_of:
            raise row.error(
                f"validation.csv has no sample {','.join(row.fields)!r}. "
                "Write one of its ids on each line, with no header."
            )
        members[position_of[row.fields[0]]] = True
    return members
