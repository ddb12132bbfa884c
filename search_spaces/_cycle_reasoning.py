"""What the sweeps of Cycle-Reasoning share."""

from orchestrator.space import LogUniform, Uniform, WholeNumbers
from trainables.settings.recognition import TINY_BACKBONE

CYCLES = {
    "cycles": WholeNumbers(0, 3),
    "cycle_learning_rate": LogUniform(1e-4, 1e-2),
    "cycle_dropout": Uniform(0, 0.7),
}

VIDEO_RANGES = {
    **CYCLES,
    "learning_rate": LogUniform(1e-4, 5e-3),
    "dropout": Uniform(0.1, 0.7),
    "label_smoothing": Uniform(0, 0.2),
}

# Model(E,P,S,A), trained as the paper's Section 5.1 says. The rest of the recipe is TPN's.
PAPER = {
    "model": "action-only",
    "annotations": "all",
    "trunk": "finetune",
    "trunk_rate": 1,
    "optimiser": "sgd",
    "learning_rate": 0.005,
    "cycle_learning_rate": 0.005,
    "batch_size": 32,
    "weight_decay": 1e-4,
    "dropout": 0.5,
    "cycle_dropout": 0,
    "label_smoothing": 0,
    "epochs": 150,
    "cycle_epochs": 150,
    "epoch_patience": 10,
    "cycles": 10,
    "min_delta": 0,
}
PAPER_ON_VIDEO = {**PAPER, "freeze_backbone": False, "width": None, "min_crop": 0.08}

VIDEO_DEMO = {
    "backbone": TINY_BACKBONE,
    "freeze_backbone": False,
    "width": 64,
    "size": 32,
    "min_crop": 0.6,
    "epochs": 6,
    "batch_size": 16,
    "learning_rate": 3e-3,
    "dropout": 0.1,
    "cycle_epochs": 3,
}
