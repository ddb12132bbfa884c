"""Chains, their shared rounds and their workers' failures, without Ray."""

import asyncio

import pytest

from orchestrator.actor import Orchestrator
from orchestrator.chain import Plan
from orchestrator.jobs import MAX_ATTEMPTS, Failure
from orchestrator.milestones import BaseFinished, Rung
from orchestrator.records import State
from orchestrator.run import Run
from tests.support import setup_of
from tests.without_ray import follow, orchestrate


@pytest.fixture
def run(tmp_path):
    return Run(tmp_path / "run")


def plan_of(folder, trial=0, **changes):
    settings = {"cycles": 1, "patience": 9, **changes}
    return Plan(setup_of(folder, **settings), split=1, trial=trial, rungs=(1,))


def steps_of(run, *plans, **options):
    records, trained = orchestrate(run, *plans, **options)
    return records, [str(spec.step) for spec in trained]


def test_one_more_cycle_costs_one_more_cycle(epic, run):
    [first], trained = steps_of(run, plan_of(epic))
    assert trained == ["base", "cycle 1 effect", "cycle 1 action"]
    [second], trained = steps_of(run, plan_of(epic, trial=1, cycles=2))
    assert trained == ["cycle 2 effect", "cycle 2 action"]
    assert [round_.reused for round_ in second.rounds] == [True] * 3 + [False] * 2
    assert [r.epochs for r in second.rounds[:3]] == [r.epochs for r in first.rounds]


def test_chains_that_run_together_train_a_shared_round_once(epic, run):
    records, trained = steps_of(run, plan_of(epic), plan_of(epic, trial=1))
    assert len(trained) == 3
    assert records[0].score == records[1].score


def test_a_plateau_stops_the_cycles_and_the_best_is_kept(epic, run):
    plan = plan_of(epic, cycles=4, patience=2, min_delta=0, cycle_learning_rate=1e-12)
    [record], trained = steps_of(run, plan)
    assert trained[-1] == "cycle 2 action"
    assert (record.best_cycle, record.score) == (0, record.rounds[0].score)


def test_a_pruned_round_never_takes_the_finished_key(epic, run):
    [record], _ = steps_of(run, plan_of(epic), stop_at=Rung)
    assert record.state == record.rounds[0].state == State.PRUNED
    assert len(record.rounds[0].epochs) == 1
    assert not list(run.store.folder.iterdir())


def test_a_trial_that_is_denied_cycles_is_complete(epic, run):
    [record], trained = steps_of(run, plan_of(epic), stop_at=BaseFinished)
    assert (record.state, record.best_cycle, trained) == (State.COMPLETE, 0, ["base"])
    assert run.open_records().all() == [record]


@pytest.mark.parametrize(
    ("error", "reason"), [(None, "its workers died 3 times"), (Failure("boom"), "base: boom")]
)
def test_a_dead_groups_round_is_tried_again_but_not_for_ever(epic, run, error, reason):
    async def main():
        actor = Orchestrator(run)
        following = asyncio.create_task(follow(actor, plan_of(epic)))
        keys = set()
        for _ in range(MAX_ATTEMPTS):
            keys.add((await actor.next_job(0)).key)
            if error:
                await actor.abandon(0, error)
        await actor.group_lost(0)
        return keys, await following

    keys, record = asyncio.run(main())
    assert (len(keys), record.state) == (1, State.FAILED)
    assert reason in record.reason
