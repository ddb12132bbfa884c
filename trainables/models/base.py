"""The interface between a model and the training loop."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Collection
from pkgutil import resolve_name
from typing import Any

from torch import Tensor, nn

from trainables.settings import Settings
from trainables.tensors import Observation, RecognitionShape, Shape

Losses = dict[str, Tensor]
"""Named terms with one value for each sample. "total" is the one to minimise."""


class Model(nn.Module, ABC):
    """Predicts `classifier(represent(observation))`. Cycles build on those two parts."""

    terms: Collection[str]
    """The loss terms that are switched on, in a model that has switches."""
    allows: Collection[str] = ()
    """Of the fast path's "bfloat16" and "graph". It is not inherited."""

    @property
    def has_idle_parameters(self) -> bool:
        """Whether `forward` leaves some out."""
        return False

    @property
    @abstractmethod
    def classifier(self) -> nn.Linear:
        """The last linear layer."""

    def start(self, sample: Callable[[], Observation]) -> None:
        """Get ready for a base round: load pretrained weights, or learn the features' scale."""

    @abstractmethod
    def represent(self, observation: Observation) -> Tensor:
        """The [B, P, H] input of the last linear layer."""

    @abstractmethod
    def forward(self, observation: Observation, targets: Any) -> Losses: ...


def build_model(shape: Shape | RecognitionShape, settings: Settings) -> Model:
    source = settings.model_source
    model: Model = (resolve_name(source) if isinstance(source, str) else source)(shape, settings)
    return model
