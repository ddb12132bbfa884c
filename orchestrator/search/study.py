"""One split's Optuna study: it proposes settings, prunes, and picks the trials worth cycling."""

import os
import statistics
from pathlib import Path

import optuna
from optuna.storages import JournalStorage
from optuna.storages.journal import JournalFileBackend
from optuna.trial import Trial, TrialState

from orchestrator.chains.milestones import BaseFinished, Rung
from orchestrator.chains.plan import Plan
from orchestrator.commands.request import Experiment
from orchestrator.errors import damaged
from orchestrator.record.records import DEFAULT_TRIAL, ChainRecord, State
from orchestrator.search.shortcuts import rungs_of, with_alternatives
from orchestrator.space import LogUniform, OneOf, Uniform, Value, WholeNumbers

NUM_RANDOM_TRIALS = 6
MAX_FAILURES_IN_A_ROW = 5


class Study:
    def __init__(self, experiment: Experiment, split: int, journal: Path) -> None:
        optuna.logging.set_verbosity(optuna.logging.ERROR)
        self.split, self._experiment, self._journal = split, experiment, journal
        self._rungs = rungs_of(experiment.defaults.base_epochs)
        left_out = experiment.only_deciding
        self._ranges = {n: own for n, own in experiment.ranges.items() if n not in left_out}
        storage = _open_journal(journal)
        self._study = optuna.create_study(
            study_name=f"split{split}",
            storage=storage,
            direction="maximize",
            pruner=optuna.pruners.SuccessiveHalvingPruner(min_resource=1, reduction_factor=2),
            load_if_exists=True,
        )
        if not self._trials():
            self._study.enqueue_trial(experiment.defaults.model_dump(include={*self._ranges}))

        study_id = storage.get_study_id_from_name(self._study.study_name)
        self._interrupted = [
            Trial(self._study, storage.get_trial_id_from_study_id_trial_number(study_id, t.number))
            for t in self._trials(TrialState.RUNNING)
        ]
        self._num_begun = len(self._trials()) - len(self._trials(TrialState.WAITING))
        self._live: dict[int, Trial] = {}
        self._failures_in_a_row = 0
        self.keeps_failing = False  # A fault that all trials share must not use them all up.

    @property
    def num_left(self) -> int:
        """How many more times `propose` may be called."""
        return len(self._interrupted) + max(0, self._experiment.trials - self._num_begun)

    @property
    def is_busy(self) -> bool:
        return bool(self._live)

    def propose(self) -> Plan:
        """A trial that an earlier driver left unfinished, or else a new one."""
        number = self._interrupted[0].number if self._interrupted else self._num_begun
        stream = 1009 * self._experiment.search_seed + self.split
        # Seeded for each trial, or a continued study would draw its first settings again.
        self._study.sampler = optuna.samplers.TPESampler(
            n_startup_trials=NUM_RANDOM_TRIALS, seed=(stream * 1_000_003 + number) % 2**32
        )
        trial = self._interrupted.pop(0) if self._interrupted else self._study.ask()
        self._live[trial.number], self._num_begun = trial, max(self._num_begun, trial.number + 1)
        params = {name: suggest(trial, name, values) for name, values in self._ranges.items()}
        settings = self._experiment.defaults.updated({**params, "split": self.split})
        setup = self._experiment.setup(settings)
        plan = Plan(setup, self.split, trial.number, self._rungs)
        return with_alternatives(plan, self._experiment)

    def lets_pass(self, number: int, milestone: Rung | BaseFinished) -> bool:
        """A trial that comes to a milestone again, after a failure, gets the same verdict."""
        trial = self._live[number]
        name = f"passes_epoch_{milestone.epoch}" if isinstance(milestone, Rung) else "has_cycles"
        if name not in trial.user_attrs:
            promising = self._is_promising(trial, milestone)
            trial.set_user_attr(name, promising or number == DEFAULT_TRIAL)
        return bool(trial.user_attrs[name])

    def check_against(self, records: list[ChainRecord]) -> None:
        """A journal that has lost trials would propose them again, over their records."""
        numbers = [record.trial for record in records if record.split == self.split]
        if max(numbers, default=-1) >= self._num_begun:
            raise damaged(self._journal)

    def tell(self, record: ChainRecord) -> None:
        trial = self._live.pop(record.trial)
        self._failures_in_a_row = self._failures_in_a_row + 1 if record.state == State.FAILED else 0
        self.keeps_failing |= self._failures_in_a_row >= MAX_FAILURES_IN_A_ROW
        trial.set_user_attr("reason", record.reason)
        if record.state == State.COMPLETE:
            trial.set_user_attr("base_score", record.rounds[0].score)
            trial.set_user_attr("best_cycle", record.best_cycle)
            self._study.tell(trial, record.score)
        else:
            state = TrialState.PRUNED if record.state == State.PRUNED else TrialState.FAIL
            self._study.tell(trial, state=state)

    def _is_promising(self, trial: Trial, milestone: Rung | BaseFinished) -> bool:
        if isinstance(milestone, Rung):
            step = 1 + self._rungs.index(milestone.epoch)  # The pruner judges at steps 1 and 2.
            if step not in self._trials()[trial.number].intermediate_values:
                trial.report(milestone.score, step)
            return not trial.should_prune()
        trial.set_user_attr("base_score", milestone.score)
        scores = [t.user_attrs.get("base_score") for t in self._trials()]
        return bool(milestone.score >= statistics.median(s for s in scores if s is not None))

    def _trials(self, *states: TrialState) -> list[optuna.trial.FrozenTrial]:
        return self._study.get_trials(deepcopy=False, states=states or None)


def _open_journal(path: Path) -> JournalStorage:
    path.with_name(f"{path.name}.lock").unlink(missing_ok=True)  # Left by a killed driver.
    if path.exists():  # Optuna would append to a line that a crash left unfinished.
        os.truncate(path, path.read_bytes().rfind(b"\n") + 1)
    try:
        return JournalStorage(JournalFileBackend(str(path)))
    except (ValueError, KeyError):
        raise damaged(path) from None


def suggest(trial: Trial, name: str, values: Uniform | OneOf) -> Value:
    """A trial that already has a value for `name` keeps it."""
    if isinstance(values, OneOf):
        return trial.suggest_categorical(name, values.values)
    if isinstance(values, WholeNumbers):
        return trial.suggest_int(name, int(values.low), int(values.high))
    return trial.suggest_float(name, values.low, values.high, log=isinstance(values, LogUniform))
