"""What can be asked of a model, by `--set`, a list's columns or a request's. See docs/model.md."""

from typing import Annotated

from pydantic import Field, field_validator

from trainables.data import limits
from trainables.errors import InputError
from trainables.scores.next_action import HORIZONS_S, MAIN_HORIZON
from trainables.settings.base import Settable

_Frames = Annotated[int, Field(ge=1, le=limits.VIDEO_FRAMES.most)]
_Frame = Annotated[int, Field(ge=0, le=limits.VIDEO_FRAMES.most)]
_Seconds = Annotated[float, Field(ge=0, le=1e9)]
_Top = Annotated[int, Field(ge=1, le=limits.CLASSES.most)]


class Question(Settable):
    top: _Top = 5


class NextActionQuestion(Question):
    start: _Seconds | None = None
    ahead_s: float = HORIZONS_S[MAIN_HORIZON]
    rate: Annotated[float, Field(ge=0.01, le=1000)] | None = None

    @field_validator("ahead_s")
    @classmethod
    def _check_ahead(cls, ahead_s: float) -> float:
        if ahead_s not in HORIZONS_S:
            known = ", ".join(f"{horizon:g}" for horizon in sorted(HORIZONS_S))
            raise InputError(f"ahead_s is {ahead_s:g}. The model has learnt {known}.")
        return ahead_s


class DenseQuestion(Question):
    top: _Top = 1
    ahead_frames: _Frames | None = None
    ahead_s: Annotated[_Seconds, Field(gt=0)] | None = None
    length_frames: _Frames | None = None
    observed_share: Annotated[float, Field(gt=0, lt=1)] | None = None


class SegmentQuestion(Question):
    first_frame: _Frame = 0
    last_frame: _Frame | None = None
