"""The settings of the next-action task."""

from typing import Literal

from trainables.settings.base import Settings


class NextActionSettings(Settings):
    modality: Literal["rgb", "flow", "obj"] = "rgb"
