"""Models give a representation, logits and named loss terms. A new one is a file and a line here.

The registry holds import paths, so that settings can be checked without loading torch.
"""

from typing import NamedTuple


class Registration(NamedTuple):
    path: str
    loss_weights: tuple[str, ...] = ()


MODELS = {
    "a-act": Registration("trainables.models.a_act:AAct", ("lambda_s", "lambda_p", "lambda_c")),
    "pv": Registration("trainables.models.pattern_visualization:PatternVisualization"),
    "se": Registration("trainables.models.semantic_experience:SemanticExperience"),
}
