"""Everything that `--set` can fix and a search can vary. docs/settings.md describes each one."""

from trainables.settings.base import ACTION, NUM_HEADS, Settings, as_text
from trainables.settings.dense import DenseSettings
from trainables.settings.next_action import NextActionSettings

__all__ = ["ACTION", "NUM_HEADS", "DenseSettings", "NextActionSettings", "Settings", "as_text"]
