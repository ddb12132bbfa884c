"""Models give a representation, logits and named loss terms. A new one is a file and a line here.

The registry holds import paths, so that settings can be checked without loading torch.
"""

from typing import NamedTuple

TERMS = (
    "observed_action",
    "semantic_action",
    "future_features",
    "pattern_action",
    "feature_cycle",
    "semantic_cycle",
)


class Registration(NamedTuple):
    path: str
    predicting_term: str
    label_free_terms: tuple[str, ...] = ()
    loss_weights: tuple[str, ...] = ()


MODELS = {
    "a-act": Registration(
        "trainables.models.a_act:AAct",
        predicting_term="pattern_action",
        label_free_terms=("future_features", "feature_cycle"),
        loss_weights=("lambda_s", "lambda_p", "lambda_c"),
    ),
    "pv": Registration(
        "trainables.models.pattern_visualization:PatternVisualization",
        predicting_term="pattern_action",
        label_free_terms=("future_features",),
    ),
    "se": Registration(
        "trainables.models.semantic_experience:SemanticExperience",
        predicting_term="semantic_action",
    ),
}

RECOGNISERS = {
    "action-only": "trainables.models.recognition:ActionOnly",
    "action-effect-joint": "trainables.models.recognition:ActionEffectJoint",
    "effect-to-action": "trainables.models.recognition:EffectToAction",
}
