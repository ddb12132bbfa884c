"""Training each split's winner and its default settings again, on the same fresh seeds.

Only these refits ever meet test data.
"""

from dataclasses import replace
from pathlib import Path

from orchestrator.chains.plan import Plan
from orchestrator.commands.request import Experiment
from orchestrator.record.records import ChainRecord, State, default_trial, refits_of, winner
from orchestrator.record.run import Run, code_version
from trainables.files import discard
from trainables.inference.card import intact_card
from trainables.own_code import OwnCode


def pending_refits(experiment: Experiment, run: Run, records: list[ChainRecord]) -> list[Plan]:
    """The winners' come first, as the result needs no others."""
    seeds = set(range(1, experiment.seeds + 1))
    plans, comparisons = [], []
    for best in filter(None, (winner(records, split) for split in experiment.splits)):
        done = _finished_refits(best, run, records)
        # Seeds are averaged and paired, so a new one must not join refits that other code trained.
        outdated = seeds - _current(done, experiment.code)
        missing = set() if seeds <= set(done) else outdated
        for seed in sorted(missing):
            plan, model = _plan(experiment, best, seed), _model(run, best.split, seed)
            plans.append(replace(plan, predictions=run.predictions(best.split, seed), model=model))
        default = default_trial(records, best.split)
        if default and default.trial != best.trial and missing == outdated:
            # One that failed waits for other work, or a finished run would train on every repeat.
            settled = {State.COMPLETE} if missing else {State.COMPLETE, State.FAILED}
            ended = {s: r for s, r in refits_of(default, records).items() if r.state in settled}
            comparisons += [
                _plan(experiment, default, s)
                for s in sorted(seeds - _current(ended, experiment.code))
            ]
    return plans + comparisons


def clear_outdated(plans: list[Plan], run: Run, records: list[ChainRecord]) -> None:
    """Remove the predictions and model that these refits outdate, with the summary and report."""
    for split in {plan.split for plan in plans if plan.predictions}:
        best = winner(records, split)
        done = _finished_refits(best, run, records) if best else {}
        current = _current(done, plans[0].setup.code)
        kept = {run.predictions(split, seed) for seed in current}
        kept |= {model for seed in current if (model := _model(run, split, seed))}
        present = [*run.predictions(split, 1).parent.glob("seed*"), run.model(split)]
        for outdated in set(filter(Path.exists, present)) - kept:
            run.summary.unlink(missing_ok=True)
            run.report.unlink(missing_ok=True)
            discard(outdated)


def _finished_refits(
    trial: ChainRecord, run: Run, records: list[ChainRecord]
) -> dict[int, ChainRecord]:
    return {
        seed: refit
        for seed, refit in refits_of(trial, records).items()
        if refit.state == State.COMPLETE and _has_delivered(run, trial.split, seed)
    }


def _has_delivered(run: Run, split: int, seed: int) -> bool:
    model = _model(run, split, seed)
    return run.predictions(split, seed).is_dir() and (not model or bool(intact_card(model)))


def _model(run: Run, split: int, seed: int) -> Path | None:
    """The first seed's refit is the one that is saved."""
    return run.model(split) if seed == 1 else None


def _current(refits: dict[int, ChainRecord], code: OwnCode | None) -> set[int]:
    return {seed for seed, refit in refits.items() if refit.code_version == code_version(code)}


def _plan(experiment: Experiment, trial: ChainRecord, seed: int) -> Plan:
    setup = experiment.setup(experiment.defaults.updated(trial.settings), seed)
    return Plan(setup, trial.split, trial.trial).replaying(trial)
