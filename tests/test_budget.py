import time
from dataclasses import replace
from unittest.mock import Mock

import pytest

from orchestrator.commands import footprint
from orchestrator.commands.campaign import Campaign
from orchestrator.commands.request import Request, resolve
from orchestrator.record.home import Home
from orchestrator.record.records import RoundRecord, State
from orchestrator.search.budget import Budget
from orchestrator.search.estimate import CLOSING_S, Estimate
from orchestrator.space import load_sweep
from tests.commands import Commands
from tests.support import CPU, setup_of, train_chain
from tests.test_refit import chain
from trainables.rounds import Epoch, RoundSize, Step
from trainables.training.rehearsal import rehearse


@pytest.fixture(scope="module")
def experiment(epic_original, tmp_path_factory):
    """Its base round has one epoch, so a refit of a trial of 10 s takes 12.5 s and 20 to assess."""
    request = Request("epic", epic_original, trials=5, seeds=2, fixed={"epochs": 1})
    return resolve(request, load_sweep("epic"), Home(tmp_path_factory.mktemp("home")))


def budget(experiment, seconds, spent_s=0):
    request = Request("epic", time_budget_s=seconds, began_at=time.time() - spent_s)
    return Budget(experiment, request)


def test_the_time_left_counts_pruning_groups_and_refits(experiment):
    records = [chain(seconds=30), chain(trial=1, state=State.PRUNED, seconds=10)]
    estimate = Estimate.of(experiment, records, groups=2)
    assert (estimate.trials_left_s, estimate.refits_left_s) == (3 * 20 / 2, 2 * (37.5 + 60))
    assert Estimate.of(experiment, [], groups=2) is None


@pytest.mark.parametrize(
    ("default", "trials", "refitted_s"),
    [
        (chain(seconds=10), 2, [30, 10]),
        (chain(state=State.FAILED), 2, [30]),
        (chain(score=3, seconds=10), 2, [10]),
        (chain(score=3, seconds=10), 3, [10, 20]),  # The next trial may beat it.
    ],
)
def test_the_time_left_counts_the_refits_of_the_defaults(experiment, default, trials, refitted_s):
    records = [default, chain(trial=1, score=2, seconds=30)]
    left_s = Estimate.of(replace(experiment, trials=trials), records, 1).refits_left_s
    assert left_s == 2 * sum(1.25 * seconds + 60 for seconds in refitted_s)


def test_a_trial_may_run_every_cycle_and_its_pauses_count_but_its_waits_do_not(experiment):
    trial = chain(seconds=10)
    epoch = Epoch(number=1, ended_at=1002, seconds=2, score=1, metrics={})
    cycle = RoundRecord(step=Step(1, "action"), key="", epochs=[epoch], started_at=0, ended_at=1003)
    trial.rounds.append(cycle)
    for round_ in trial.rounds:
        round_.state = State.COMPLETE
    assert Estimate.of(experiment, [trial], 1).longest_trial_s == 10 + 4 * (2 + 2 + 1)


def test_a_trial_must_leave_time_for_all_refits_and_the_report(experiment):
    needed_s = 10 + 4 * 32.5 + CLOSING_S
    assert budget(experiment, needed_s + 50).allows_trial(1, [], [chain()], 1)
    assert not budget(experiment, needed_s - 1).allows_trial(1, [], [chain()], 1)
    assert not budget(experiment, needed_s + 50, spent_s=51).allows_trial(1, [], [chain()], 1)
    two_splits = replace(experiment, splits=[1, 2])
    assert not budget(two_splits, needed_s + 50).allows_trial(1, [2], [chain()], 1)


def test_each_split_gets_one_trial_first_and_no_second_while_that_runs(experiment):
    two_splits = replace(experiment, splits=[1, 2])
    spent, ample = budget(two_splits, 1), budget(two_splits, 1e6)
    assert spent.allows_trial(2, [1], [], 4)
    assert not ample.allows_trial(1, [1], [], 4)
    assert not spent.allows_trial(2, [1, 2], [], 4)
    assert ample.allows_trial(2, [1, 2], [], 4)
    assert spent.allows_trial(1, [2], [chain(state=State.FAILED)], 4)


def test_a_rehearsal_foresees_the_size_of_a_real_round(dense, tmp_path):
    setup = setup_of(dense, cycles=0, epochs=1, cuts_per_epoch=512)
    found, real = (
        rehearse(setup, 1, CPU),
        footprint.size_of(train_chain(setup, tmp_path)[0][0].folder),
    )
    assert found.size.representations == pytest.approx(real.representations, rel=0.05)
    assert found.size.network == pytest.approx(real.network, rel=0.15)
    assert found.epoch_s > 512 / 32 * found.step_s > 0


def test_fine_tuned_cycles_keep_a_network_for_each_module(experiment):
    size = RoundSize(network=100, representations=900, head=0)
    tuned = replace(experiment, defaults=experiment.defaults.updated({"trunk": "finetune"}))
    assert footprint.peak_bytes(experiment, size, groups=1, cycles=2) == 6 * 1000 + 100 + 400
    assert footprint.peak_bytes(tuned, size, groups=1, cycles=2) == (1 + 2 * 6) * 6100 + 400


@pytest.mark.parametrize(("free", "num_warnings"), [(1000, 1), (10**12, 0)])
def test_a_sweep_that_cannot_fit_says_so_once(dense, monkeypatch, capsys, free, num_warnings):
    commands = Commands("dense", dense, monkeypatch, cycles=0, epochs=1, cuts_per_epoch=32)
    commands.sweep(seeds=1)
    monkeypatch.setattr(footprint, "free_bytes", lambda path: free)
    request = replace(commands.request, trials=9)
    experiment = resolve(request, load_sweep("dense"), Home(request.home))
    campaign = Campaign(experiment, commands.run, request, 0)
    monkeypatch.setattr(campaign, "_is_due", lambda: True)
    for _ in range(2):
        campaign._beat(Mock(size=1, num_up=1), 1)
    assert capsys.readouterr().out.count("is too small: the rounds need about") == num_warnings
