"""Which tables to make, and the checks and data that they need before Ray starts."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

from orchestrator.ablation.tables import Column, Row, SameAs, Table, Values
from orchestrator.commands.request import Experiment, prepare_for_search, with_annotations
from orchestrator.console import say
from orchestrator.record.home import Home
from orchestrator.space import Sweep
from trainables.data.prepared import PreparedData
from trainables.errors import InputError
from trainables.settings import Settings, as_text
from trainables.settings.anticipation import LOSS_WEIGHTS

Cell = tuple[str, str]
"""The labels of a row and of a column."""


@dataclass(frozen=True)
class Choice:
    """A table with the rows that apply to this run, and the data that each of its models reads."""

    table: Table
    data: dict[Cell, PreparedData]
    notes: list[str]


def find_tables(sweep_name: str, tables: Sequence[Table], names: Sequence[str]) -> list[Table]:
    """The tables of those names or numbers, each once. No name means all."""
    if not tables:
        raise InputError(f"The sweep {sweep_name} has no tables. Add `tables` to its sweep file.")
    known = {_plain(name): table for table in tables for name in (table.name, *table.numbers)}
    for name in names:
        if _plain(name) not in known:
            choices = [t.name + f" ({', '.join(t.numbers)})" * bool(t.numbers) for t in tables]
            raise InputError(
                f"The sweep {sweep_name} has no table {name!r}. Choose from {', '.join(choices)}."
            )
    wanted = {known[_plain(name)].name for name in names}
    return [table for table in tables if table.name in wanted or not names]


def choose(
    tables: Sequence[Table], sweep: Sweep[Any], experiment: Experiment, home: Home, *, named: bool
) -> list[Choice]:
    """A table that cannot be made is an error if the user `named` it, and is otherwise skipped."""

    by_read_settings: dict[str, PreparedData] = {}

    def prepared(settings: Settings) -> PreparedData:
        read = settings.model_dump_json(include=set(sweep.dataset.reads))
        if read not in by_read_settings:
            source, ranges = experiment.source, experiment.ranges
            by_read_settings[read] = prepare_for_search(sweep, source, settings, ranges, home)
        with_annotations(settings, by_read_settings[read])
        return by_read_settings[read]

    choices = []
    for whole in tables:
        table, notes = _applicable(whole, experiment.defaults)
        try:
            _check_weights(table, experiment.defaults)
            data = {
                (row.label, column.label): prepared(settings_of(row, column, experiment.defaults))
                for row in table.rows
                for column in table.columns
                if row.kind == "model"
            }
        except InputError as error:
            if named:
                raise InputError(f"The table {table.name} cannot be made: {error}") from None
            say("Skipped", f"the table {table.name}: {error}")
        else:
            choices.append(Choice(table, data, notes))
    if tables and not choices:
        raise InputError("None of the tables can be made, for the reasons above.")
    return choices


def settings_of(row: Row, column: Column, tuned: Settings) -> Settings:
    changes = {
        name: getattr(tuned, value.setting) if isinstance(value, SameAs) else value
        for name, value in {**row.changes, **column.changes}.items()
    }
    return tuned.updated({"cycles": 0, **changes})


def unmet(needs: Values, settings: Settings) -> str:
    """The needs that the settings do not meet, as they would be typed."""
    missed = {name: value for name, value in needs.items() if getattr(settings, name) != value}
    return " and ".join(f"{name}={value}" for name, value in as_text(missed).items())


def _applicable(table: Table, settings: Settings) -> tuple[Table, list[str]]:
    needs = {row.label: need for row in table.rows if (need := unmet(row.only_for, settings))}
    rows = [row for row in table.rows if row.label not in needs]
    questions = [q for q in table.questions if not {q.before, q.after} & set(needs)]
    notes = [f'The row "{label}" is left out: it needs {need}.' for label, need in needs.items()]
    return replace(table, rows=rows, questions=questions), notes


def _check_weights(table: Table, settings: Settings) -> None:
    """Under a weight of zero, rows that differ in their loss terms would train the same model."""
    for row in (row for row in table.rows if "terms" in row.changes):
        for name in sorted(LOSS_WEIGHTS - row.changes.keys()):
            if not getattr(settings, name):
                raise InputError(
                    f"{name}=0 switches off loss terms that its rows compare. "
                    "Use a run without that setting."
                )


def _plain(name: str) -> str:
    """So that "Table II" is "ii", and "Figure 4" is "fig4"."""
    return re.sub(r"^table|(?<=^fig)ure|[ ._-]", "", name.lower())
