"""Pattern Visualization (Equations 4-6): imagine the future's features, then recognise them."""

from torch import Tensor, nn

from trainables.models.anticipator import Anticipator
from trainables.models.base import Losses
from trainables.models.layers import Recogniser
from trainables.models.losses import squared_error
from trainables.models.translators import build_translator
from trainables.settings import AnticipationSettings
from trainables.tensors import Observation, Shape, Targets


class PatternVisualization(Anticipator):
    """G_t is `forward_translator`, and V is `future_recogniser`."""

    allows = ("bfloat16", "graph")

    def __init__(self, shape: Shape, settings: AnticipationSettings) -> None:
        super().__init__(shape, settings)
        self.forward_translator = build_translator(
            shape, settings, shape.num_observed_frames, shape.num_future_frames
        )
        self.future_recogniser = Recogniser(shape, settings, shape.num_future_labels)

    @property
    def classifier(self) -> nn.Linear:
        return self.future_recogniser.classifier

    def represent(self, observation: Observation) -> Tensor:
        return self.future_recogniser.represent(self.imagine(observation))

    def forward(self, observation: Observation, targets: Targets) -> Losses:
        future = self.imagine(observation)  # (4)
        pattern_logits = self.future_recogniser(future)  # (5)
        terms = self.switched(**self.pattern_terms(future, pattern_logits, targets))
        return {**terms, "total": terms["future_features"] + terms["pattern_action"]}  # (6)

    def imagine(self, observation: Observation) -> Tensor:
        """The [B, N, d] generated future."""
        observed = self.standardise(observation.frames)
        future: Tensor = self.forward_translator(observed, observation.timing, observation.visible)
        return future

    def pattern_terms(self, future: Tensor, pattern_logits: Tensor, targets: Targets) -> Losses:
        counted = targets.has_future_frames[:, None].expand(future.shape[:2])
        true_future = self.standardise(targets.future_frames)
        return {
            "future_features": squared_error(future, true_future, counted),
            "pattern_action": self.future_loss(pattern_logits, targets),
        }
