"""Which published figures may stand beside a run's: those of the same data and protocol."""

from orchestrator.ablation.choice import unmet
from orchestrator.ablation.sheet import Block, Figure, Line
from orchestrator.ablation.tables import Published, Table
from orchestrator.request import Experiment
from orchestrator.summary import Summary


def published_figures(
    table: Table, experiment: Experiment, summary: Summary
) -> tuple[list[Line], list[Block], list[str]]:
    """Lines for our columns, blocks that stand apart, and notes on sources and omissions."""
    lines, blocks, notes = [], [], []
    for published in table.published:
        if obstacle := _obstacle(published, experiment, summary):
            notes.append(f"Published figures are left out where {obstacle}.")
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
    return lines, blocks, list(dict.fromkeys(notes))


def _obstacle(published: Published, experiment: Experiment, summary: Summary) -> str | None:
    benchmark = published.benchmark
    if experiment.synthetic:
        return "the data is synthetic, as here"
    size = sum(s.refits[summary.subset].metrics.get(benchmark.unit, 0) for s in summary.splits)
    if len(summary.splits) != benchmark.num_splits or round(size) not in benchmark.size:
        return (
            f"they cover all of {benchmark.name}, in {benchmark.num_splits} split(s): this run "
            f"scores {size:,.0f} {benchmark.unit} in {len(summary.splits)}"
        )
    if need := unmet(published.only_for, experiment.defaults):
        return f"they need {need}"
    return None
