"""Something-Something v2: TSM + TPN on the WebM files, then Cycle-Reasoning."""

from orchestrator.space import Sweep
from search_spaces._cycle_reasoning import PAPER_ON_VIDEO, VIDEO_DEMO, VIDEO_RANGES
from search_spaces._cycle_reasoning_tables import SSV2_TABLES
from trainables.datasets.clips.ssv2 import Ssv2
from trainables.settings import ClipSettings

SWEEP = Sweep(
    dataset=Ssv2(),
    defaults=ClipSettings(
        epochs=40,
        batch_size=32,
        learning_rate=3e-4,
        weight_decay=0.05,
        dropout=0.5,
        sampling="tpn",
        mirror=True,
        test_views=6,
    ),
    ranges=VIDEO_RANGES,
    trials=8,
    paper=PAPER_ON_VIDEO,
    tables=SSV2_TABLES,
    demo=VIDEO_DEMO,
    demo_trials=4,
)
