"""Finding a pretrained image network, by its name on the Hugging Face hub or as a folder."""

import json
import shutil
from pathlib import Path
from pkgutil import resolve_name

from safetensors import SafetensorError, safe_open

from trainables.data.clips import BACKBONE_CONFIG, BACKBONE_WEIGHTS, stage_channels
from trainables.data.text import read_text
from trainables.errors import InputError
from trainables.files import digest_files
from trainables.settings.recognition import NUM_NECK_GROUPS, TINY_BACKBONE

FILES = (BACKBONE_CONFIG, BACKBONE_WEIGHTS)

_TINY = {
    "model_type": "resnet",
    "layer_type": "basic",
    "embedding_size": 16,
    "hidden_sizes": [16, 32, 32, 64],
    "depths": [1, 1, 1, 1],
}


def local_files(name: str) -> list[Path]:
    """Those that a backbone has if its name is a folder."""
    return [Path(name).expanduser() / file for file in FILES]


def find_backbone(name: str) -> Path:
    """The folder of a ResNet in the transformers format, downloaded if need be."""
    folder = Path(name).expanduser()
    if not folder.is_dir():
        folder = _download(name)
    try:
        kind = json.loads(read_text(folder / BACKBONE_CONFIG)).get("model_type")
        safe_open(folder / BACKBONE_WEIGHTS, "np")
    except (ValueError, AttributeError, OSError, SafetensorError) as error:
        raise InputError(
            f"The backbone {name} needs a whole {' and '.join(FILES)}: {error}"
        ) from None
    if kind != "resnet":
        raise InputError(
            f"The backbone {name} is a {kind}. Give a ResNet, such as microsoft/resnet-50."
        )
    return folder.resolve()


def weights_digest(backbone: Path) -> str:
    return digest_files(backbone, [backbone / file for file in FILES])


def copy_backbone(name: str, out: Path) -> Path | None:
    """Give workers their own copy, so that they need no hub. Returns any pretrained original."""
    if name == TINY_BACKBONE:
        (out / BACKBONE_CONFIG).write_text(json.dumps(_TINY))
        return None
    copy_checked(folder := find_backbone(name), out)
    if (channels := stage_channels(out)[1]) % NUM_NECK_GROUPS:
        raise InputError(
            f"The last stage of {name} has {channels} channels, and TPN needs a multiple of "
            f"{NUM_NECK_GROUPS}. Choose another backbone."
        )
    return folder


def copy_checked(folder: Path, out: Path) -> None:
    """Copy a backbone that loads, so that a fault shows before any video is decoded."""
    # By name, as it needs torch, which sweep files must not import.
    resolve_name("trainables.video.backbone:check_weights")(folder)
    for file in FILES:
        shutil.copyfile(folder / file, out / file)


def _download(name: str) -> Path:
    from huggingface_hub import snapshot_download  # Slow to import, and seldom needed.

    try:
        return Path(snapshot_download(name, allow_patterns=list(FILES)))
    except (OSError, ValueError) as error:
        raise InputError(
            f"The backbone {name} is not a folder, and the Hugging Face hub did not give it: "
            f"{str(error).strip().splitlines()[0]} Correct the name, or give a folder with "
            f"{' and '.join(FILES)}."
        ) from None
