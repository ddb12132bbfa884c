"""The settings of A-ACT and of its two halves. The paper gives no recipe."""

from typing import Annotated, Literal, Self

from pydantic import Field, NonNegativeFloat, NonNegativeInt, field_validator, model_validator

from trainables.errors import InputError, unknown
from trainables.models import MODELS, TERMS, Registration
from trainables.settings.base import AUTO, Names, Settings, import_path

NUM_HEADS = 8
LOSS_WEIGHTS = frozenset({"lambda_s", "lambda_p", "lambda_c"})

_Width = Annotated[int, Field(gt=0, le=16_384, multiple_of=NUM_HEADS)]


class AnticipationSettings(Settings):
    built_in_models = {name: registration.path for name, registration in MODELS.items()}

    model: str = "a-act"
    width: Annotated[_Width | None, AUTO] = None
    translator: Literal["transformer", "gated"] = "transformer"
    lambda_s: NonNegativeFloat = 1.0
    lambda_p: NonNegativeFloat = 1.0
    lambda_c: NonNegativeFloat = 1.0
    terms: Names = ()
    pretrain_epochs: NonNegativeInt = 0

    @field_validator("terms")
    @classmethod
    def _check_terms(cls, names: tuple[str, ...]) -> tuple[str, ...]:
        for name in names:
            if name not in TERMS:
                raise InputError(unknown("loss term", name, TERMS))
        return () if set(names) == set(TERMS) else names

    @model_validator(mode="after")
    def _check_loss(self) -> Self:
        registration = self._registration
        if not self.lambda_p and "lambda_p" in registration.loss_weights:
            raise InputError(
                "With lambda_p=0 nothing trains the classifier that predicts. "
                "For the semantic path alone, use --set model=se."
            )
        if registration.predicting_term and not self.uses(registration.predicting_term):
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

    @property
    def _registration(self) -> Registration:
        """A user's model has the loss terms of the built-in one that it extends, if any."""
        source = self.model_source
        lineage = [source] if isinstance(source, str) else map(import_path, source.__mro__)
        known = {registration.path: registration for registration in MODELS.values()}
        return next((known[path] for path in lineage if path in known), Registration("", ""))

    def uses(self, term: str) -> bool:
        return not self.terms or term in self.terms

    def pretraining(self) -> tuple[Self, tuple[str, ...]] | None:
        """It uses all the training data, and the terms that need no label."""
        if not self.pretrain_epochs:
            return None
        changes = {"epochs": self.pretrain_epochs, "pretrain_epochs": 0, "data_share": 1}
        return self.updated(changes), self._registration.label_free_terms

    def unused(self) -> frozenset[str]:
        if self.model in self.own_models:  # It may read any weight.
            return super().unused()
        return super().unused() | (LOSS_WEIGHTS - set(self._registration.loss_weights))
