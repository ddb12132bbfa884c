"""The backbone that made a data folder's features, which is kept in that folder."""

from pathlib import Path
from typing import Any

from trainables.data.drafts import held_draft
from trainables.data.formats import Versioned
from trainables.data.sealed import Contents, is_intact
from trainables.data.text import read_text
from trainables.datasets.backbones import copy_checked, find_backbone, weights_digest
from trainables.errors import InputError
from trainables.settings.extraction import Extraction, Extractor

BACKBONE_FOLDER = "backbone"
EXTRACTOR_FILE = f"{BACKBONE_FOLDER}/extractor.json"


class _Stored(Versioned):
    extractor: Extractor


def shared_extractor(extraction: Extraction, parent: Path) -> tuple[Extractor, Path]:
    """With a copy of its backbone in `parent`, so that workers on other nodes need no hub."""
    original = find_backbone(extraction.backbone)
    is_folder = Path(extraction.backbone).expanduser().is_dir()
    extractor = Extractor(
        **extraction.model_dump() | ({"backbone": str(original)} if is_folder else {}),
        weights=weights_digest(original),
    )
    if not is_intact(copy := parent / f"backbone-{extractor.weights}"):
        with held_draft(parent) as draft:
            copy_checked(original, draft)
            Contents.of(draft).publish(copy)
    return extractor, copy


def extractor_text(extractor: Extractor) -> str:
    return _Stored(extractor=extractor).model_dump_json(indent=2)


def read_extractor(folder: Path) -> dict[str, Any]:
    """For `Description.extractor`. It is empty if the features are the user's own."""
    if not (path := folder / EXTRACTOR_FILE).exists():
        return {}
    if not (stored := _Stored.parse(read_text(path), path)):
        raise InputError(f"{path} is damaged. Delete it and run `prepare --videos` again.")
    return stored.extractor.model_dump()
