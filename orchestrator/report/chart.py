"""Scores side by side on one scale, which a template draws beside their numbers."""

from dataclasses import dataclass
from typing import Self

from orchestrator.record.records import DEFAULT_TRIAL
from orchestrator.report.result import Result, Scores
from orchestrator.report.wording import words


@dataclass(frozen=True)
class Entry:
    """`gain` is the paired difference between it and the first entry."""

    label: str
    scores: Scores
    gain: Scores | None = None


@dataclass(frozen=True)
class Chart:
    entries: list[Entry]

    @classmethod
    def of(cls, result: Result) -> Self:
        rivals = {}
        if result.has_cycles:
            rivals["Winner before its cycles"] = result.without_cycles
        if result.has_defaults and any(s.trial != DEFAULT_TRIAL for s in result.summary.splits):
            rivals["Default settings"] = result.defaults
        rivals |= {f"Baseline: {words(name)}": own for name, own in result.baselines.items()}
        others = [Entry(label, own, result.winner - own) for label, own in rivals.items()]
        return cls([Entry("Winner", result.winner), *others])

    def place(self, score: float) -> str:
        """As a CSS length. Bars start at zero, so that no gap looks larger than it is."""
        figures = [entry.scores.over_seeds for entry in self.entries]
        top = min(100, max(figure.mean + (figure.margin or 0) for figure in figures)) or 1
        return f"{100 * min(max(score / top, 0), 1):.2f}%"
