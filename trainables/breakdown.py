"""A closer look at one refit than its scores give: each class's result, and example predictions."""

from typing import Literal

from pydantic import BaseModel

Spans = list[tuple[str, int]]
"""Each stretch of one class, with its number of frames."""


class ClassScores(BaseModel):
    """Columns, with an entry for each class that occurs. Scores are percentages."""

    names: list[str]
    counts: list[int]
    scores: list[float]


class Guess(BaseModel):
    """The likeliest classes of one sample, with their probabilities. `rank` 1 is a hit."""

    sample: str
    truth: str
    rank: int
    likeliest: list[tuple[str, float]]


class Timeline(BaseModel):
    """One video's forecast. `shown` are the labels that the model saw, if it sees labels."""

    video: str
    past: Spans
    shown: Spans
    future: Spans
    forecast: Spans
    accuracy: float


class Breakdown(BaseModel):
    format: Literal[1] = 1
    truth: str
    """A hash of the samples' names and labels. Runs that share it sat the same test."""
    measure: str
    """What a class's score is."""
    unit: str
    """What a class's count counts."""
    classes: dict[str, ClassScores]
    """By kind: action, and any of verb and noun."""
    guesses: list[Guess] = []
    timelines: list[Timeline] = []
