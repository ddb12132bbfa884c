"""The interface between a model and the training loop."""

from abc import ABC, abstractmethod
from pkgutil import resolve_name

from torch import Tensor, nn

from trainables.models import MODELS
from trainables.models.layers import Standardiser
from trainables.settings import Settings
from trainables.tensors import Observation, Shape, Targets

Losses = dict[str, Tensor]
"""Named terms with one value for each sample. "total" is the one to minimise."""


class Model(nn.Module, ABC):
    """Predicts `classifier(represent(observation))`. Cycles build on those two parts."""

    def __init__(self, shape: Shape, settings: Settings) -> None:
        super().__init__()
        self.settings = settings
        self.standardise = Standardiser(shape.feature_dim)

    @property
    @abstractmethod
    def classifier(self) -> nn.Linear:
        """The last linear layer."""

    @abstractmethod
    def represent(self, observation: Observation) -> Tensor:
        """The [B, P, H] input of the last linear layer."""

    @abstractmethod
    def forward(self, observation: Observation, targets: Targets) -> Losses: ...


def build_model(shape: Shape, settings: Settings) -> Model:
    model: Model = resolve_name(MODELS[settings.model].path)(shape, settings)
    return model
