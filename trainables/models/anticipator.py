"""What the three models of the A-ACT paper share."""

from collections.abc import Callable

from torch import Tensor

from trainables.models import TERMS
from trainables.models.base import Losses, Model
from trainables.models.layers import Standardiser
from trainables.models.losses import cross_entropy
from trainables.settings import AnticipationSettings
from trainables.tensors import Observation, Shape, Targets


class Anticipator(Model):
    def __init__(self, shape: Shape, settings: AnticipationSettings) -> None:
        super().__init__()
        self.settings = settings
        self.standardise = Standardiser(shape.feature_dim)
        self.terms = [term for term in TERMS if settings.uses(term)]

    def start(self, sample: Callable[[], Observation]) -> None:
        observation = sample()
        self.standardise.fit(observation.frames[observation.visible])

    def future_loss(self, logits: Tensor, targets: Targets) -> Tensor:
        smoothing = self.settings.label_smoothing
        return cross_entropy(logits, targets.future_labels, smoothing, targets.future_weights)

    def observed_loss(self, logits: Tensor, targets: Targets) -> Tensor:
        return cross_entropy(logits, targets.observed_labels, self.settings.label_smoothing)

    def switched(self, **terms: Tensor) -> Losses:
        """Terms that are off become zero. They stay in the graph, as DDP needs every gradient."""
        return {name: term if name in self.terms else 0 * term for name, term in terms.items()}
