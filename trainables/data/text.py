"""Reading the text files that people write, with errors that give the file and the line."""

import csv
import io
import re
import unicodedata
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from trainables.data import limits
from trainables.errors import InputError

MAX_INTEGER_DIGITS = 12
DELIMITERS = ",;\t"

_BLANK = f"{DELIMITERS} "
_NOT_TEXT = re.compile("[\0\udc80-\udcff]")  # The surrogates stand for bytes that are not UTF-8.


@dataclass(frozen=True, slots=True)
class Row:
    """A line that is not blank, split into tidy fields, of which the last is not empty."""

    path: Path
    line: int
    fields: list[str]

    def error(self, problem: str) -> InputError:
        return InputError(f"{self.path}, line {self.line}: {problem}")

    def integer(self, column: int, meaning: str) -> int:
        text = self.fields[column].removesuffix(".0")  # As pandas writes a column with a gap.
        if not text.isdecimal() or len(text) > MAX_INTEGER_DIGITS:
            raise self.error(f"the {meaning} is {text[:40]!r}. Write a whole number, 0 or more.")
        return int(text)

    def checked(self) -> "Row":
        """For a row whose fields are all used. Arrays of text pad each to the longest."""
        if (length := max(map(len, self.fields))) > limits.NAME_LENGTH.most:
            limits.NAME_LENGTH.check(f"{self.path}, line {self.line}: a value", length)
        return self


def tidy(text: str) -> str:
    """One spelling for text that looks the same: plain single spaces, and composed accents."""
    return " ".join(unicodedata.normalize("NFC", text).split())


def trimmed(line: str) -> str:
    """Without spaces around it, or the empty cells that a spreadsheet adds."""
    return line.strip().rstrip(_BLANK)


def is_file(path: Path) -> bool:
    """For a name that a user wrote, which may be too long for any file."""
    try:
        return path.is_file()
    except OSError:
        return False


def as_cell(text: str) -> str:
    """Spreadsheets run a cell that starts like a formula, unless it starts with an apostrophe."""
    return f"'{text}" if text.lstrip().startswith(("=", "+", "-", "@")) else text


def csv_text(rows: Iterable[Sequence[object]]) -> str:
    csv.writer(text := io.StringIO(), lineterminator="\n").writerows(rows)
    return text.getvalue()


def read_text(path: Path) -> str:
    """Without byte-order marks, of which files that were joined have several."""
    try:
        limits.TEXT_BYTES.check(path, path.stat().st_size)
        text = path.read_text(encoding="utf-8", errors="surrogateescape").replace("\ufeff", "")
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}. Restore the file.") from None
    if ("\0" in text or not text.isascii()) and (found := _NOT_TEXT.search(text)):
        row = Row(path, text.count("\n", 0, found.start()) + 1, [])
        raise row.error("this is not UTF-8 text. Save the file again as UTF-8.")
    return text


def split_lines(path: Path) -> list[str]:
    """Every line, as it is."""
    text = read_text(path).removesuffix("\n")
    limits.LINES.check(path, text.count("\n") + 1)
    lines = text.split("\n")
    if len(longest := max(lines, key=len)) > limits.LINE_LENGTH.most:
        limits.LINE_LENGTH.check(f"{path}, line {lines.index(longest) + 1}", len(longest))
    return lines


def read_lines(path: Path) -> list[tuple[int, str]]:
    """The lines that are not blank, trimmed, each with its number."""
    lines = enumerate(map(trimmed, split_lines(path)), start=1)
    return [(number, line) for number, line in lines if line]


def read_rows(path: Path) -> list[Row]:
    """The rows of a file that commas, semicolons or tabs divide. There is at least one."""
    lines = split_lines(path)
    first = next((line for line in lines if tidy(line).strip(f'{_BLANK}"')), "")
    unquoted = re.sub('"[^"]*"', "", first.strip())
    if not (rows := list(_parsed(path, lines, max(DELIMITERS, key=unquoted.count)))):
        raise InputError(f"{path} is empty. Restore the file.")
    return rows


def read_columns(path: Path, columns: Sequence[str], optional: Sequence[str] = ()) -> list[Row]:
    """The rows below a header, reduced to these columns. Only `optional` values may be empty."""
    header, *rows = read_rows(path)
    names = [name.lower().replace(" ", "_") for name in header.fields]
    for column in (*columns, *(name for name in optional if name in names)):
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
        wanted = [values.get(name, "") for name in (*columns, *optional)]
        selected.append(Row(path, row.line, wanted).checked())
    return selected


def _parsed(path: Path, lines: list[str], delimiter: str) -> Iterator[Row]:
    """Strictly, as a stray quote would otherwise swallow the rows below it."""
    padding = re.compile(rf'(?<=")[^\S{delimiter}]+(?={delimiter}|$)')
    unpadded = ((padding.sub("", line) if '"' in line else line) + "\n" for line in lines)
    reader = csv.reader(unpadded, delimiter=delimiter, skipinitialspace=True, strict=True)
    line = 1
    try:
        for cells in reader:
            row = Row(path, line, list(map(tidy, cells)))
            if reader.line_num > line and _holds_rows(cells, delimiter):
                raise row.error(f"a quote here ends in line {reader.line_num}. Remove both.")
            while row.fields and not row.fields[-1]:
                row.fields.pop()
            if "".join(row.fields).strip(_BLANK):
                yield row
            line = reader.line_num + 1
    except csv.Error as error:
        raise Row(path, line, []).error(
            f"the quotes do not pair up ({error}). Quote whole values, and double a quote in one."
        ) from None


def _holds_rows(cells: list[str], delimiter: str) -> bool:
    return any("\n" in cell and cell.count(delimiter) >= len(cells) - 1 for cell in cells)
