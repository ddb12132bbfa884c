"""Any folder in MS-TCN's layout: every frame of the next half of a video, from its first 20-30%."""

from orchestrator.space import LogUniform, Sweep, Uniform
from search_spaces._a_act import LOSS_WEIGHTS_AND_CYCLES, PAPER
from search_spaces._dense_tables import DENSE_TABLES
from trainables.datasets.mstcn import MsTcnFolder
from trainables.settings import DenseSettings

SWEEP = Sweep(
    dataset=MsTcnFolder(),
    defaults=DenseSettings(epochs=16, batch_size=32, learning_rate=2e-3, dropout=0.1),
    ranges={
        **LOSS_WEIGHTS_AND_CYCLES,
        "learning_rate": LogUniform(2e-4, 5e-3),
        "weight_decay": LogUniform(1e-4, 0.3),
        "dropout": Uniform(0, 0.5),
        "class_balance": Uniform(0, 1),
    },
    trials=30,
    paper=PAPER,
    tables=DENSE_TABLES,
    demo={"epochs": 8, "batch_size": 16, "cuts_per_epoch": 384, "learning_rate": 5e-3},
    any_folder=True,
)
