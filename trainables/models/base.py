"""The interface between a model and the training loop."""

from abc import ABC, abstractmethod
from pkgutil import resolve_name

from torch import Tensor, nn

from trainables.models import MODELS, TERMS
from trainables.models.layers import Standardiser
from trainables.models.losses import cross_entropy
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
        self.terms = [term for term in TERMS if settings.uses(term)]

    @property
    @abstractmethod
    def classifier(self) -> nn.Linear:
        """The last linear layer."""

    @abstractmethod
    def represent(self, observation: Observation) -> Tensor:
        """The [B, P, H] input of the last linear layer."""

    @abstractmethod
    def forward(self, observation: Observation, targets: Targets) -> Losses: ...

    def future_loss(self, logits: Tensor, targets: Targets) -> Tensor:
        smoothing = self.settings.label_smoothing
        return cross_entropy(logits, targets.future_labels, smoothing, targets.future_weights)

    def observed_loss(self, logits: Tensor, targets: Targets) -> Tensor:
        return cross_entropy(logits, targets.observed_labels, self.settings.label_smoothing)

    def switched(self, **terms: Tensor) -> Losses:
        """Terms that are off become zero. They stay in the graph, as DDP needs every gradient."""
        return {name: term if name in self.terms else 0 * term for name, term in terms.items()}


def build_model(shape: Shape, settings: Settings) -> Model:
    model: Model = resolve_name(MODELS[settings.model].path)(shape, settings)
    return model
