"""The chains behind a run's tables: which there are, and which are still to be run."""

import shutil
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from orchestrator.ablation.choice import Cell, Choice, settings_of
from orchestrator.ablation.tables import Column, Row
from orchestrator.chains.cycle_rule import BASE
from orchestrator.chains.plan import Plan
from orchestrator.commands.request import Experiment
from orchestrator.record.records import ChainRecord, RoundRecord, RowName, State
from orchestrator.record.run import Run, code_version
from orchestrator.record.summary import SplitSummary, Summary
from orchestrator.search.shortcuts import with_alternatives
from trainables.files import digest
from trainables.rounds import Setup

Finished = dict[str, ChainRecord]
"""Complete chains by name."""


@dataclass(frozen=True)
class Lineup:
    """A table's chains under one version of the code, so that no table mixes two.

    `plans` has each cell's chains by split and then by seed. Seed 0 makes the choices.
    """

    choice: Choice
    code_version: str
    plans: dict[Cell, list[list[Plan]]]

    def __iter__(self) -> Iterator[Plan]:
        return (plan for splits in self.plans.values() for seeds in splits for plan in seeds)


class Roster:
    """A chain is named by what it trains, so rows that are alike share it, across tables too."""

    def __init__(
        self, choices: Sequence[Choice], experiment: Experiment, summary: Summary, run: Run
    ) -> None:
        self._experiment, self._summary, self._run = experiment, summary, run
        self.records = run.open_records(of_rows=True)
        self.lineups = [self._finished_or_new(choice) for choice in choices]
        self._plans = {plan.name: plan for lineup in self.lineups for plan in lineup}

    def __len__(self) -> int:
        return len(self._plans)

    def finished(self) -> Finished:
        return self._finished_of(list(self._plans.values()))

    def failed(self) -> list[ChainRecord]:
        return [r for r in self.records.all() if r.name in self._plans and r.state == State.FAILED]

    def pending(self) -> list[Plan]:
        """The chains that can run now. A refit waits for the choices of its seed 0."""
        finished, plans = self.finished(), []
        for name, plan in self._plans.items():
            if name in finished:
                continue
            if not plan.setup.refit:
                plans.append(self._as_searched(plan))
            elif chooser := finished.get(_on_seed(plan, 0).name):
                plans.append(_replaying(plan, chooser))
        return plans

    def remove_outdated_predictions(self) -> None:
        """Those of earlier winners or code, which nobody should upload by mistake."""
        current = {plan.predictions for plan in self._plans.values() if plan.predictions}
        for parent in {folder.parent for folder in current}:
            for outdated in set(parent.glob("split*/")) - current:
                shutil.rmtree(outdated)

    def _as_searched(self, plan: Plan) -> Plan:
        """A row with the winner's base model asks for it as the winner did, and finds it stored."""
        experiment = self._experiment
        tuned = next(own for own in self._summary.splits if own.split == plan.split)
        winners = experiment.defaults.updated(tuned.params).read_in(0)
        is_winners = not plan.members and plan.setup.settings.read_in(0) == winners
        return with_alternatives(plan, experiment) if is_winners else plan

    def _finished_of(self, plans: Sequence[Plan]) -> Finished:
        complete = {r.name: r for r in self.records.all() if r.state == State.COMPLETE}
        present = (p.name for p in plans if not p.predictions or p.predictions.is_dir())
        return {name: complete[name] for name in present if name in complete}

    def _finished_or_new(self, choice: Choice) -> Lineup:
        """A table that earlier code finished stays. One that lacks anything is made afresh."""
        newest_first = sorted(self.records.all(), key=lambda record: -record.started_at)
        current = code_version(self._experiment.code)
        for version in dict.fromkeys([current, *(r.code_version for r in newest_first)]):
            lineup = self._line_up(choice, version)
            if set(self._finished_of(list(lineup))) == {plan.name for plan in lineup}:
                return lineup
        return self._line_up(choice, current)

    def _line_up(self, choice: Choice, version: str) -> Lineup:
        def chains(row: Row, column: Column, tuned: SplitSummary) -> list[Plan]:
            first = self._plan(choice, row, column, tuned, version)
            plans = [_on_seed(first, seed) for seed in range(self._experiment.seeds + 1)]
            if first.members and first.row:
                folder = f"split{tuned.split}-{first.row.key}"
                predictions = self._run.ablations / choice.table.name / folder
                plans[1] = replace(plans[1], predictions=predictions)
            return plans

        plans = {
            (row.label, column.label): [chains(row, column, s) for s in self._summary.splits]
            for row in choice.table.rows
            for column in choice.table.columns
            if row.kind != "sweep"
        }
        return Lineup(choice, version, plans)

    def _plan(
        self, choice: Choice, row: Row, column: Column, tuned: SplitSummary, version: str
    ) -> Plan:
        label = f"{choice.table.name}: {row.label}" + f", {column.label}" * bool(column.changes)
        if row.kind == "fusion":
            models = [other for other in choice.table.rows if other.kind == "model"]
            members = tuple(self._plan(choice, model, column, tuned, version) for model in models)
            name = RowName(digest([member.name for member in members])[:10], label)
            return replace(members[0], row=name, members=members)
        settings = settings_of(row, column, self._experiment.defaults.updated(tuned.params))
        data = choice.data[row.label, column.label]
        read = settings.model_dump(mode="json") if settings.cycles else settings.read_in(0)
        name = RowName(digest([read, data.fingerprint, version])[:10], label)
        setup = Setup(data, settings, seed=0, code=self._experiment.code)
        return Plan(setup, tuned.split, tuned.trial, row=name)


def _on_seed(plan: Plan, seed: int) -> Plan:
    members = tuple(_on_seed(member, seed) for member in plan.members)
    return replace(plan, setup=replace(plan.setup, seed=seed, refit=seed > 0), members=members)


def _replaying(refit: Plan, chooser: ChainRecord) -> Plan:
    """The refit, with the cycles, epochs and fusion weights that were chosen on validation."""

    def stopping(plan: Plan, round_: RoundRecord) -> Plan:
        return replace(plan, stop_epochs={BASE: round_.refit_epoch})

    if not refit.members:
        return refit.replaying(chooser)
    assert chooser.assessment
    members = tuple(map(stopping, refit.members, chooser.rounds))
    return replace(refit, members=members, weights=chooser.assessment.fusion_weights)
