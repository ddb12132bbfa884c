"""A-ACT (Equations 7-10): the imagined future must lead back to the past, and agree with it.

It predicts as Pattern Visualization does. The reverse path runs only in training.
"""

from trainables.models.base import Losses
from trainables.models.layers import Experience, Recogniser
from trainables.models.losses import soft_cross_entropy, squared_error
from trainables.models.pattern_visualization import PatternVisualization
from trainables.models.translators import build_translator
from trainables.settings import AnticipationSettings
from trainables.tensors import Observation, Shape, Targets


class AAct(PatternVisualization):
    """G_a and V_a are inherited. G_r, V_r and E are added, in that order."""

    def __init__(self, shape: Shape, settings: AnticipationSettings) -> None:
        super().__init__(shape, settings)
        self.reverse_translator = build_translator(
            shape, settings, shape.num_future_frames, shape.num_observed_frames, backwards=True
        )
        self.observed_recogniser = Recogniser(shape, settings, shape.num_observed_labels)
        self.experience = Experience(shape, settings)

    def forward(self, observation: Observation, targets: Targets) -> Losses:
        future = self.imagine(observation)  # (7a)
        pattern_logits = self.future_recogniser(future)  # (7b)
        reconstructed = self.reverse_translator(future, observation.timing)  # (7c)
        observed_logits = self.observed_recogniser(reconstructed, observation.visible)  # (7d)
        semantic_logits = self.experience(observed_logits)  # (7e)

        observed = self.standardise(observation.frames)
        terms = self.switched(
            observed_action=self.observed_loss(observed_logits, targets),
            semantic_action=self.future_loss(semantic_logits, targets),
            **self.pattern_terms(future, pattern_logits, targets),
            feature_cycle=squared_error(reconstructed, observed, observation.visible),  # (8a)
            semantic_cycle=soft_cross_entropy(semantic_logits, pattern_logits),  # (8b)
        )
        semantic = terms["observed_action"] + terms["semantic_action"]  # (3)
        pattern = terms["future_features"] + terms["pattern_action"]  # (6)
        cycle = terms["feature_cycle"] + terms["semantic_cycle"]  # (9)

        s = self.settings
        total = s.lambda_s * semantic + s.lambda_p * pattern + s.lambda_c * cycle  # (10)
        return {**terms, "total": total}
