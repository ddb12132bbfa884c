"""A model that costs next to nothing, so that all else shows."""

from torch import Tensor, nn

from trainables.models.base import Losses, Model
from trainables.models.losses import cross_entropy
from trainables.settings import Settings
from trainables.tensors import Observation, Shape, Targets

WIDTH = 8


class Trivial(Model):
    def __init__(self, shape: Shape, settings: Settings) -> None:
        super().__init__()
        self.head = nn.Linear(WIDTH, shape.num_classes)

    @property
    def classifier(self) -> nn.Linear:
        return self.head

    def represent(self, observation: Observation) -> Tensor:
        return observation.frames[..., :WIDTH].mean(dim=1, keepdim=True)

    def forward(self, observation: Observation, targets: Targets) -> Losses:
        logits = self.head(self.represent(observation))
        return {"total": cross_entropy(logits, targets.future_labels)}
