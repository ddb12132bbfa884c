"""Anyone's labelled clips. A frozen backbone sees each once, so a few hundred suit a CPU."""

from orchestrator.space import LogUniform, Sweep, Uniform
from search_spaces._cycle_reasoning import CYCLES, PAPER_ON_VIDEO, VIDEO_DEMO
from search_spaces._cycle_reasoning_tables import TABLES
from trainables.datasets.clips import AnyClips
from trainables.settings import ClipSettings

SWEEP = Sweep(
    dataset=AnyClips(),
    defaults=ClipSettings(
        freeze_backbone=True,
        cached_views=2,
        min_crop=0.5,
        width=128,
        epochs=12,
        batch_size=16,
        learning_rate=1e-3,
        weight_decay=0.05,
        label_smoothing=0.1,
    ),
    ranges={
        **CYCLES,
        "learning_rate": LogUniform(1e-4, 5e-3),
        "dropout": Uniform(0.1, 0.7),
        "label_smoothing": Uniform(0, 0.2),
    },
    trials=8,
    paper=PAPER_ON_VIDEO,
    tables=TABLES,
    demo=VIDEO_DEMO,
    demo_trials=4,
    any_folder=True,
)
