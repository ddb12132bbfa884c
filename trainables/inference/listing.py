"""A spreadsheet of questions. Each row names a video, and may give what `--set` could."""

from collections import defaultdict
from collections.abc import Collection
from pathlib import Path

from trainables.data.text import Row, read_columns
from trainables.datasets.times import has_decimal_commas, read_time
from trainables.datasets.video_files import stem
from trainables.errors import InputError, unknown
from trainables.inference.questions import NextActionQuestion, Question, SegmentQuestion

_TIMES = ("start", "ahead_s")
_REQUIRED = {NextActionQuestion: ["start"], SegmentQuestion: ["first_frame", "last_frame"]}


def listed(path: Path, files: Collection[str], default: Question) -> list[tuple[str, Question]]:
    """Each row's file and question, with the rows of one file together."""
    required = _REQUIRED.get(type(default), [])
    optional = [name for name in type(default).model_fields if name not in required]
    rows = read_columns(path, ["video", *required], optional)
    cells = [dict(zip([*required, *optional], row.fields[1:], strict=True)) for row in rows]
    commas = has_decimal_commas(own.get(name, "") for own in cells for name in _TIMES)
    spellings = defaultdict(list)
    for file in files:
        spellings[_spelling(file)].append(file)

    def question(row: Row, values: dict[str, str]) -> Question:
        changes = {
            name: read_time(row, text, name, decimal_commas=commas) if name in _TIMES else text
            for name, text in values.items()
            if text
        }
        try:
            return default.updated(changes)
        except InputError as error:
            raise row.error(str(error)) from None

    def file_of(row: Row) -> str:
        if (name := row.fields[0]) in files:
            return name
        if not (found := spellings.get(_spelling(name))):
            raise row.error(unknown("video", name, files))
        if found[1:]:
            raise row.error(f"{name!r} could be {' or '.join(found)}. Write it in full.")
        return found[0]

    by_file = defaultdict(list)
    for row, values in zip(rows, cells, strict=True):
        by_file[file_of(row)].append(question(row, values))
    return [(file, own) for file, questions in by_file.items() for own in questions]


def _spelling(name: str) -> str:
    return stem(name, ".txt").replace("\\", "/").casefold()
