"""The settings with which `prepare --videos` turns video into features. Sweeps do not read them."""

from typing import Annotated

from pydantic import Field

from trainables.settings.base import Settable
from trainables.settings.recognition import DEFAULT_BACKBONE


class Extraction(Settable):
    backbone: str = DEFAULT_BACKBONE
    rate: Annotated[float, Field(ge=0.01, le=60)] = 4.0
    size: Annotated[int, Field(ge=32, le=1024)] = 224


class Extractor(Extraction):
    """What a model remembers of the features that it was trained on."""

    weights: str
    """A digest of the backbone's files."""
