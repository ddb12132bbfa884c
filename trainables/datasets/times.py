"""Times as people write them: 83.5, 83,5, 1:23.5 or 0:01:23.5."""

import re
from collections.abc import Iterable

from trainables.data.text import Row

_TIME = re.compile(
    r"(?:(?:(\d{1,4}):(?=[0-5]?\d:))?(\d{1,5}):(?=[0-5]\d(?:[.,]|$)))?"
    r"(\d{1,9}(?:[.,]\d*)?(?:e-\d+|e\+0?\d)?|[.,]\d+) ?s?",
    re.IGNORECASE,
)
_THOUSANDS_OR_DECIMALS = re.compile(r"([1-9]\d{0,2})([.,])(\d{3}) ?s?")
_THOUSANDS_BEFORE_DECIMALS = re.compile(r"^(\d{1,3})([., ])(?=\d{3}(?!\2)[.,])")


def has_decimal_commas(times: Iterable[str]) -> bool:
    """Whether some time has a comma that cannot be a thousands separator."""
    clear = (_ungrouped(text) for text in times if not _THOUSANDS_OR_DECIMALS.fullmatch(text))
    return any("," in text for text in clear)


def read_time(row: Row, text: str, meaning: str, *, decimal_commas: bool) -> float:
    if not (found := _TIME.fullmatch(_ungrouped(text))):
        raise row.error(
            f"the {meaning} is {text!r}. Write seconds from the video's start, as 83.5 or 1:23.5."
        )
    mark = "," if decimal_commas else "."
    if (parts := _THOUSANDS_OR_DECIMALS.fullmatch(text)) and parts[2] != mark:
        raise row.error(
            f"the {meaning} {text!r} can be read in two ways. "
            f"Write {parts[1]}{mark}{parts[3]} or {parts[1]}{parts[3]}."
        )
    hours, minutes, seconds = (float(part.replace(",", ".")) for part in found.groups("0"))
    return round(3600 * hours + 60 * minutes + seconds, 6)


def written_time(seconds: float) -> str:
    return f"{seconds:.6f}".rstrip("0").removesuffix(".")


def _ungrouped(text: str) -> str:
    return _THOUSANDS_BEFORE_DECIMALS.sub(r"\1", text)
