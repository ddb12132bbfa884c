"""Checking an existing model, ours or TPN's released one, and storing it with the data."""

import re
from pathlib import Path
from typing import Any

import torch
from safetensors import SafetensorError, safe_open
from safetensors.torch import load_file, save
from torch import Tensor

from trainables.data.clips import CHECKPOINT_FILE
from trainables.data.formats import Versioned
from trainables.data.prepared import Description
from trainables.datasets.annotations import SSV2_ACTIONS, Table
from trainables.errors import InputError, class_difference
from trainables.models.recognition import ActionOnly
from trainables.settings import ClipSettings
from trainables.tasks.recognition.clips import shape_of
from trainables.video.backbone import check_finite

Weights = dict[str, Tensor]

# Applied in order, these turn the names in TPN's repository into ours.
_RENAMINGS = [
    (r"^module\.", ""),
    (r"^backbone\.(conv|bn)1", r"backbone.embedder.embedder.\1"),
    (r"layer(\d)\.(\d+)", lambda found: f"encoder.stages.{int(found[1]) - 1}.layers.{found[2]}"),
    (r"\.(conv|bn)(\d)", lambda found: f".layer.{int(found[2]) - 1}.{found[1]}"),
    (r"downsample\.0", "shortcut.conv"),
    (r"downsample\.1", "shortcut.bn"),
    (r"^(backbone.*)\.conv\.", r"\1.convolution."),
    (r"^(backbone.*)\.bn\.", r"\1.normalization."),
    (r"^backbone", "trunk.backbone"),
    (r"^necks\.spatial_modulation\.spatial_modulation\.0\.0", "trunk.spatial"),
    (r"^necks\.temporal_modulation_ops\.0\.conv", "trunk.temporal_low"),
    (r"^necks\.temporal_modulation_ops\.1\.conv", "trunk.temporal_high"),
    (r"^necks\.downsampling_ops\.0\.conv", "trunk.bottom_up"),
    (r"^necks\.level_fusion_op2", "trunk.top_down_fusion"),
    (r"^necks\.level_fusion_op", "trunk.bottom_up_fusion"),
    (r"^necks\.pyramid_fusion_op", "trunk.pyramid_fusion"),
    (r"^necks\.aux_head\.convs(\.0)?", "trunk.auxiliary"),
    (r"^necks\.aux_head\.fc", "trunk.auxiliary_actions"),
    (r"^cls_head\.fc_cls", "actions"),
    (r"\.ops\.0", ".low"),
    (r"\.ops\.1", ".high"),
    (r"\.fusion_conv", ".both"),
    (r"\.conv\.", ".0."),
    (r"\.(bn|norm)\.", ".1."),
]


class _Identity(Versioned):
    classes: list[str]
    extractor: dict[str, Any]


def adopt(path: Path, description: Description, settings: ClipSettings, out: Path) -> None:
    """`out` already holds the backbone's configuration."""
    weights = (_ours if path.suffix == ".safetensors" else _released)(path, description)
    wanted = ActionOnly(shape_of(description, settings, out), settings).state_dict()
    for name, tensor in wanted.items():
        if name.endswith("num_batches_tracked"):  # Old checkpoints lack it, and nothing reads it.
            weights[name] = tensor
        elif name not in weights or weights[name].shape != tensor.shape:
            found = list(weights[name].shape) if name in weights else "nothing"
            raise InputError(
                f"{path} is not this network: for {name} it has {found}, not {list(tensor.shape)}. "
                "Set backbone, width and freeze_backbone as they were for its training, which "
                "must have had model=action-only or action-effect-joint."
            )
    weights = {name: weights[name].contiguous() for name in wanted}
    check_finite(weights, path)
    (out / CHECKPOINT_FILE).write_bytes(save(weights))  # With `save_file` a full disk has no errno.


def _ours(path: Path, description: Description) -> Weights:
    try:
        with safe_open(path, "pt") as file:
            identity = _Identity.parse((file.metadata() or {}).get("cyclesweep", ""), path)
    except (SafetensorError, OSError):
        identity = None
    if not identity:
        raise InputError(
            f"{path} is damaged, or not a network that cyclesweep saved. Give the `checkpoint` of "
            "a run's summary.json, or TPN's released .pth file."
        )
    _check_classes(path, identity.classes, description.classes)
    theirs, ours = (
        e.get("weights", "fine-tuned") for e in (identity.extractor, description.extractor)
    )
    if theirs != ours:
        raise InputError(
            f"{path} was trained on another backbone's output. Set backbone and freeze_backbone "
            "as they were for its training."
        )
    return load_file(path)


def _released(path: Path, description: Description) -> Weights:
    """The file names no classes. It was trained on Something-Something v2's, in their order."""
    _check_classes(path, Table(SSV2_ACTIONS, "action").names(), description.classes)
    try:
        stored = torch.load(path, map_location="cpu", weights_only=True)
        entries = stored.get("state_dict", stored).items()
        return {_renamed(name): t for name, t in entries if isinstance(t, Tensor)}
    except Exception:  # Parsing a damaged pickle can raise nearly anything.
        raise InputError(
            f"{path} is damaged, or holds more than weights, which could run code if loaded. "
            "Download TPN's checkpoint again."
        ) from None


def _renamed(name: str) -> str:
    for pattern, replacement in _RENAMINGS:
        name = re.sub(pattern, replacement, name)  # type: ignore[call-overload]
    return name


def _check_classes(path: Path, trained: list[str], present: list[str]) -> None:
    if difference := class_difference(trained, present):
        raise InputError(
            f"{path} does not suit this data: {difference}. A base_checkpoint needs the same "
            "classes in the same order."
        )
