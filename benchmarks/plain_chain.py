"""How the rivals train: our rounds by our cycle rule, in a plain loop.

They are spared our checkpoints and checksums. They write our record, so one arithmetic serves all.
"""

from collections.abc import Callable
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import torch

from orchestrator.chains.cycle_rule import BASE, kept_cycle, next_steps
from orchestrator.chains.plan import Plan
from orchestrator.commands.request import Experiment
from orchestrator.record.records import ChainRecord, RoundRecord, State
from orchestrator.record.run import Run, code_version
from trainables.errors import DivergedError
from trainables.rounds import Epoch, Link, RoundSpec, Score, Step, Trained
from trainables.settings import ACTION
from trainables.training.assessment import assess
from trainables.training.team import Team
from trainables.training.train import train_round

Judge = Callable[[int, float], bool]
"""Hears of each epoch of a base round, with the best score so far, and says whether to go on."""


def trial_plan(experiment: Experiment, number: int, params: dict[str, Any]) -> Plan:
    (split,) = experiment.splits
    settings = experiment.defaults.updated({**params, "split": split})
    return Plan(experiment.setup(settings), split, number)


def train_chain(
    plan: Plan, run: Run, threads: int, judge: Judge = lambda epoch, score: True
) -> ChainRecord:
    torch.set_num_threads(threads)
    torch.set_flush_denormal(True)
    run.folder.mkdir(parents=True, exist_ok=True)
    chain = _Chain(plan, run, judge)
    with TemporaryDirectory(dir=run.folder) as scratch:
        try:
            chain.record.end(chain.train(Path(scratch)))
        except DivergedError:
            chain.record.end(State.FAILED)
    run.open_records().write(chain.record)
    return chain.record


class _Chain:
    def __init__(self, plan: Plan, run: Run, judge: Judge) -> None:
        self._plan, self._records, self._judge = plan, run.open_records(), judge
        self._team = Team(torch.device("cpu"))
        self._links: list[Link] = []
        self._scores: list[Score] = []
        self.record = ChainRecord(
            split=plan.split,
            trial=plan.trial,
            seed=plan.setup.seed,
            settings=plan.setup.settings.model_dump(mode="json"),
            code_version=code_version(plan.setup.code),
        )

    def train(self, scratch: Path) -> State:
        settings = self._plan.setup.settings
        while steps := next_steps([link.step for link in self._links], self._scores, settings):
            earlier = tuple(self._links)
            if not all(self._train_round(step, earlier, scratch) for step in steps):
                return State.PRUNED
        if self._plan.is_trial:
            self.record.best_cycle = kept_cycle(self._scores, settings)
            self.record.score = self._scores[self.record.best_cycle].value
        else:
            self._deliver()
        return State.COMPLETE

    def _train_round(self, step: Step, earlier: tuple[Link, ...], scratch: Path) -> bool:
        round_ = RoundRecord(step=step, key=str(len(self._links)))
        self.record.rounds.append(round_)

        def on_epoch(epoch: Epoch) -> bool:
            round_.epochs.append(epoch)
            if step != BASE or epoch.score is None:
                return True
            self._records.write(self.record)  # Tune stops a trial by ending its process.
            return self._judge(epoch.number, max(e.score or 0 for e in round_.epochs))

        (folder := scratch / round_.key).mkdir()
        spec = RoundSpec(self._plan.setup, step, earlier, self._plan.stop_epochs.get(step))
        if not (result := train_round(spec, folder, self._team, on_epoch)):
            return False
        round_.kept_epoch = result.kept_epoch
        round_.end(State.COMPLETE)
        self._links.append(Link(step, folder, digest=f"{scratch.name}-{round_.key}"))
        if result.score and step.module == ACTION:
            self._scores.append(result.score)
        return True

    def _deliver(self) -> None:
        plan = self._plan
        if plan.predictions:
            plan.predictions.mkdir(parents=True)
        self.record.assessment = assess(
            plan.setup, self._links, plan.predictions, self._team.device
        )
        if plan.model:
            from orchestrator.model.files import save_model  # Trials have no need of its imports.

            save_model(Trained(plan.setup, tuple(self._links)), plan.model)
