"""The settings of the dense-future task."""

from typing import Annotated, Literal, Self

from pydantic import Field, PositiveInt, model_validator

from trainables.errors import InputError
from trainables.settings.anticipation import AnticipationSettings


class DenseSettings(AnticipationSettings):
    observed: Literal["features", "true-labels", "recognised"] = "features"
    translator: Literal["transformer", "gated"] = "gated"
    cuts_per_epoch: Annotated[PositiveInt, Field(le=10_000_000)] = 8192
    time_warp: Annotated[float, Field(ge=0, le=2)] = 0.4
    recogniser_errors: Annotated[float, Field(ge=0, le=1)] = 0.7
    class_balance: Annotated[float, Field(ge=0, le=2)] = 0.85

    @model_validator(mode="after")
    def _check_pretraining(self) -> Self:
        if self.pretrain_epochs and self.observed != "features":
            raise InputError(
                f"Pretraining uses no labels, but with observed={self.observed} labels are all "
                "there is. Set pretrain_epochs=0, or observed=features."
            )
        return self

    def only_deciding(self) -> frozenset[str]:
        """A user's model may read any setting."""
        return frozenset(() if self.model in self.own_models else {"class_balance"})
