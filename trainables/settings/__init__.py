"""Everything that `--set` can fix and a search can vary. docs/settings.md describes each one."""

from trainables.settings.anticipation import NUM_HEADS, AnticipationSettings
from trainables.settings.base import ACTION, NOTHING, Settings, as_text
from trainables.settings.dense import DenseSettings
from trainables.settings.next_action import NextActionSettings
from trainables.settings.recognition import ClipSettings, RecognitionSettings

__all__ = [
    "ACTION",
    "NOTHING",
    "NUM_HEADS",
    "AnticipationSettings",
    "ClipSettings",
    "DenseSettings",
    "NextActionSettings",
    "RecognitionSettings",
    "Settings",
    "as_text",
]
