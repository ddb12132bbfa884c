"""Training each split's winner again on fresh seeds. Only these refits ever meet test data."""

import shutil

from orchestrator.chain import Plan
from orchestrator.records import ChainRecord, State, refits_of, winner
from orchestrator.request import Experiment
from orchestrator.run import Run
from trainables.rounds import Setup


def pending_refits(experiment: Experiment, run: Run, records: list[ChainRecord]) -> list[Plan]:
    """The refits still to do. Predictions that came from an earlier winner are removed."""
    plans = []
    for split in experiment.splits:
        if not (best := winner(records, split)):
            continue
        done = {
            run.predictions(split, seed)
            for seed, refit in refits_of(best, records).items()
            if refit.state == State.COMPLETE and run.predictions(split, seed).is_dir()
        }
        for stale in set(run.predictions(split, 1).parent.glob("seed*")) - done:
            shutil.rmtree(stale)
        seeds = range(1, experiment.seeds + 1)
        plans += [
            _plan(experiment, best, s) for s in seeds if run.predictions(split, s) not in done
        ]
    return plans


def _plan(experiment: Experiment, best: ChainRecord, seed: int) -> Plan:
    settings = experiment.defaults.updated({**best.settings, "cycles": best.best_cycle})
    stop_epochs = {r.step: r.kept_epoch for r in best.kept_rounds if r.kept_epoch is not None}
    setup = Setup(experiment.data, settings, seed, refit=True)
    return Plan(setup, best.split, best.trial, stop_epochs=stop_epochs)
