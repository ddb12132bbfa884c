"""Models give a representation, logits and named loss terms. A new one is a file and a line here.

The registry holds import paths, so that settings can be checked without loading torch.
"""

from typing import NamedTuple


class Entry(NamedTuple):
    path: str
    loss_weights: tuple[str, ...] = ()


MODELS = {
    "a-act": Entry("trainables.models.a_act:AAct", ("lambda_s", "lambda_p", "lambda_c")),
    "pv": Entry("trainables.models.pattern_visualization:PatternVisualization"),
    "se": Entry("trainables.models.semantic_experience:SemanticExperience"),
}
