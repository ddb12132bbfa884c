"""Semantic Experience (Equations 1-3): recognise the observed action, then recall what follows."""

from torch import Tensor, nn

from trainables.models.anticipator import Anticipator
from trainables.models.base import Losses
from trainables.models.layers import Experience, Recogniser
from trainables.models.translators import build_translator
from trainables.settings import AnticipationSettings
from trainables.tensors import Observation, Shape, Targets


class SemanticExperience(Anticipator):
    """G_o is `encoder` followed by `observed_recogniser`, and E is `experience`."""

    allows = ("bfloat16", "graph")

    def __init__(self, shape: Shape, settings: AnticipationSettings) -> None:
        super().__init__(shape, settings)
        num_labels = shape.num_observed_labels
        self.encoder = build_translator(shape, settings, shape.num_observed_frames, num_labels)
        self.observed_recogniser = Recogniser(shape, settings, num_labels)
        self.experience = Experience(shape, settings)

    @property
    def classifier(self) -> nn.Linear:
        return self.experience.classifier

    def represent(self, observation: Observation) -> Tensor:
        return self.experience.represent(self._recognise(observation))

    def forward(self, observation: Observation, targets: Targets) -> Losses:
        observed_logits = self._recognise(observation)  # (1)
        semantic_logits = self.experience(observed_logits)  # (2)
        terms = self.switched(
            observed_action=self.observed_loss(observed_logits, targets),
            semantic_action=self.future_loss(semantic_logits, targets),
        )
        return {**terms, "total": terms["observed_action"] + terms["semantic_action"]}  # (3)

    def _recognise(self, observation: Observation) -> Tensor:
        observed = self.standardise(observation.frames)
        encoded = self.encoder(observed, observation.timing, observation.visible)
        logits: Tensor = self.observed_recogniser(encoded)
        return logits
