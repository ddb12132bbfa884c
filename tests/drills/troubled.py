"""A small sweep whose model takes its time, notes each step, and fails on request."""

from dataclasses import replace

from search_spaces import dense
from trainables.settings import DenseSettings

STEPS_PER_EPOCH = 4


class TroubledSettings(DenseSettings):
    own_models = {"troubled": "tests.drills.troubled_model:Troubled"}


SWEEP = replace(
    dense.SWEEP,
    defaults=TroubledSettings(
        model="troubled",
        width=16,
        epochs=4,
        batch_size=32,
        cuts_per_epoch=32 * STEPS_PER_EPOCH,
        learning_rate=6e-3,
        cycle_epochs=2,
        annotations="action,effect",
    ),
)
