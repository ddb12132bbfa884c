"""A table's finished content, before it takes any file format."""

from dataclasses import dataclass
from typing import Literal

from orchestrator.ablation.tables import Column, Table
from orchestrator.record.intervals import Figure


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
