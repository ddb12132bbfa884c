"""Any features with timed labels: the next action, 2 s to 0.25 s ahead."""

from orchestrator.space import LogUniform, Sweep, Uniform
from search_spaces._a_act import LOSS_WEIGHTS_AND_CYCLES, PAPER
from search_spaces._next_action_tables import PLAIN_LABEL_TABLES
from trainables.datasets.timed.folder import TimedFolder
from trainables.settings import NextActionSettings

SWEEP = Sweep(
    dataset=TimedFolder(),
    defaults=NextActionSettings(width=128, epochs=20, batch_size=32, learning_rate=1e-3),
    ranges={
        **LOSS_WEIGHTS_AND_CYCLES,
        "learning_rate": LogUniform(2e-4, 5e-3),
        "weight_decay": LogUniform(1e-3, 0.3),
        "dropout": Uniform(0, 0.6),
        "label_smoothing": Uniform(0, 0.3),
        "mixup": Uniform(0, 0.4),
    },
    trials=16,
    paper=PAPER,
    tables=PLAIN_LABEL_TABLES,
    demo={"width": 32, "epochs": 8, "learning_rate": 5e-3, "dropout": 0.1},
    any_folder=True,
)
