"""Training each split's winner again on fresh seeds. Only these refits ever meet test data."""

import shutil

from orchestrator.chain import Plan
from orchestrator.records import ChainRecord, State, refits_of, winner
from orchestrator.request import Experiment
from orchestrator.run import Run, code_version
from trainables.rounds import Setup


def pending_refits(experiment: Experiment, run: Run, records: list[ChainRecord]) -> list[Plan]:
    seeds = set(range(1, experiment.seeds + 1))
    plans = []
    for best in filter(None, (winner(records, split) for split in experiment.splits)):
        done = _finished_refits(best, run, records)
        if not seeds <= set(done):
            # Seeds are averaged, so a new one must not join refits that other code trained.
            current = {seed for seed, refit in done.items() if refit.code_version == code_version()}
            plans += [_plan(experiment, run, best, seed) for seed in sorted(seeds - current)]
    return plans


def clear_outdated(plans: list[Plan], run: Run, records: list[ChainRecord]) -> None:
    """Remove the predictions that these refits outdate, and the summary that described them."""
    for split in {plan.split for plan in plans}:
        best = winner(records, split)
        done = _finished_refits(best, run, records) if best else {}
        kept = {
            run.predictions(split, s) for s, r in done.items() if r.code_version == code_version()
        }
        for outdated in set(run.predictions(split, 1).parent.glob("seed*")) - kept:
            run.summary.unlink(missing_ok=True)
            shutil.rmtree(outdated)


def _finished_refits(
    trial: ChainRecord, run: Run, records: list[ChainRecord]
) -> dict[int, ChainRecord]:
    return {
        seed: refit
        for seed, refit in refits_of(trial, records).items()
        if refit.state == State.COMPLETE and run.predictions(trial.split, seed).is_dir()
    }


def _plan(experiment: Experiment, run: Run, best: ChainRecord, seed: int) -> Plan:
    setup = Setup(experiment.data, experiment.defaults.updated(best.settings), seed, refit=True)
    folder = run.predictions(best.split, seed)
    return Plan(setup, best.split, best.trial, predictions=folder).replaying(best)
