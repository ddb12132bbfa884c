"""The processes of one trial in Ray's recipe. Each imports only what it needs."""

from bisect import bisect
from typing import Any

import ray.train
import ray.tune

from orchestrator.chains.plan import Plan
from orchestrator.commands.request import Experiment
from orchestrator.record.run import Run
from orchestrator.search.shortcuts import rungs_of


def launch_trainer(config: dict[str, Any], experiment: Experiment, run: Run, cpus: int) -> None:
    from ray.train.torch import TorchTrainer
    from ray.tune.integration.ray_train import TuneReportCallback

    TorchTrainer(
        _train,
        train_loop_config={"params": config, "experiment": experiment, "run": run, "cpus": cpus},
        scaling_config=ray.train.ScalingConfig(num_workers=1, resources_per_worker={"CPU": cpus}),
        run_config=ray.train.RunConfig(
            name=f"trial-{ray.tune.get_context().get_trial_id()}",
            storage_path=str(run.folder / "train"),
            callbacks=[TuneReportCallback()],  # type: ignore[list-item]
        ),
    ).fit()


def refit(plan: Plan, run: Run, cpus: int) -> None:
    from benchmarks.plain_chain import train_chain

    train_chain(plan, run, cpus)


def _train(config: dict[str, Any]) -> None:
    from benchmarks.plain_chain import train_chain, trial_plan

    placement = ray.util.get_current_placement_group()
    assert placement

    def report(epoch: int, score: float) -> bool:
        rung = bisect(rungs_of(experiment.defaults.base_epochs), epoch)
        ray.train.report({"rung": rung, "score": score, "placement": placement.id.hex()})
        return True

    experiment, params = config["experiment"], dict(config["params"])
    plan = trial_plan(experiment, params.pop("number"), params)
    record = train_chain(plan, config["run"], config["cpus"], report)
    if record.best_cycle and record.score is not None:
        report(experiment.defaults.base_epochs, record.score)
