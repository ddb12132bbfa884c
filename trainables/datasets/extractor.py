"""The backbone that made a data folder's features, which is kept in that folder."""

import shutil
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from trainables.data.text import read_text
from trainables.datasets.backbones import FILES, find_backbone
from trainables.errors import InputError
from trainables.files import digest_files, draft_folder, publish
from trainables.settings.extraction import Extraction, Extractor

BACKBONE_FOLDER = "backbone"
EXTRACTOR_FILE = f"{BACKBONE_FOLDER}/extractor.json"


def weights_digest(backbone: Path) -> str:
    return digest_files(backbone, [backbone / file for file in FILES])


def shared_extractor(extraction: Extraction, parent: Path) -> tuple[Extractor, Path]:
    """With a copy of its backbone in `parent`, so that workers on other nodes need no hub."""
    original = find_backbone(extraction.backbone)
    is_folder = Path(extraction.backbone).expanduser().is_dir()
    extractor = Extractor(
        **extraction.model_dump() | ({"backbone": str(original)} if is_folder else {}),
        weights=weights_digest(original),
    )
    if not (copy := parent / f"backbone-{extractor.weights}").is_dir():
        with draft_folder(parent) as draft:
            for file in FILES:
                shutil.copyfile(original / file, draft / file)
            publish(draft, copy)
    return extractor, copy


def read_extractor(folder: Path) -> dict[str, Any]:
    """For `Description.extractor`. It is empty if the features are the user's own."""
    if not (path := folder / EXTRACTOR_FILE).exists():
        return {}
    try:
        return Extractor.model_validate_json(read_text(path)).model_dump()
    except ValidationError:
        raise InputError(
            f"{path} is damaged. Delete it and run `prepare --videos` again."
        ) from None
