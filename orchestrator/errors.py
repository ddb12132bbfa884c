"""The failures of a sweep as a whole."""

from pathlib import Path

from trainables.errors import InputError


class SweepError(Exception):
    """The input was fine, but the sweep has no result. The message says why."""


def damaged(path: Path) -> InputError:
    """For a part of a run's record, which cannot be computed again."""
    return InputError(f"{path} is damaged. Restore it, or start another run with --name.")
