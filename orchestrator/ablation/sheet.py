"""A table's finished content, before it takes any file format."""

import math
from dataclasses import dataclass
from statistics import fmean, stdev
from typing import Literal

from scipy.special import stdtrit

from orchestrator.ablation.tables import Column, Table

LEVEL = 0.95


@dataclass(frozen=True)
class Figure:
    """A score on each seed. Baselines and published figures have one value, and no interval."""

    values: tuple[float, ...]

    @property
    def mean(self) -> float:
        return fmean(self.values)

    @property
    def margin(self) -> float | None:
        """Half the width of Student's t interval for the mean."""
        if (count := len(self.values)) < 2:
            return None
        return float(stdtrit(count - 1, (1 + LEVEL) / 2)) * stdev(self.values) / math.sqrt(count)

    @property
    def interval(self) -> tuple[float, float] | None:
        margin = self.margin
        return None if margin is None else (self.mean - margin, self.mean + margin)

    def __sub__(self, other: "Figure") -> "Figure":
        """On the seeds that both have. A single value is taken from every seed."""
        taken = other.values if other.values[1:] else other.values * len(self.values)
        return Figure(tuple(a - b for a, b in zip(self.values, taken, strict=False)))

    def text(self, *, signed: bool = False) -> str:
        mean = f"{self.mean:+.2f}" if signed else f"{self.mean:.2f}"
        return mean if self.margin is None else f"{mean} ± {self.margin:.2f}"


@dataclass(frozen=True)
class Line:
    """One row's figures by column label. A figure of None is one whose training failed."""

    label: str
    kind: Literal["ours", "baseline", "published"]
    figures: dict[str, Figure | None]
    source: str = ""

    @property
    def heading(self) -> str:
        return self.label if self.kind == "ours" else f"{self.label} ({self.kind})"


@dataclass(frozen=True)
class Block:
    title: str
    columns: list[str]
    lines: list[Line]
    signed: bool = False

    def grid(self) -> list[list[str]]:
        """The block as text, with its heading first."""

        def text(line: Line, column: str) -> str:
            if column not in line.figures:
                return "n/a"
            figure = line.figures[column]
            return figure.text(signed=self.signed) if figure else "failed"

        body = [[line.heading, *(text(line, c) for c in self.columns)] for line in self.lines]
        return [["", *self.columns], *body]


@dataclass(frozen=True)
class Sheet:
    """`judged` are the columns that verdicts speak of. `others` follow the `scores`."""

    table: Table
    title: str
    synthetic: bool
    subset: str
    judged: list[Column]
    scores: Block
    others: list[Block]
    verdicts: list[str]
    notes: list[str]

    @property
    def blocks(self) -> list[Block]:
        return [self.scores, *self.others]
