"""Ray's documented recipe: a TorchTrainer for each Tune trial, OptunaSearch, ASHA and MLflow.

ASHA has our rungs. The winner and the defaults then get our refits, test scores, predictions and
saved model, as plain Ray tasks, which start faster than trainers. It writes no report.
"""

import os
from functools import partial
from typing import Any

import optuna
import ray
from ray import tune
from ray.air.integrations.mlflow import MLflowLoggerCallback
from ray.tune.schedulers import ASHAScheduler
from ray.tune.search.optuna import OptunaSearch
from ray.util.placement_group import PlacementGroup

from benchmarks.ray_trial import launch_trainer, refit
from benchmarks.runs import Contest, run_of
from orchestrator.commands.request import Experiment
from orchestrator.record.run import Run
from orchestrator.record.summary import summarise
from orchestrator.search.refit import pending_refits
from orchestrator.search.study import suggest
from orchestrator.space import Ranges
from orchestrator.workers.runtime import private_home


class _FreeCpus(tune.Callback):
    """A trainer that ASHA stops keeps its CPUs, even with the dashboard, and the search hangs."""

    def on_trial_complete(self, iteration: int, trials: list[Any], trial: Any, **info: Any) -> None:
        placement = ray.PlacementGroupID.from_hex(trial.last_result["placement"])
        ray.util.remove_placement_group(PlacementGroup(placement))


def search(experiment: Experiment, contest: Contest) -> None:
    run, parallel = run_of(contest.request), contest.request.resources.parallel or 1
    run.folder.mkdir(parents=True)
    with private_home() as variables:
        os.environ.update(
            variables,
            RAY_TRAIN_ENABLE_PREEMPTION_WATCHER="0",  # We do without that process too.
            RAY_TRAIN_HEALTH_CHECK_INTERVAL_S="0.2",  # By default a report can block for 2 s.
        )
        ray.init("local", include_dashboard=False, log_to_driver=False)
        cpus = int(ray.cluster_resources()["CPU"]) // parallel
        _tune(experiment, run, parallel, cpus)
        plans = pending_refits(experiment, run, run.open_records().all())
        task = ray.remote(num_cpus=cpus)(refit)
        ray.get([task.remote(plan, run, cpus) for plan in plans])
        ray.shutdown()
    run.summary.write_text(summarise(experiment, run.open_records().all()).model_dump_json())


def _propose(ranges: Ranges, trial: optuna.Trial) -> dict[str, Any]:
    params = {name: suggest(trial, name, values) for name, values in ranges.items()}
    return {**params, "number": trial.number}


def _tune(experiment: Experiment, run: Run, parallel: int, cpus: int) -> None:
    space = partial(_propose, experiment.ranges)
    defaults = experiment.defaults.model_dump(include={*experiment.ranges})
    trial = tune.with_parameters(launch_trainer, experiment=experiment, run=run, cpus=cpus)
    token = tune.PlacementGroupFactory([{"memory": 2**20}])  # A CPU would starve its own worker.
    store = f"sqlite:///{run.folder / 'mlflow.db'}"
    results = tune.Tuner(
        tune.with_resources(trial, token),
        tune_config=tune.TuneConfig(
            metric="score",
            mode="max",
            search_alg=OptunaSearch(space, "score", "max", [defaults], seed=experiment.search_seed),
            scheduler=ASHAScheduler(
                time_attr="rung",
                max_t=3,
                grace_period=1,
                reduction_factor=2,
                stop_last_trials=False,  # Their cycles are still to come.
            ),
            num_samples=experiment.trials,
            max_concurrent_trials=parallel,
        ),
        run_config=tune.RunConfig(
            storage_path=str(run.folder / "tune"),
            callbacks=[_FreeCpus(), MLflowLoggerCallback(store, experiment_name=experiment.sweep)],
            verbose=0,
        ),
    ).fit()
    if results.errors:  # A crashed trial has not done its work, so the time would mean nothing.
        raise results.errors[0]
