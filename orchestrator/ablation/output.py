"""Writing a run's tables, handing them to MLflow and showing them."""

from pathlib import Path

from rich import box
from rich.table import Table as Grid

from orchestrator.ablation.formats import as_csv, as_latex, as_markdown
from orchestrator.ablation.plots import as_png
from orchestrator.ablation.results import Results
from orchestrator.ablation.roster import Lineup, Roster
from orchestrator.ablation.sheet import Block, Sheet
from orchestrator.commands.request import Experiment
from orchestrator.console import console, say
from orchestrator.errors import SweepError
from orchestrator.record.run import Run, keep_or_replace
from orchestrator.record.summary import Summary
from orchestrator.tracking.mirror import Mirror
from orchestrator.tracking.tables import table_entries

MAX_SHOWN_COLUMNS = 4


def deliver(
    roster: Roster, experiment: Experiment, summary: Summary, run: Run, mirror: Mirror
) -> None:
    """Every table is written, with its failed rows marked, before a failure is raised."""
    records = {record.name: record for record in run.open_records().all()} | roster.finished()
    results = Results(run.name, experiment, summary, records)
    roster.remove_outdated_predictions()
    for lineup in roster.lineups:
        sheet = results.sheet(lineup)
        files = write_sheet(sheet, run.ablations)
        mirror.add(table_entries(sheet, files))
        _show(sheet, files)
        _show_predictions(lineup, summary)
    if failed := roster.failed():
        raise SweepError(
            f"{len(failed)} chain(s) failed, so some figures are missing. The first is "
            f"{failed[0].title}, in {failed[0].reason}. The same command tries them again."
        )


def write_sheet(sheet: Sheet, folder: Path) -> list[Path]:
    texts = {"md": as_markdown(sheet), "csv": as_csv(sheet), "tex": as_latex(sheet)}
    contents = {**{kind: text.encode() for kind, text in texts.items()}, "png": as_png(sheet)}
    files = {folder / f"{sheet.table.name}.{kind}": data for kind, data in contents.items()}
    for path, content in files.items():
        keep_or_replace(path, content)
    return list(files)


def _show(sheet: Sheet, files: list[Path]) -> None:
    """The judged columns alone, and turned into rows if there are many: a terminal is narrow."""
    console.print()
    say("Table", f"{sheet.title}. {sheet.scores.title}")
    narrow = Block(sheet.scores.title, [c.label for c in sheet.judged], sheet.scores.lines)
    rows = narrow.grid()
    head, *body = zip(*rows, strict=True) if len(sheet.judged) > MAX_SHOWN_COLUMNS else rows
    grid = Grid(box=box.SIMPLE_HEAD, show_edge=False)
    for index, label in enumerate(head):
        grid.add_column(label, justify="right" if index else "left", overflow="fold")
    for row in body:
        grid.add_row(*row)
    console.print(grid, soft_wrap=False)
    for sentence in sheet.verdicts:
        say("Verdict", sentence)
    say("Files", ", ".join([str(files[0]), *(path.suffix for path in files[1:])]))


def _show_predictions(lineup: Lineup, summary: Summary) -> None:
    label = "Predictions" if summary.subset == "test" else "To upload"
    for folder in sorted({plan.predictions for plan in lineup if plan.predictions}):
        if folder.is_dir():
            paths = sorted(map(str, folder.iterdir()))
            for text in paths or ["nothing, as the data has no test list"]:
                say(label, text)
