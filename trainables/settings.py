"""Everything that `--set` can fix and a search can vary. docs/sweeps.md describes each setting."""

from collections.abc import Mapping
from typing import Annotated, Any, Literal, Self

from pydantic import (
    BaseModel,
    ConfigDict,
    Field,
    NonNegativeFloat,
    NonNegativeInt,
    PositiveFloat,
    PositiveInt,
    ValidationError,
    field_validator,
    model_validator,
)

from trainables.errors import InputError, unknown
from trainables.models import MODELS

ACTION = "action"
"""The module that predicts actions. Every other module predicts one annotation."""

NUM_HEADS = 8
LOSS_WEIGHTS = frozenset({"lambda_s", "lambda_p", "lambda_c"})
_READ_BY_CYCLE_RULE = {"cycles", "patience", "min_delta"}
_READ_BY_CYCLE_ROUNDS = {"annotations", "cycle_epochs", "cycle_learning_rate", "cycle_dropout"}

Probability = Annotated[float, Field(ge=0, lt=1)]


class Settings(BaseModel):
    """The settings that every task has. The defaults are ours: the A-ACT paper gives no recipe."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)

    split: NonNegativeInt | None = None

    model: str = "a-act"
    width: Annotated[int, Field(gt=0, le=16_384, multiple_of=NUM_HEADS)] | None = None
    continuation: bool = False
    lambda_s: NonNegativeFloat = 1.0
    lambda_p: NonNegativeFloat = 1.0
    lambda_c: NonNegativeFloat = 1.0

    epochs: PositiveInt = 20
    batch_size: PositiveInt = 128
    learning_rate: PositiveFloat = 3e-4
    weight_decay: NonNegativeFloat = 0.01
    dropout: Probability = 0.3

    cycles: NonNegativeInt = 2
    patience: PositiveInt = 1
    min_delta: NonNegativeFloat | None = None
    annotations: tuple[str, ...] = ()
    cycle_epochs: PositiveInt = 5
    cycle_learning_rate: PositiveFloat = 1e-3
    cycle_dropout: Probability = 0.5

    @field_validator("split", "width", "min_delta", mode="before")
    @classmethod
    def _parse_auto(cls, value: object) -> object:
        return None if value == "auto" else value

    @field_validator("annotations", mode="before")
    @classmethod
    def _parse_list(cls, value: object) -> object:
        if isinstance(value, str):
            names = {name.strip().lower() for name in value.split(",")}
            return [] if "all" in names else sorted(names)
        return value

    @field_validator("model")
    @classmethod
    def _check_model(cls, name: str) -> str:
        if name not in MODELS:
            raise InputError(unknown("model", name, MODELS))
        return name

    @model_validator(mode="after")
    def _check_loss(self) -> Self:
        if not self.lambda_p and "lambda_p" not in self.unused():
            raise InputError(
                "With lambda_p=0 nothing trains the classifier that predicts. "
                "For the semantic path alone, use --set model=se."
            )
        return self

    def updated(self, changes: Mapping[str, Any]) -> Self:
        """A validated copy with `changes` applied. Values may be text, as typed."""
        for name in changes:
            if name not in type(self).model_fields:
                raise InputError(unknown("setting", name, type(self).model_fields))
        try:
            return self.model_validate({**self.model_dump(), **changes})
        except ValidationError as error:
            first = error.errors()[0]
            raise InputError(
                f"Cannot set {first['loc'][0]} to {first['input']!r}. {first['msg']}."
            ) from None

    def unused(self) -> frozenset[str]:
        """The settings that the chosen model ignores, which are not worth searching."""
        return LOSS_WEIGHTS - set(MODELS[self.model].loss_weights)

    def read_in(self, cycle: int) -> dict[str, Any]:
        """The settings on which a round of this cycle can depend."""
        ignored = _READ_BY_CYCLE_RULE | self.unused()
        if cycle == 0:
            ignored |= _READ_BY_CYCLE_ROUNDS
        return self.model_dump(mode="json", exclude=ignored)


class NextActionSettings(Settings):
    """Settings for anticipating the next action."""

    modality: Literal["rgb", "flow", "obj"] = "rgb"


class DenseSettings(Settings):
    """Settings for forecasting every frame of the future."""

    continuation: bool = True
    cuts_per_epoch: PositiveInt = 512
    class_balance: Annotated[float, Field(ge=0, le=1)] = 0.5


def as_text(values: Mapping[str, Any]) -> dict[str, str]:
    """Settings as they would be typed after `--set`."""

    def typed(value: object) -> str:
        if isinstance(value, list | tuple):
            return ",".join(value)
        return "auto" if value is None else str(value)

    return {name: typed(value) for name, value in values.items()}
