"""Any folder in MS-TCN's layout: every frame of the next half of a video, from its first 20-30%."""

from orchestrator.space import LogUniform, Sweep, Uniform
from search_spaces._a_act import LOSS_WEIGHTS_AND_CYCLES, PAPER
from search_spaces._dense_tables import DENSE_TABLES
from trainables.datasets.mstcn.folder import MsTcnFolder
from trainables.settings import DenseSettings

SWEEP = Sweep(
    dataset=MsTcnFolder(),
    defaults=DenseSettings(
        width=128, epochs=6, batch_size=64, learning_rate=6e-3, weight_decay=0.05, dropout=0.25
    ),
    ranges={
        **LOSS_WEIGHTS_AND_CYCLES,
        "learning_rate": LogUniform(2e-3, 1.2e-2),
        "dropout": Uniform(0.1, 0.4),
        "mixup": Uniform(0, 0.4),
        "time_warp": Uniform(0.2, 0.6),
        "class_balance": Uniform(0.6, 1.1),
    },
    trials=16,
    paper=PAPER,
    tables=DENSE_TABLES,
    demo={"width": 32, "epochs": 4, "batch_size": 32, "cuts_per_epoch": 1024},
    any_folder=True,
)
