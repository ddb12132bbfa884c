"""A-ACT (Equations 7-10): the imagined future must lead back to the past, and agree with it.

It predicts as Pattern Visualization does. The reverse path runs only in training, and
there only if one of its terms counts.
"""

import torch
from torch import Tensor

from trainables.models import TERMS
from trainables.models.base import Losses
from trainables.models.layers import Experience, Recogniser
from trainables.models.losses import soft_cross_entropy, squared_error
from trainables.models.pattern_visualization import PatternVisualization
from trainables.models.translators import build_translator
from trainables.settings import AnticipationSettings
from trainables.tensors import Observation, Shape, Targets

SEMANTIC_TERMS = ("observed_action", "semantic_action")
CYCLE_TERMS = ("feature_cycle", "semantic_cycle")


class AAct(PatternVisualization):
    """G_a and V_a are inherited. G_r, V_r and E are added, in that order."""

    allows = ("bfloat16", "graph")

    def __init__(self, shape: Shape, settings: AnticipationSettings) -> None:
        super().__init__(shape, settings)
        self.reverse_translator = build_translator(
            shape, settings, shape.num_future_frames, shape.num_observed_frames, backwards=True
        )
        self.observed_recogniser = Recogniser(shape, settings, shape.num_observed_labels)
        self.experience = Experience(shape, settings)

    @property
    def has_idle_parameters(self) -> bool:
        """Whether no term of the reverse path counts. A subclass may give them other weights."""
        s = self.settings
        weights = dict.fromkeys(SEMANTIC_TERMS, s.lambda_s) | dict.fromkeys(CYCLE_TERMS, s.lambda_c)
        return type(self) is AAct and not any(weights.get(term) for term in self.terms)

    def forward(self, observation: Observation, targets: Targets) -> Losses:
        future = self.imagine(observation)  # (7a)
        pattern_logits = self.future_recogniser(future)  # (7b)
        if self.has_idle_parameters:
            terms = self.switched(**self.pattern_terms(future, pattern_logits, targets))
            terms = dict.fromkeys(TERMS, torch.zeros_like(terms["pattern_action"])) | terms
        else:
            terms = self._all_terms(future, pattern_logits, observation, targets)
        semantic = terms["observed_action"] + terms["semantic_action"]  # (3)
        pattern = terms["future_features"] + terms["pattern_action"]  # (6)
        cycle = terms["feature_cycle"] + terms["semantic_cycle"]  # (9)

        s = self.settings
        total = s.lambda_s * semantic + s.lambda_p * pattern + s.lambda_c * cycle  # (10)
        return {**terms, "total": total}

    def _all_terms(
        self, future: Tensor, pattern_logits: Tensor, observation: Observation, targets: Targets
    ) -> Losses:
        reconstructed = self.reverse_translator(future, observation.timing)  # (7c)
        observed_logits = self.observed_recogniser(reconstructed, observation.visible)  # (7d)
        semantic_logits = self.experience(observed_logits)  # (7e)

        observed = self.standardise(observation.frames)
        return self.switched(
            observed_action=self.observed_loss(observed_logits, targets),
            semantic_action=self.future_loss(semantic_logits, targets),
            **self.pattern_terms(future, pattern_logits, targets),
            feature_cycle=squared_error(reconstructed, observed, observation.visible),  # (8a)
            semantic_cycle=soft_cross_entropy(semantic_logits, pattern_logits),  # (8b)
        )
