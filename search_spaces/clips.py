"""Anyone's labelled clips. A frozen backbone sees each once, so a few hundred suit a CPU."""

from orchestrator.space import Sweep
from search_spaces._cycle_reasoning import PAPER_ON_VIDEO, VIDEO_DEMO, VIDEO_RANGES
from search_spaces._cycle_reasoning_tables import TABLES
from trainables.datasets.clips.own_clips import AnyClips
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
    ranges=VIDEO_RANGES,
    trials=8,
    paper=PAPER_ON_VIDEO,
    tables=TABLES,
    demo=VIDEO_DEMO,
    demo_trials=4,
    any_folder=True,
)
