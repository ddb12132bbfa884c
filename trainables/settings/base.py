"""The settings that every task has."""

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
from trainables.models import MODELS, TERMS

ACTION = "action"
"""The module that predicts actions. Every other module predicts one annotation."""

NUM_HEADS = 8
LOSS_WEIGHTS = frozenset({"lambda_s", "lambda_p", "lambda_c"})
_READ_BY_CYCLE_RULE = {"cycles", "patience", "min_delta"}
_READ_BY_CYCLE_ROUNDS = {"annotations", "cycle_epochs", "cycle_learning_rate", "cycle_dropout"}

Probability = Annotated[float, Field(ge=0, lt=1)]


class Settings(BaseModel):
    """The defaults are ours: the A-ACT paper gives no recipe."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)

    split: NonNegativeInt | None = None

    model: str = "a-act"
    width: Annotated[int, Field(gt=0, le=16_384, multiple_of=NUM_HEADS)] | None = None
    translator: Literal["transformer", "gated"] = "transformer"
    lambda_s: NonNegativeFloat = 1.0
    lambda_p: NonNegativeFloat = 1.0
    lambda_c: NonNegativeFloat = 1.0
    terms: tuple[str, ...] = ()

    epochs: PositiveInt = 20
    batch_size: PositiveInt = 128
    learning_rate: PositiveFloat = 3e-4
    weight_decay: NonNegativeFloat = 0.01
    dropout: Probability = 0.3
    label_smoothing: Probability = 0.0
    class_weighting: Annotated[float, Field(ge=0, le=1)] = 0.0
    mixup: Annotated[float, Field(ge=0, le=10)] = 0.0
    data_share: Annotated[float, Field(gt=0, le=1)] = 1.0
    pretrain_epochs: NonNegativeInt = 0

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

    @field_validator("annotations", "terms", mode="before")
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

    @field_validator("terms")
    @classmethod
    def _check_terms(cls, names: tuple[str, ...]) -> tuple[str, ...]:
        for name in names:
            if name not in TERMS:
                raise InputError(unknown("loss term", name, TERMS))
        return () if set(names) == set(TERMS) else names

    @model_validator(mode="after")
    def _check_loss(self) -> Self:
        if not self.lambda_p and "lambda_p" not in self.unused():
            raise InputError(
                "With lambda_p=0 nothing trains the classifier that predicts. "
                "For the semantic path alone, use --set model=se."
            )
        registration = MODELS[self.model]
        if not self.uses(registration.predicting_term):
            raise InputError(
                f"Without {registration.predicting_term} nothing trains the classifier with which "
                f"{self.model} predicts. Add it to terms."
            )
        if self.pretrain_epochs and not registration.label_free_terms:
            raise InputError(
                f"The model {self.model} has no loss term that needs no labels, so it cannot be "
                "pretrained. Set pretrain_epochs=0, or choose another model."
            )
        return self

    def uses(self, term: str) -> bool:
        return not self.terms or term in self.terms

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


def as_text(values: Mapping[str, Any]) -> dict[str, str]:
    """Settings as they would be typed after `--set`."""

    def typed(value: object) -> str:
        if isinstance(value, list | tuple):
            return ",".join(value) or "all"
        return "auto" if value is None else str(value)

    return {name: typed(value) for name, value in values.items()}
