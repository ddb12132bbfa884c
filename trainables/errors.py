"""The failures that have a meaning of their own."""

from collections.abc import Collection
from difflib import get_close_matches
from itertools import islice

from pydantic import ValidationError

MAX_LISTED = 50


class InputError(Exception):
    """The user's files or settings are wrong. The message names the cause and the remedy."""


class DivergedError(Exception):
    """A loss or a prediction is no longer finite. Every worker of a group raises it together."""


def invalid(error: ValidationError) -> str:
    """Say which setting was refused first, and why."""
    first = error.errors()[0]
    what = f"Cannot set {first['loc'][0]} to {first['input']!r}. " if first["loc"] else ""
    return f"{what}{first['msg']}."


def unknown(kind: str, name: str, known: Collection[str]) -> str:
    """Say that `name` is not known, and offer the nearest names or else all of them."""
    if near := get_close_matches(name, known):
        return f"Unknown {kind} {name!r}. Did you mean {' or '.join(near)}?"
    listed = ", ".join(islice(known, MAX_LISTED)) + ", ..." * (len(known) > MAX_LISTED)
    return f"Unknown {kind} {name!r}. Choose from {listed}."


def class_difference(trained: list[str], present: list[str]) -> str | None:
    """How a model's classes differ from the data's."""
    if len(trained) != len(present):
        return f"it has {len(trained)} classes, and the data has {len(present)}"
    for number, (own, other) in enumerate(zip(trained, present, strict=True)):
        if own != other:
            return f"its class {number} is {own!r}, not {other!r}"
    return None
