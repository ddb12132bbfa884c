"""Reading the text files that people write, with errors that give the file and the line."""

import csv
import io
import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from trainables.errors import InputError

MAX_INTEGER_DIGITS = 12


@dataclass(frozen=True)
class Row:
    """A line that is not blank, split into tidy fields, of which the last is not empty."""

    path: Path
    line: int
    fields: list[str]

    def error(self, problem: str) -> InputError:
        return InputError(f"{self.path}, line {self.line}: {problem}")

    def integer(self, column: int, meaning: str) -> int:
        text = self.fields[column]
        if not text.isdecimal() or len(text) > MAX_INTEGER_DIGITS:
            raise self.error(f"the {meaning} is {text!r}. Write a whole number, 0 or more.")
        return int(text)


def tidy(text: str) -> str:
    """One spelling for text that looks the same: plain single spaces, and composed accents."""
    return " ".join(unicodedata.normalize("NFC", text).split())


def as_cell(text: str) -> str:
    """Spreadsheets run a cell that starts like a formula, unless it starts with an apostrophe."""
    return f"'{text}" if text.lstrip().startswith(("=", "+", "-", "@")) else text


def read_text(path: Path) -> str:
    try:
        return path.read_text(encoding="utf-8-sig")
    except UnicodeDecodeError:
        raise InputError(f"{path} is not UTF-8 text. Save it again as UTF-8.") from None
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}. Restore the file.") from None


def read_lines(path: Path) -> list[tuple[int, str]]:
    """The lines that are not blank, stripped, each with its number."""
    lines = enumerate(map(str.strip, read_text(path).split("\n")), start=1)
    return [(number, line) for number, line in lines if line]


def read_rows(path: Path) -> list[Row]:
    """The rows of a file that commas, semicolons or tabs divide. There is at least one."""
    text = read_text(path)
    delimiter = max(",;\t", key=text.lstrip().partition("\n")[0].count)
    reader = csv.reader(io.StringIO(text), delimiter=delimiter, skipinitialspace=True)
    try:
        rows = [Row(path, reader.line_num, list(map(tidy, row))) for row in reader]
    except csv.Error as error:
        raise InputError(f"{path}, line {reader.line_num}: {error}. Check its quotes.") from None
    for row in rows:
        while row.fields and not row.fields[-1]:
            row.fields.pop()
    rows = [row for row in rows if row.fields]
    if not rows:
        raise InputError(f"{path} is empty. Restore the file.")
    return rows


def read_columns(path: Path, columns: Sequence[str], optional: Sequence[str] = ()) -> list[Row]:
    """The rows below a header, reduced to these columns. Only `optional` values may be empty."""
    header, *rows = read_rows(path)
    names = [name.lower() for name in header.fields]
    for column in columns:
        if names.count(column) != 1:
            raise header.error(
                f"the header has {names.count(column)} columns named {column!r}. "
                f"Start the file with a line that names {', '.join(columns)} once each."
            )
    if not rows:
        raise header.error("nothing follows the header. Restore the file.")
    selected = []
    for row in rows:
        if len(row.fields) > len(names):
            raise row.error("there are more values than columns. Quote values that hold a comma.")
        values = dict(zip(names, row.fields, strict=False))
        for column in columns:
            if not values.get(column):
                raise row.error(f"the {column} is missing. Fill it in.")
        selected.append(
            Row(path, row.line, [values.get(name, "") for name in (*columns, *optional)])
        )
    return selected
