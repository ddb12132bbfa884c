"""Tables that give each action a precondition, an effect and a super-class."""

from collections.abc import Sequence
from difflib import get_close_matches
from pathlib import Path

from trainables.data.prepared import Annotation
from trainables.data.text import Row, read_columns, tidy
from trainables.errors import InputError, unknown

KINDS = ("precondition", "effect", "superclass")
USER_TABLE = "annotations.csv"
_TABLES = Path(__file__).with_name("tables")
EK55_VERBS = _TABLES / "ek55_verbs.csv"
EK100_VERBS = _TABLES / "ek100_verbs.csv"
EGTEA_VERBS = _TABLES / "egtea_verbs.csv"
BREAKFAST_ACTIONS = _TABLES / "breakfast_actions.csv"
SALADS_ACTIONS = _TABLES / "50salads_actions.csv"
SSV2_ACTIONS = _TABLES / "ssv2_actions.csv"


class Table:
    """An annotation table whose rows are identified by the column `key`."""

    def __init__(self, path: Path, key: str) -> None:
        self._path, self._key = path, key
        self._rows: dict[str, Row] = {}
        for row in read_columns(path, [key, *KINDS]):
            name, *labels = row.fields
            if self._rows.setdefault(name, row).fields[1:] != labels:
                raise row.error(f"{name!r} already has other labels. Keep one of its rows.")

    @property
    def credit(self) -> str:
        if self._path.name == USER_TABLE:
            return f"from the data folder's {USER_TABLE}"
        return f"from the built-in {self._path.name} (model-labelled)"

    def names(self) -> list[str]:
        return list(self._rows)

    def lacks(self, keys: Sequence[str]) -> list[str]:
        return [key for key in dict.fromkeys(keys) if tidy(key) not in self._rows]

    def check_within(self, keys: Sequence[str]) -> None:
        known = set(map(tidy, keys))
        for name, row in self._rows.items():
            if name not in known:
                raise row.error(f"{unknown(self._key, name, keys)} Correct or remove its row.")

    def annotate(self, key_of_action: Sequence[str]) -> dict[str, Annotation]:
        if lacking := self.lacks(key_of_action):
            strangers = set(self._rows) - set(map(tidy, key_of_action))
            near = get_close_matches(lacking[0], strangers, n=1, cutoff=0.8)
            typo = f"It has one for {near[0]!r}, which the data lacks. " if near else ""
            raise InputError(
                f"{self._path} has no row for the {self._key} {', '.join(lacking[:10])}. {typo}"
                f"Give every {self._key} a row in the data folder's {USER_TABLE}."
            )
        return {
            kind: _numbered([self._rows[tidy(key)].fields[column] for key in key_of_action])
            for column, kind in enumerate(KINDS, start=1)
        }


def annotations_of(folder: Path, classes: list[str]) -> tuple[dict[str, Annotation], str]:
    """From the folder's own table, else from a built-in one that has every class, with a credit."""
    if (folder / USER_TABLE).exists():
        table = Table(folder / USER_TABLE, "action")
        annotations = table.annotate(classes)
        table.check_within(classes)
        return annotations, table.credit
    for path in (SALADS_ACTIONS, BREAKFAST_ACTIONS, SSV2_ACTIONS):
        if not (table := Table(path, "action")).lacks(classes):
            return table.annotate(classes), table.credit
    return {}, f"none (no {USER_TABLE}), so cycles feed back the action alone"


def _numbered(labels: list[str]) -> Annotation:
    """Labels that differ only in case or in a final full stop are one, spelt as the first is."""
    spellings: dict[str, str] = {}
    labels = [spellings.setdefault(label.casefold().rstrip("."), label) for label in labels]
    number_of = {name: number for number, name in enumerate(sorted(set(labels)))}
    return Annotation(names=list(number_of), of_action=[number_of[label] for label in labels])
