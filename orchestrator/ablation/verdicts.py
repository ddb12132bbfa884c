"""What a table's figures say, in plain sentences."""

from collections import defaultdict
from collections.abc import Sequence

from orchestrator.ablation.sheet import Line
from orchestrator.ablation.tables import Column
from orchestrator.record.intervals import Finding

_FINDINGS = {
    Finding.HIGHER: "helps here",
    Finding.LOWER: "does not help here, but lowers the score",
    Finding.UNCLEAR: "cannot be told apart from no change here",
    Finding.ONE_VALUE: "cannot be judged from one seed",
    Finding.NO_SPREAD: "cannot be judged, as every seed differs by the very same amount",
}


def verdict(change: str, before: Line, after: Line, columns: Sequence[Column]) -> str:
    """A change helps where the interval of its paired difference lies wholly above zero."""
    findings = defaultdict(list)
    for column in columns:
        old, new = before.figures.get(column.label), after.figures.get(column.label)
        if old and new:
            gain = new - old
            findings[_FINDINGS[gain.finding]].append(f"{column.label} {gain.text(signed=True)}")
        else:
            findings["cannot be judged, as a figure is missing"].append(column.label)
    clauses = [f"{finding} ({'; '.join(cases)})" for finding, cases in findings.items()]
    return f"{change} {', and '.join(clauses)}."


def standing(ours: Line, rival: Line, column: Column) -> str:
    """Where our figure lies against a published one, whose own spread is unknown."""
    figure, published = ours.figures[column.label], rival.figures[column.label]
    assert figure
    assert published
    gain = figure - published
    side = "above" if gain.mean > 0 else "below" if gain.mean < 0 else "level with"
    if gain.margin is None:
        side += ", on one seed and so with no interval,"
    elif abs(gain.mean) <= gain.margin:
        side = "within its interval of"
    return (
        f"{ours.label} is {side} the best published figure listed, {rival.label}'s "
        f"{published.text()} ({column.label} {gain.text(signed=True)})."
    )
