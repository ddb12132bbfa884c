"""What a chain is to train: a trial, a refit, or a row of a table."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from orchestrator.record.records import ChainRecord, RowName, chain_name
from trainables.rounds import Alternatives, Setup, Step


@dataclass(frozen=True)
class Plan:
    """A trial waits at its `rungs`, and goes on with the best of its base round's `alternatives`.

    A refit stops each round at the trial's `refit_epoch`. A table's `row` varies the trial. A plan
    with `members` fuses their base models: seed 0 fits the `weights`, and refits are given them.
    """

    setup: Setup
    split: int
    trial: int
    rungs: tuple[int, ...] = ()
    alternatives: Alternatives = field(default_factory=Alternatives)
    stop_epochs: Mapping[Step, int] = field(default_factory=dict)
    predictions: Path | None = None
    model: Path | None = None
    row: RowName | None = None
    members: tuple["Plan", ...] = ()
    weights: tuple[float, ...] = ()

    @property
    def is_trial(self) -> bool:
        return not self.setup.refit and not self.row

    def decided(self, changes: Mapping[str, Any]) -> "Plan":
        setup = replace(self.setup, settings=self.setup.settings.updated(changes))
        return replace(self, setup=setup, alternatives=Alternatives())

    def replaying(self, chooser: ChainRecord) -> "Plan":
        """This refit, with the cycles and epochs that `chooser` kept."""
        kept = {round_.step: round_.refit_epoch for round_ in chooser.kept_rounds}
        return replace(self.decided({"cycles": chooser.best_cycle}), stop_epochs=kept)

    @property
    def name(self) -> str:
        return chain_name(self.split, self.trial, self.setup.seed, self.row)
