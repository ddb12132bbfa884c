"""The failures that have a meaning of their own."""

from collections.abc import Collection
from difflib import get_close_matches
from itertools import islice

MAX_LISTED = 50


class InputError(Exception):
    """The user's files or settings are wrong. The message names the cause and the remedy."""


class DivergedError(Exception):
    """A loss or a prediction is no longer finite. Every worker of a group raises it together."""


def unknown(kind: str, name: str, known: Collection[str]) -> str:
    """Say that `name` is not known, and offer the nearest names or else all of them."""
    if near := get_close_matches(name, known):
        return f"Unknown {kind} {name!r}. Did you mean {' or '.join(near)}?"
    listed = ", ".join(islice(known, MAX_LISTED)) + ", ..." * (len(known) > MAX_LISTED)
    return f"Unknown {kind} {name!r}. Choose from {listed}."
