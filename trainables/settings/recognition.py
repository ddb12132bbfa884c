"""The settings of recognition, from features and from video."""

from typing import Annotated, Any, Literal

from pydantic import Field, field_validator

from trainables.errors import InputError
from trainables.models import RECOGNISERS
from trainables.settings.base import ACTION, AUTO, Settings

NUM_NECK_GROUPS = 32
DEFAULT_BACKBONE = "microsoft/resnet-50"
TINY_BACKBONE = "tiny-untrained"

_Width = Annotated[int, Field(gt=0, le=4096, multiple_of=NUM_NECK_GROUPS)]


class RecognitionSettings(Settings):
    built_in_models = RECOGNISERS

    model: str = "action-only"
    width: Annotated[_Width | None, AUTO] = None
    frames: Annotated[int, Field(ge=2, le=64)] = 8
    sampling: Literal["even", "tpn"] = "even"
    shuffle_frames: bool = False

    def needed_annotations(self) -> list[str]:
        learns_effects = self.model in ("action-effect-joint", "effect-to-action")
        return super().needed_annotations() + ["effect"] * learns_effects


class ClipSettings(RecognitionSettings):
    batch_size: Annotated[int, Field(ge=2)] = 32  # For batch normalisation.
    backbone: str = DEFAULT_BACKBONE
    freeze_backbone: bool = False
    cached_views: Annotated[int, Field(ge=1, le=64)] = 1
    base_checkpoint: str = "none"
    size: Annotated[int, Field(ge=32, le=1024)] = 224
    min_crop: Annotated[float, Field(gt=0, le=1)] = 0.08
    colour_jitter: Annotated[float, Field(ge=0, le=2)] = 1.0
    mirror: bool = False
    test_views: int = 1

    @field_validator("test_views")
    @classmethod
    def _check_views(cls, count: int) -> int:
        if count not in (1, 6):
            raise InputError(f"test_views is {count}. Give 1, or 6 for three crops of two clips.")
        return count

    @property
    def starts_trained(self) -> bool:
        return self.base_checkpoint != "none"

    @property
    def base_epochs(self) -> int:
        """A checkpoint is itself the Action-Only model. The other two have layers to learn."""
        return 0 if self.starts_trained and self.model == "action-only" else self.epochs

    def unused(self) -> frozenset[str]:
        untrained = set() if self.base_epochs else {"epochs", "learning_rate", "mixup"}
        cached = {"min_crop", "colour_jitter"} if self.freeze_backbone else {"cached_views"}
        return super().unused() | untrained | cached

    def read_in(self, cycle: int, module: str = ACTION) -> dict[str, Any]:
        if cycle == 0 and not self.base_epochs:  # So all trials share the scoring of a checkpoint.
            of_training = {"batch_size", "weight_decay", "dropout", "label_smoothing", "optimiser"}
            return {k: v for k, v in super().read_in(0).items() if k not in of_training}
        return super().read_in(cycle, module)
