"""EPIC-KITCHENS-100: the next action, judged by mean top-5 recall, from RU-LSTM's features."""

from dataclasses import replace

from orchestrator.space import Uniform
from search_spaces import epic
from search_spaces._next_action_tables import EPIC100_TABLES
from trainables.datasets.rulstm.published import Epic100

SWEEP = replace(
    epic.SWEEP,
    dataset=Epic100(),
    defaults=epic.SWEEP.defaults.updated({"class_weighting": 0.5}),
    ranges={
        **epic.SWEEP.ranges,
        "class_weighting": Uniform(0, 1),  # A mean over classes rewards the rare ones.
        "context_s": Uniform(2, 8),  # Its public stores hold every frame.
    },
    tables=EPIC100_TABLES,
)
