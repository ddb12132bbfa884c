"""Tables that give each action a precondition, an effect and a super-class."""

from collections.abc import Sequence
from pathlib import Path

from trainables.data.prepared import Annotation
from trainables.data.text import read_columns, tidy
from trainables.errors import InputError

KINDS = ("precondition", "effect", "superclass")
USER_TABLE = "annotations.csv"
EK55_VERBS = Path(__file__).with_name("tables") / "ek55_verbs.csv"
BREAKFAST_ACTIONS = Path(__file__).with_name("tables") / "breakfast_actions.csv"
SALADS_ACTIONS = Path(__file__).with_name("tables") / "50salads_actions.csv"


class Table:
    """An annotation table whose rows are identified by the column `key`."""

    def __init__(self, path: Path, key: str) -> None:
        self._path, self._key = path, key
        self._rows: dict[str, list[str]] = {}
        for row in read_columns(path, [key, *KINDS]):
            name, *labels = row.fields
            if self._rows.setdefault(name, labels) != labels:
                raise row.error(f"{name!r} already has other labels. Keep one of its rows.")

    @property
    def credit(self) -> str:
        if self._path.name == USER_TABLE:
            return f"from the data folder's {USER_TABLE}"
        return f"from the built-in {self._path.name} (model-labelled)"

    def lacks(self, keys: Sequence[str]) -> list[str]:
        return [key for key in dict.fromkeys(keys) if tidy(key) not in self._rows]

    def annotate(self, key_of_action: Sequence[str]) -> dict[str, Annotation]:
        if lacking := self.lacks(key_of_action):
            raise InputError(
                f"{self._path} has no row for the {self._key} {', '.join(lacking[:10])}. "
                f"Give every {self._key} a row in the data folder's {USER_TABLE}."
            )
        return {
            kind: _numbered([self._rows[tidy(key)][column] for key in key_of_action])
            for column, kind in enumerate(KINDS)
        }


def _numbered(labels: list[str]) -> Annotation:
    number_of = {name: number for number, name in enumerate(sorted(set(labels)))}
    return Annotation(names=list(number_of), of_action=[number_of[label] for label in labels])
