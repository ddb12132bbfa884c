"""The settings of the dense-future task."""

from typing import Annotated, Literal

from pydantic import Field, PositiveInt

from trainables.settings.base import Settings


class DenseSettings(Settings):
    observed: Literal["features", "true-labels", "recognised"] = "features"
    continuation: bool = True
    cuts_per_epoch: PositiveInt = 512
    class_balance: Annotated[float, Field(ge=0, le=1)] = 0.5
