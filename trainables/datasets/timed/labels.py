"""A spreadsheet of timed labels: which action happens when, who does it, and who is tested."""

from collections import defaultdict
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from pathlib import Path

from trainables.data import limits
from trainables.data.next_action import TEST, TRAIN
from trainables.data.text import Row, csv_text, read_columns
from trainables.datasets.people import SUBSETS, hold_out, named_in, people_of
from trainables.datasets.times import has_decimal_commas, read_time, written_time
from trainables.errors import InputError, unknown

LABELS_FILE, RATE_FILE = "labels.csv", "rate.txt"
COLUMNS, OPTIONAL_COLUMNS = ("video", "start", "end", "label"), ("person", "split")
MAX_OVERRUN_S = 1.0
"""People round the last action's end up."""

_PERSON, _SPLIT = 4, 5
_TEST_DRAW = 0  # Validation people are drawn with the split's number, which starts at 1.


@dataclass(frozen=True, order=True)
class Span:
    start_s: float
    end_s: float
    label: str
    row: Row = field(compare=False)


@dataclass(frozen=True)
class Labelled:
    """One video. `subset` is train, validation or test, and `spans` are in order of time."""

    person: str
    subset: str
    spans: list[Span]

    def beyond(self, length_s: float, overrun_s: float) -> list[Span]:
        return [s for s in self.spans if s.start_s >= length_s or s.end_s > length_s + overrun_s]

    def check_length(self, length_s: float, remedy: str, overrun_s: float = MAX_OVERRUN_S) -> None:
        for span in self.beyond(length_s, overrun_s):
            raise span.row.error(
                f"this runs from {span.start_s:g} to {span.end_s:g} s, but "
                f"{span.row.fields[0]} ends at {length_s:g} s. {remedy}"
            )


Sheet = Mapping[str, Labelled]
"""By video, in order of name."""


def read_sheet(path: Path, video_of: Callable[[Row], str], folder: Path | None = None) -> Sheet:
    """If no row is for testing, a fifth of the training people are.

    If no row names a person, the groups file of the data `folder` may.
    """
    rows = read_columns(path, COLUMNS, OPTIONAL_COLUMNS)
    _check_labels(rows)
    commas = has_decimal_commas(time for row in rows for time in row.fields[1:3])
    spans: dict[str, dict[Span, int]] = defaultdict(dict)
    for row in rows:
        span = _span(row, commas)
        if (line := spans[video_of(row)].setdefault(span, row.line)) != row.line:
            raise row.error(f"this repeats line {line}. Remove one of them.")
    rows_of = {video: [span.row for span in spans[video]] for video in sorted(spans)}
    people = _people(rows_of, folder)
    subsets = _with_test(_subsets(rows_of, people), people, path)
    return {v: Labelled(people[v], subsets[v], sorted(spans[v])) for v in rows_of}


def classes_of(sheet: Sheet) -> list[str]:
    return sorted({span.label for video in sheet.values() for span in video.spans})


def sheet_text(sheet: Sheet) -> str:
    """What `read_sheet` reads as this sheet, with every person and split spelled out."""
    rows = (
        [name, *map(written_time, (span.start_s, span.end_s)), span.label, own.person, own.subset]
        for name, own in sheet.items()
        for span in own.spans
    )
    return csv_text([[*COLUMNS, *OPTIONAL_COLUMNS], *rows])


def _span(row: Row, commas: bool) -> Span:
    _, start, end, label, *_ = row.fields
    start_s = read_time(row, start, "start", decimal_commas=commas)
    end_s = read_time(row, end, "end", decimal_commas=commas)
    if end_s < start_s:
        raise row.error(f"the end, {end}, is before the start, {start}. Correct one of them.")
    return Span(start_s, end_s, label, row)


def _check_labels(rows: list[Row]) -> None:
    first: dict[str, Row] = {}
    for row in rows:
        label = row.fields[3]
        if (other := first.setdefault(label.casefold(), row)).fields[3] != label:
            raise row.error(
                f"the label {label!r} differs only in case from {other.fields[3]!r} in line "
                f"{other.line}. Use one spelling."
            )
    limits.CLASSES.check(rows[0].path, len(first))
    if len(first) < 2:
        raise InputError(f"{rows[0].path} has one label. A forecast needs two or more.")


def _people(rows_of: Mapping[str, list[Row]], folder: Path | None) -> dict[str, str]:
    remedy = "Give each video one person, or one name for the group in it."
    if stated := _one_each(rows_of, _PERSON, lambda row: row.fields[_PERSON].casefold(), remedy):
        return stated
    people = people_of(rows_of, folder) if folder else {v: named_in(v) for v in rows_of}
    return {video: person.casefold() for video, person in people.items()}


def _subsets(rows_of: Mapping[str, list[Row]], people: Mapping[str, str]) -> dict[str, str]:
    def subset(row: Row) -> str:
        if (name := row.fields[_SPLIT].lower()) not in SUBSETS:
            raise row.error(unknown("split", name, list(dict.fromkeys(SUBSETS.values()))))
        return SUBSETS[name]

    by_person: dict[str, list[Row]] = defaultdict(list)
    for video, rows in rows_of.items():
        by_person[people[video]] += rows
    remedy = "Keep each person, and each video, in one split, or the score is inflated."
    stated = _one_each(by_person, _SPLIT, subset, remedy)
    return {video: stated.get(people[video], TRAIN) for video in rows_of}


def _one_each(
    rows_of: Mapping[str, list[Row]], column: int, value: Callable[[Row], str], remedy: str
) -> dict[str, str]:
    """An optional column's value for each group of rows. One row of a group is enough."""
    kind, values = (*COLUMNS, *OPTIONAL_COLUMNS)[column], {}
    if not any(row.fields[column] for rows in rows_of.values() for row in rows):
        return {}
    for name, rows in rows_of.items():
        if not (filled := [row for row in rows if row.fields[column]]):
            raise rows[0].error(f"{name} has no {kind}, though others have. Fill it in.")
        values[name] = value(filled[0])
        for row in filled:
            if value(row) != values[name]:
                raise row.error(
                    f"{name} has the {kind} {value(row)} here, and {values[name]} in line "
                    f"{filled[0].line}. {remedy}"
                )
    return values


def _with_test(subsets: dict[str, str], people: Mapping[str, str], path: Path) -> dict[str, str]:
    training = [video for video, subset in subsets.items() if subset == TRAIN]
    count, needed = len({people[video] for video in training}), 4 - len({TRAIN, *subsets.values()})
    if count < needed:
        raise InputError(
            f"{path} has {count} person(s) or video(s) to train on, and needs {needed}, as "
            "training, validation and test each take their own. Add videos, or, if scores on "
            "known people will do, give each video its own name in the person column."
        )
    if TEST in subsets.values():
        return subsets
    return subsets | dict.fromkeys(hold_out(training, people, _TEST_DRAW), TEST)
