"""A small sweep whose model takes its time, notes each step, and fails on request.

`python -m tests.drills.troubled` is the sweep command, with this sweep.
"""

from dataclasses import replace

from search_spaces import dense
from trainables.settings import DenseSettings

STEPS_PER_EPOCH = 4


class TroubledSettings(DenseSettings):
    @property
    def model_path(self):
        return "tests.drills.troubled_model:Troubled"


SWEEP = replace(
    dense.SWEEP,
    defaults=TroubledSettings(
        width=16,
        epochs=4,
        batch_size=32,
        cuts_per_epoch=32 * STEPS_PER_EPOCH,
        learning_rate=6e-3,
        cycle_epochs=2,
        annotations="action,effect",
    ),
)

if __name__ == "__main__":
    from orchestrator import driver, options, sweep
    from tests.drills import troubled

    driver.load_sweep = lambda name: troubled.SWEEP
    app = options.new_app()
    app.command()(sweep.sweep)
    app()
