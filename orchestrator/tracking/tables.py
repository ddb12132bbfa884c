"""The MLflow runs of a finished table: one that holds its files, and one for each of our rows."""

import re
from pathlib import Path

from orchestrator.ablation.sheet import Line, Sheet
from orchestrator.record.records import Record, State
from orchestrator.tracking.entries import Entry
from trainables.files import digest_files


def table_entries(sheet: Sheet, files: list[Path]) -> list[Entry]:
    """A table whose content has changed gets new runs, so that none mixes old and new figures."""
    name, written_at = sheet.table.name, files[0].stat().st_mtime
    record = Record(state=State.COMPLETE, started_at=written_at, ended_at=written_at)
    table = Entry(
        path=(f"table-{name}-{digest_files(files[0].parent, files)}",),
        name=f"table {name}" + " (synthetic)" * sheet.synthetic,
        record=record,
        params={"table": name, "subset": sheet.subset},
        tags={"kind": "table", "verdict": " ".join(sheet.verdicts)},
        files=files,
    )
    rows = [
        Entry(
            path=(*table.path, line.label),
            name=line.label,
            record=record,
            params={**table.params, "row": line.label},
            tags={"kind": "row"},
            results=_results(sheet, line),
        )
        for line in sheet.scores.lines
        if line.kind == "ours"
    ]
    return [table, *rows]


def _results(sheet: Sheet, line: Line) -> dict[str, float | None]:
    results: dict[str, float | None] = {}
    for column in sheet.table.columns:
        if figure := line.figures.get(column.label):
            changes = (re.sub(r"[^\w.]", "_", f"{k}_{v}") for k, v in column.changes.items())
            name = "/".join([*changes, column.metric])
            results |= {name: figure.mean, f"{name}_margin": figure.margin}
    return results
