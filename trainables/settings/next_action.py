"""The settings of the next-action task."""

from typing import Annotated, Literal

from pydantic import Field

from trainables.settings.anticipation import AnticipationSettings

STEP_S = 0.25
"""The time between observed frames, and between horizons."""


class NextActionSettings(AnticipationSettings):
    modality: Literal["rgb", "flow", "obj"] = "rgb"
    context_s: Annotated[float, Field(ge=2, le=60)] = 3.5

    @property
    def num_past_frames(self) -> int:
        """The frames from `context_s` before the action to one step before it."""
        return round(self.context_s / STEP_S)
