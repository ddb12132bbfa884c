"""Chains, their shared rounds and their workers' failures, without Ray."""

import asyncio
import gc
import os
from uuid import uuid4

import pytest
import torch

from orchestrator.chains.actor import Orchestrator
from orchestrator.chains.chain import Chain
from orchestrator.chains.jobs import MAX_ATTEMPTS, Failure, Train
from orchestrator.chains.milestones import Ended, Rung
from orchestrator.chains.plan import Plan
from orchestrator.errors import SweepError
from orchestrator.record.records import ChainRecord, State
from orchestrator.record.retention import NUM_BEST_TRIALS, needed
from orchestrator.record.run import Run
from orchestrator.workers.worker import perform
from tests.support import ALONE, edit, setup_of
from tests.without_ray import follow, orchestrate, work
from trainables.files import replace_text
from trainables.rounds import Epoch, RoundSpec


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
    [record], _ = steps_of(run, plan_of(epic), judge=lambda *_: False)
    assert record.state == record.rounds[0].state == State.PRUNED
    assert len(record.rounds[0].epochs) == 1
    assert not list(run.store.folder.iterdir())


def test_a_trial_that_is_denied_cycles_is_complete(epic, run):
    [record], trained = steps_of(run, plan_of(epic), judge=lambda _, at: isinstance(at, Rung))
    assert (record.state, record.best_cycle, trained) == (State.COMPLETE, 0, ["base"])
    assert run.open_records().all() == [record]


def lose_workers(run, plan, times, between=lambda job: None):
    """The chain's record after its group has died so often, or None if its round still waits."""

    async def main():
        actor = Orchestrator(run)
        ending = asyncio.create_task(actor.conclude(plan))
        for _ in range(times):
            between(await actor.next_job(0, "cpu"))
            await actor.group_lost(0, Failure("boom"))
        return None if (await actor.status()).num_jobs else await ending

    return asyncio.run(main())


def test_a_dead_groups_round_is_tried_again_but_not_for_ever(epic, run):
    record = lose_workers(run, plan_of(epic), MAX_ATTEMPTS)
    assert (record.state, record.reason) == (State.FAILED, "base: boom (3 times in a row)")


def test_a_round_that_advances_outlives_any_number_of_groups(epic, run):
    def advance(job):
        replace_text(run.store.checkpoints(job.key) / uuid4().hex, "")

    assert lose_workers(run, plan_of(epic), 4 * MAX_ATTEMPTS, advance) is None


@pytest.mark.parametrize("before_the_verdict", [True, False])
def test_a_pruned_trial_whose_group_dies_needs_no_other(epic, run, before_the_verdict):
    """The driver waits for its end, while every other group may be waiting for the driver."""

    async def main():
        actor, plan = Orchestrator(run), plan_of(epic)
        rung = asyncio.create_task(actor.advance(plan, 0))
        await actor.next_job(0, "cpu")
        epoch = Epoch(number=1, ended_at=0, seconds=1, score=1, metrics={})
        goes_on = asyncio.create_task(actor.report(0, epoch))
        await rung
        ending = asyncio.create_task(actor.conclude(plan))
        if not before_the_verdict:
            assert not await goes_on
        await actor.group_lost(0, Failure("boom"))
        assert (await asyncio.wait_for(ending, 20)).state == State.PRUNED

        later = plan_of(epic, trial=1, learning_rate=0.0123)
        rung = asyncio.create_task(actor.advance(later, 0))
        assert (await actor.next_job(1, "cpu")).spec.setup == later.setup

    asyncio.run(main())


def test_a_pruned_trial_leaves_nothing_in_memory(epic, run):
    def count():
        return sum(type(o) in (Chain, ChainRecord, torch.nn.Parameter) for o in gc.get_objects())

    async def main():
        actor, during = Orchestrator(run), []
        worker = asyncio.create_task(work(actor, run, []))
        for trial in range(3):
            await follow(actor, plan_of(epic, trial), lambda *_: during.append(count()))
        await actor.close()
        await worker
        return during

    gc.collect()
    gc.disable()  # A GPU's memory cannot wait for the collector.
    try:
        before, during = count(), asyncio.run(main())
    finally:
        gc.enable()
    assert before < during[1] == during[2]


def test_a_trial_that_ended_before_the_search_heard_of_it_is_not_trained_again(epic, run):
    [pruned], _ = steps_of(run, plan_of(epic), judge=lambda *_: False)
    assert steps_of(run, plan_of(epic)) == ([pruned], [])
    assert asyncio.run(Orchestrator(run).advance(plan_of(epic), 5)) == Ended()


def test_a_restarted_actor_prunes_at_a_recorded_rung_without_a_worker(epic, run):
    [record], _ = steps_of(run, plan_of(epic), judge=lambda *_: False)
    record.state = record.rounds[0].state = State.RUNNING
    run.open_records().write(record)
    again, trained = steps_of(run, plan_of(epic), judge=lambda *_: False)
    assert ([ended.state for ended in again], trained) == ([State.PRUNED], [])


def flip_a_byte(path):
    content = bytearray(path.read_bytes())
    content[-5] ^= 1
    path.write_bytes(content)


@pytest.mark.parametrize(
    "damage",
    [
        lambda folder: flip_a_byte(folder / "network.safetensors"),
        lambda folder: os.truncate(folder / "train.arrow", 100),
        lambda folder: (folder / "head.safetensors").unlink(),
        lambda folder: edit(folder / "round.json", '"value":', '"value":1'),
        lambda folder: (folder / "round.json").write_bytes(b"\xff"),
    ],
)
def test_a_damaged_round_is_trained_again(epic, run, damage):
    [first], _ = steps_of(run, plan_of(epic))
    link = run.store.link(first.rounds[0].step, first.rounds[0].key)
    damage(link.folder)
    with pytest.raises(SweepError, match="damaged or removed while it was in use"):
        perform(
            Train(RoundSpec(plan_of(epic).setup, link.step, (link,)), ""), run.store, ALONE, bool
        )
    [second], trained = steps_of(run, plan_of(epic, trial=1))
    assert (trained, second.score) == (["base"], first.score)


def test_only_the_best_trials_keep_their_rounds(epic, run):
    plans = [plan_of(epic, n, cycles=0, learning_rate=10 ** -(n % 7 / 2 + 1.5)) for n in range(7)]
    records = [record for plan in plans for record in steps_of(run, plan)[0]]
    best = sorted(records, key=lambda record: -record.score)[:NUM_BEST_TRIALS]
    assert {path.name for path in run.store.folder.iterdir()} == {r.rounds[0].key for r in best}


def test_unfinished_chains_and_the_reported_model_keep_their_rounds():
    def chain(trial, state=State.COMPLETE, seed=0, split=1):
        facts = {"settings": {}, "code_version": "", "score": trial}
        return ChainRecord(split=split, trial=trial, seed=seed, state=state, **facts)

    kept = [chain(1), chain(1, seed=1), chain(2, State.INTERRUPTED), chain(3, State.RUNNING)]
    kept += [chain(7), chain(8), chain(9), chain(9, seed=2), chain(0, split=2)]
    others = [chain(0), chain(6), chain(8, seed=1), chain(10, State.PRUNED)]
    assert needed([*others, *kept], reported=[(1, 1)]) == kept
