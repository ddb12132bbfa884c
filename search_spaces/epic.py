"""EPIC-KITCHENS-55: the next action, 2 s to 0.25 s ahead, from RU-LSTM's features."""

from orchestrator.space import LogUniform, Sweep, Uniform
from search_spaces._a_act import LOSS_WEIGHTS_AND_CYCLES, PAPER
from search_spaces._next_action_tables import EPIC55_TABLES
from trainables.datasets.rulstm.published import Epic55
from trainables.settings import NextActionSettings

SWEEP = Sweep(
    dataset=Epic55(),
    defaults=NextActionSettings(epochs=20, batch_size=128, learning_rate=3e-4),
    ranges={
        **LOSS_WEIGHTS_AND_CYCLES,
        "learning_rate": LogUniform(5e-5, 5e-3),
        "weight_decay": LogUniform(1e-4, 0.3),
        "dropout": Uniform(0, 0.7),
        "label_smoothing": Uniform(0, 0.4),
        "class_weighting": Uniform(0, 0.3),  # Accuracy rewards the common classes.
        "mixup": Uniform(0, 0.4),
    },
    trials=30,
    paper=PAPER,
    tables=EPIC55_TABLES,
    demo={"epochs": 8, "batch_size": 32, "learning_rate": 5e-3, "dropout": 0.1},
)
