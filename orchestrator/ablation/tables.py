"""What a sweep file says of a table: its rows and columns, its questions and published figures."""

from collections.abc import Container, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal

Values = Mapping[str, Any]
"""Settings by name, as `--set` takes them."""


@dataclass(frozen=True)
class SameAs:
    """In a row's changes, the tuned value of another setting."""

    setting: str


@dataclass(frozen=True)
class Row:
    """A `model` is the tuned settings with `changes`, and no Cycle-Reasoning unless they ask.

    A `fusion` averages the scores of the table's models, and `sweep` is the sweep's own result.
    The row is left out of a run whose settings are not as in `only_for`. Its `metric`, if it
    has one, is shown in place of each column's.
    """

    label: str
    changes: Values = field(default_factory=dict)
    kind: Literal["model", "fusion", "sweep"] = "model"
    only_for: Values = field(default_factory=dict)
    metric: str = ""


@dataclass(frozen=True)
class Place:
    """Where a column lies on the curves that plot `score` along `axis`."""

    score: str
    axis: str
    x: float
    panel: str = ""


@dataclass(frozen=True)
class Column:
    """`changes` add to each row's, so that a column can have models of its own."""

    label: str
    metric: str
    changes: Values = field(default_factory=dict)
    place: Place | None = None


@dataclass(frozen=True)
class Question:
    """Whether `change`, which leads from one row to another, helps."""

    change: str
    before: str
    after: str


@dataclass(frozen=True)
class Benchmark:
    """How to know a public dataset. Over all splits, the metric `unit` counts up to its `size`."""

    name: str
    num_splits: int
    unit: str
    size: Container[int]


@dataclass(frozen=True)
class Published:
    """Figures by row and by column label, shown only to a run of the same data and settings.

    Figures from another subset than ours stand `apart`, under that title, in their own columns.
    """

    source: str
    benchmark: Benchmark
    only_for: Values
    rows: Mapping[str, Mapping[str, float]]
    apart: str = ""


@dataclass(frozen=True)
class Table:
    """Differences are taken from the `reference` row, or else from the strongest baseline."""

    name: str
    title: str
    rows: Sequence[Row]
    columns: Sequence[Column]
    reference: str | None = None
    questions: Sequence[Question] = ()
    numbers: Sequence[str] = ()
    """Further names, such as the paper's."""
    published: Sequence[Published] = ()
    subset: str = ""
    """Where to read scores, if the run has them there. By default, where it reads its own."""
