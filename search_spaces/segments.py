"""The labelled segments of any folder in MS-TCN's layout, recognised from their features."""

from orchestrator.space import LogUniform, Sweep, Uniform
from search_spaces._cycle_reasoning import CYCLES, PAPER
from search_spaces._cycle_reasoning_tables import TABLES
from trainables.datasets.mstcn.segments import MsTcnSegments
from trainables.settings import RecognitionSettings

SWEEP = Sweep(
    dataset=MsTcnSegments(),
    defaults=RecognitionSettings(
        width=128, epochs=12, batch_size=32, learning_rate=2e-3, weight_decay=0.05
    ),
    ranges={
        **CYCLES,
        "learning_rate": LogUniform(3e-4, 1e-2),
        "dropout": Uniform(0.1, 0.7),
        "label_smoothing": Uniform(0, 0.2),
    },
    trials=16,
    paper=PAPER,
    tables=TABLES,
    any_folder=True,
)
