from dataclasses import replace

import pytest

from orchestrator.errors import SweepError
from orchestrator.estimate import Estimate
from orchestrator.home import Home
from orchestrator.records import ChainRecord, RoundRecord, State
from orchestrator.refit import clear_outdated, pending_refits
from orchestrator.request import Request, resolve
from orchestrator.run import Run, code_version
from orchestrator.space import load_sweep
from orchestrator.summary import summarise
from trainables.rounds import Epoch, Step


@pytest.fixture
def experiment(epic, tmp_path):
    return resolve(Request("epic", epic, trials=5, seeds=2), load_sweep("epic"), Home(tmp_path))


@pytest.fixture
def run(tmp_path):
    """A finished run, with the predictions of two seeds."""
    run = Run(tmp_path / "run")
    for seed in (1, 2):
        run.predictions(1, seed).mkdir(parents=True)
    run.summary.touch()
    return run


def chain(trial=0, seed=0, score=1, code=None, state=State.COMPLETE, seconds=10):
    epoch = Epoch(number=1, ended_at=0, seconds=seconds, score=score, metrics={})
    base = RoundRecord(step=Step(0, "action"), key="", epochs=[epoch], kept_epoch=1)
    facts = {"split": 1, "settings": {}, "code_version": code or code_version(), "best_cycle": 0}
    return ChainRecord(trial=trial, seed=seed, score=score, state=state, rounds=[base], **facts)


def start_refits(experiment, run, records):
    plans = pending_refits(experiment, run, records)
    clear_outdated(plans, run, records)
    return [plan.name for plan in plans], sorted(p.name for p in run.folder.glob("*/*/seed*"))


def test_more_seeds_add_to_the_refits(experiment, run):
    records = [chain(seed=seed) for seed in (0, 1, 2)]
    assert start_refits(experiment, run, records) == ([], ["seed1", "seed2"])
    more = replace(experiment, seeds=3)
    assert start_refits(more, run, records) == (["split1-trial0-refit3"], ["seed1", "seed2"])


def test_a_new_winner_outdates_the_predictions_and_the_summary(experiment, run):
    records = [*(chain(seed=seed) for seed in (0, 1, 2)), chain(trial=1, score=2)]
    names = ["split1-trial1-refit1", "split1-trial1-refit2"]
    assert start_refits(experiment, run, records) == (names, [])
    assert not run.summary.exists()


def test_refits_of_other_code_are_kept_but_never_averaged_with_new_ones(experiment, run):
    records = [chain(seed=seed, code="earlier") for seed in (0, 1, 2)]
    assert start_refits(experiment, run, records) == ([], ["seed1", "seed2"])
    names, kept = start_refits(replace(experiment, seeds=3), run, records)
    assert (len(names), kept) == (3, [])


def test_the_time_left_counts_pruning_groups_and_refits(experiment):
    records = [chain(seconds=30), chain(trial=1, state=State.PRUNED, seconds=10)]
    estimate = Estimate.of(experiment, records, groups=2)
    assert (estimate.trials_left_s, estimate.refits_left_s) == (3 * 20 / 2, 30)
    assert Estimate.of(experiment, [], groups=2) is None


def test_a_sweep_whose_trials_all_failed_has_no_result(experiment):
    failed = chain(state=State.FAILED)
    failed.reason = "base: out of memory"
    with pytest.raises(SweepError, match=r"No trial of split 1 finished.*out of memory"):
        summarise(experiment, [failed])
