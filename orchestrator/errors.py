"""The failure of a sweep as a whole."""


class SweepError(Exception):
    """The input was fine, but the sweep has no result. The message says why."""
