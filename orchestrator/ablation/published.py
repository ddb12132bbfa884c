"""Which published figures may stand beside a run's: those of the same data and protocol."""

from orchestrator.ablation.choice import unmet
from orchestrator.ablation.sheet import Block, Line
from orchestrator.ablation.tables import Published, Table
from orchestrator.commands.request import Experiment
from orchestrator.record.intervals import Figure
from orchestrator.record.summary import Summary


def published_figures(
    table: Table, experiment: Experiment, summary: Summary, subset: str
) -> tuple[list[Line], list[Block], list[str]]:
    """Lines for our columns, blocks that stand apart, and notes on sources and omissions."""
    lines, blocks, notes = [], [], []
    for published in table.published:
        if obstacle := _obstacle(published, experiment, summary, subset):
            notes.append(obstacle)
            continue
        own = [
            Line(label, "published", {c: Figure((v,)) for c, v in row.items()}, published.source)
            for label, row in published.rows.items()
        ]
        if published.apart:
            blocks.append(Block(published.apart, list(own[0].figures), own))
        else:
            lines += own
        notes.append(f"Published ({'; '.join(published.rows)}): {published.source}.")
    if lines or blocks:
        notes.append(
            "Published rows are a selection, not a leaderboard. They are comparable only if this "
            "run observed the same features or labels, which nothing checks."
        )
    return lines, blocks, list(dict.fromkeys(notes))


def _obstacle(
    published: Published, experiment: Experiment, summary: Summary, subset: str
) -> str | None:
    benchmark = published.benchmark
    if experiment.synthetic:
        return "Published figures never stand beside synthetic data."
    size = sum(s.refits[subset].metrics.get(benchmark.unit, 0) for s in summary.splits)
    if len(summary.splits) != benchmark.num_splits or round(size) not in benchmark.size:
        return (
            f"Published figures are left out: they cover {benchmark.name} in "
            f"{benchmark.num_splits} split(s), and this run scores {size:,.0f} {benchmark.unit} "
            f"in {len(summary.splits)}."
        )
    if need := unmet(published.only_for, experiment.defaults):
        return f"Published figures that need {need} are left out."
    return None
