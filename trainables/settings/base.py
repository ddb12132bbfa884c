"""The settings that every task has."""

from collections.abc import Mapping
from typing import Annotated, Any, ClassVar, Literal, Self

from pydantic import (
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    NonNegativeFloat,
    NonNegativeInt,
    PositiveFloat,
    PositiveInt,
    ValidationError,
    field_validator,
)

from trainables.errors import InputError, invalid, unknown

ACTION = "action"
"""The module that predicts actions. Every other module predicts one annotation."""
NOTHING = "none"
"""As the only annotation, it makes cycles further training and no more."""

_READ_BY_CYCLE_RULE = {"cycles", "keep", "patience", "min_delta"}
_READ_BY_CYCLE_ROUNDS = {
    "annotations",
    "annotation_groups",
    "cycle_epochs",
    "cycle_learning_rate",
    "cycle_dropout",
    "force_cycles",
    "trunk",
    "trunk_rate",
}


def _parse_list(value: object) -> object:
    if isinstance(value, str):
        names = {name.strip().lower() for name in value.split(",")}
        return [] if "all" in names else sorted(names)
    return value


AUTO = BeforeValidator(lambda value: None if value == "auto" else value)
Names = Annotated[tuple[str, ...], BeforeValidator(_parse_list)]
Probability = Annotated[float, Field(ge=0, lt=1)]


class Settable(BaseModel):
    """Values that `--set` changes."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)

    def updated(self, changes: Mapping[str, Any]) -> Self:
        """A validated copy with `changes` applied. Values may be text, as typed."""
        for name in changes:
            if name not in type(self).model_fields:
                raise InputError(unknown("setting", name, type(self).model_fields))
        try:
            return self.model_validate({**self.model_dump(), **changes})
        except ValidationError as error:
            raise InputError(invalid(error)) from None


class Settings(Settable):
    """The defaults are ours."""

    built_in_models: ClassVar[Mapping[str, str]] = {}
    """The import path of each, so that settings can be checked without loading torch."""
    own_models: ClassVar[Mapping[str, type | str]] = {}
    """What a user's subclass adds to them: classes, or the import paths of installed ones."""

    model: str
    split: Annotated[NonNegativeInt | None, AUTO] = None

    epochs: PositiveInt = 20
    batch_size: PositiveInt = 128
    optimiser: Literal["adamw", "sgd"] = "adamw"
    learning_rate: PositiveFloat = 3e-4
    weight_decay: NonNegativeFloat = 0.01
    dropout: Probability = 0.3
    label_smoothing: Probability = 0.0
    class_weighting: Annotated[float, Field(ge=0, le=1)] = 0.0
    mixup: Annotated[float, Field(ge=0, le=10)] = 0.0
    data_share: Annotated[float, Field(gt=0, le=1)] = 1.0
    epoch_patience: PositiveInt = 10
    fast_path: bool = True

    cycles: NonNegativeInt = 2
    keep: Literal["best", "last"] = "best"
    force_cycles: bool = False
    patience: PositiveInt = 1
    min_delta: Annotated[NonNegativeFloat | None, AUTO] = None
    annotations: Names = ()
    annotation_groups: Literal["table", "random"] = "table"
    cycle_epochs: PositiveInt = 5
    cycle_learning_rate: PositiveFloat = 1e-3
    cycle_dropout: Probability = 0.5
    trunk: Literal["frozen", "finetune"] = "frozen"
    trunk_rate: PositiveFloat = 0.1

    @field_validator("model")
    @classmethod
    def _check_model(cls, name: str) -> str:
        if name not in (known := {**cls.built_in_models, **cls.own_models}):
            raise InputError(unknown("model", name, known))
        return name

    @field_validator("annotations")
    @classmethod
    def _check_annotations(cls, names: tuple[str, ...]) -> tuple[str, ...]:
        if NOTHING in names and len(names) > 1:
            raise InputError(
                f"annotations has {NOTHING} beside other names. Keep one or the other."
            )
        return names

    @property
    def model_source(self) -> type | str:
        """The model's class, or its import path."""
        return {**self.built_in_models, **self.own_models}[self.model]

    @property
    def base_epochs(self) -> int:
        return self.epochs

    @property
    def starts_trained(self) -> bool:
        """Whether the base round starts from a model that already knows the classes."""
        return False

    @property
    def annotation_modules(self) -> list[str]:
        """The annotations that each cycle trains a module for."""
        return [name for name in self.annotations if name not in (ACTION, NOTHING)]

    def needed_annotations(self) -> list[str]:
        return self.annotation_modules

    def pretraining(self) -> "tuple[Self, tuple[str, ...]] | None":
        """The settings and the loss terms of any training that precedes the base round's."""
        return None

    def unused(self) -> frozenset[str]:
        """The settings that the others make irrelevant, which are not worth searching."""
        return frozenset({"trunk_rate"} if self.trunk == "frozen" else ())

    def only_deciding(self) -> frozenset[str]:
        """The settings that only turn probabilities into predictions. Training ignores them."""
        return frozenset()

    def read_in(self, cycle: int, module: str = ACTION) -> dict[str, Any]:
        """The settings on which a round can depend."""
        ignored = _READ_BY_CYCLE_RULE | self.unused()
        if cycle == 0:
            ignored |= _READ_BY_CYCLE_ROUNDS
        elif cycle == 1 and module != ACTION:  # It reads the base model alone.
            ignored |= {"annotations"}
        return self.model_dump(mode="json", exclude=ignored)


def as_text(values: Mapping[str, Any]) -> dict[str, str]:
    """Settings as they would be typed after `--set`."""

    def typed(value: object) -> str:
        if isinstance(value, list | tuple):
            return ",".join(map(str, value)) or "all"
        return "auto" if value is None else str(value)

    return {name: typed(value) for name, value in values.items()}


def import_path(kind: type) -> str:
    return f"{kind.__module__}:{kind.__qualname__}"
