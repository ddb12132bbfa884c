"""`model.json`: what a saved model is, and the digest of each of its files. It needs no torch."""

from functools import lru_cache
from pathlib import Path
from typing import Annotated, Any

from pydantic import Field

from trainables.data.formats import Versioned
from trainables.data.prepared import Description
from trainables.data.sealed import content_digest
from trainables.errors import InputError, class_difference
from trainables.files import digest, stamps
from trainables.rounds import Link, Step

CARD_FILE = "model.json"
CONSTANTS_FILE = "constants.safetensors"

_FileName = Annotated[str, Field(pattern=r"^\w[^/\\]*(/\w[^/\\]*)*$")]


class Card(Versioned):
    """Equal models have equal checksums, whenever and wherever they were saved."""

    description: Description
    settings_class: str
    own_file: _FileName | None = None
    settings: dict[str, Any]
    shape: dict[str, Any]
    steps: list[Step]
    files: dict[_FileName, str] = Field(default_factory=dict)
    checksum: str = ""

    @classmethod
    def of(cls, folder: Path) -> "Card":
        """Refuses a folder in which anything has changed since it was sealed."""
        return _verified(folder, digest(stamps(folder.rglob("*"))))

    def seal(self, folder: Path) -> None:
        """Write it beside the model's other files."""
        paths = sorted(path for path in folder.rglob("*") if path.is_file())
        self.files = {p.relative_to(folder).as_posix(): content_digest(p) for p in paths}
        self.checksum = self.model_validate_json(self.model_dump_json()).due_checksum()
        (folder / CARD_FILE).write_text(self.model_dump_json(indent=1), encoding="utf-8")

    def due_checksum(self) -> str:
        """Of what its file states, so that a field which a later release adds changes nothing."""
        return digest(self.model_dump(mode="json", exclude={"checksum"}, exclude_unset=True))

    def links(self, folder: Path) -> list[Link]:
        return [Link(step, folder / f"round{n}", "") for n, step in enumerate(self.steps)]


def intact_card(folder: Path) -> Card | None:
    try:
        return Card.of(folder)
    except InputError:
        return None


def check_classes(trained: list[str], present: list[str], path: Path) -> None:
    if difference := class_difference(trained, present):
        raise InputError(
            f"The model does not suit {path}: {difference}. To use the model's classes all the "
            "same, give --data the subfolder that holds the features."
        )


@lru_cache(maxsize=32)
def _verified(folder: Path, stamp: str) -> Card:
    """A process reads a model's files once, and again whenever their `stamp` changes."""
    card = Card.read(folder / CARD_FILE)
    if not card or card.checksum != card.due_checksum():
        raise _damaged(folder / CARD_FILE)
    for name, wanted in card.files.items():
        path = folder / name
        if not path.is_file() or content_digest(path) != wanted:
            raise _damaged(path)
    return card


def _damaged(path: Path) -> InputError:
    return InputError(
        f"{path} is missing, damaged or edited, so this model cannot be used. "
        "Repeat the sweep's command, which saves the model again."
    )
