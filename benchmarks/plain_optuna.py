"""Optuna without Ray, as its manual advises: TPE, Hyperband, and processes that share a journal."""

import os
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from multiprocessing import get_context

import optuna
from optuna.storages.journal import JournalFileBackend, JournalStorage

from benchmarks.plain_chain import train_chain, trial_plan
from benchmarks.runs import Contest, run_of
from orchestrator.commands.request import Experiment
from orchestrator.record.records import State
from orchestrator.search.study import suggest


def search(experiment: Experiment, contest: Contest) -> None:
    """One process with one thread on each core. They are forked, so torch is imported once."""
    run_of(contest.request).folder.mkdir(parents=True)
    defaults = experiment.defaults.model_dump(include={*experiment.ranges})
    _study(experiment, contest, rank=0).enqueue_trial(defaults)
    cores = os.cpu_count() or 1
    with ProcessPoolExecutor(cores, get_context("fork")) as processes:
        list(processes.map(partial(_optimise, experiment, contest), range(cores)))


def _study(experiment: Experiment, contest: Contest, rank: int) -> optuna.Study:
    return optuna.create_study(
        study_name=f"seed{experiment.search_seed}",  # Hyperband draws its brackets from the name.
        storage=JournalStorage(JournalFileBackend(str(run_of(contest.request).journal))),
        direction="maximize",
        sampler=optuna.samplers.TPESampler(seed=1000 * experiment.search_seed + rank),
        pruner=optuna.pruners.HyperbandPruner(max_resource=experiment.defaults.base_epochs),
        load_if_exists=True,
    )


def _optimise(experiment: Experiment, contest: Contest, rank: int) -> None:
    run = run_of(contest.request)

    def objective(trial: optuna.Trial) -> float:
        def judge(epoch: int, score: float) -> bool:
            trial.report(score, epoch)
            return not trial.should_prune()

        params = {name: suggest(trial, name, values) for name, values in experiment.ranges.items()}
        record = train_chain(trial_plan(experiment, trial.number, params), run, 1, judge)
        if record.state == State.PRUNED:
            raise optuna.TrialPruned
        return float("nan") if record.score is None else record.score

    _study(experiment, contest, rank).optimize(objective, timeout=contest.seconds)
