"""Sweeps on a real Ray cluster of several nodes."""

import subprocess

import pytest

from orchestrator.record.records import State
from tests.drills.drill import PROCESSES, Drill, kill
from tests.drills.nodes import Cluster
from tests.drills.troubled import STEPS_PER_EPOCH
from tests.support import run


@pytest.fixture
def drill(tmp_path):
    return Drill(tmp_path / "drill")


@pytest.fixture
def cluster(drill, tmp_path):
    if subprocess.run(["unshare", "--net", "true"]).returncode:
        pytest.skip("network namespaces need root")
    with Cluster(tmp_path, **drill.variables) as started:
        yield started


def nodes_of(steps):
    return {entry["node"] for entry in steps}


def test_a_node_joins_and_takes_work_and_the_first_is_lost(cluster, drill):
    first = cluster.add("first")
    drill.order(step_s=0.5)
    drill.start(cluster.head.inside(*drill.command("--trials=20")), cluster.environment)
    drill.wait_for_steps(1)
    cluster.add("second")
    drill.wait_for(lambda: "second" in nodes_of(drill.ledger()))
    drill.wait_for(lambda: nodes_of(drill.ledger()[-2:]) == {"first", "second"})
    assert kill(cluster.head.pid, PROCESSES["actor"])
    drill.wait_for_steps(2 * STEPS_PER_EPOCH + 2)  # Each group ends its epoch, and asks for work.
    drill.wait_for(lambda: nodes_of(drill.ledger()[-2:]) == {"first", "second"})
    first.destroy()
    drill.order(step_s=0)
    output = drill.end()

    assert "have found room for another group" in output
    assert "group 0 starts again" in output
    assert State.FAILED not in {record.state for record in drill.records()}
    bases = [record.rounds[0] for record in drill.records()]
    needed = STEPS_PER_EPOCH * sum(len(round_.epochs) for round_ in bases)
    assert 0 <= len(drill.ledger()) - needed <= 3 * STEPS_PER_EPOCH
    drill.check_mlflow(trials=20)


def test_a_group_waits_for_two_nodes_that_share_the_home_and_may_lose_each_rank(cluster, drill):
    def sweep(*options):
        return cluster.head.inside(*drill.command("--trials=1", "--workers=2", *options))

    def steps_of(rank):
        return [entry for entry in drill.ledger() if entry["rank"] == rank]

    drill.home.mkdir()
    first = cluster.add("first")
    output = run(sweep("--gpus-per-worker=1", "--wait-for-workers=2s"), 2, env=cluster.environment)
    assert "the cluster has no room for one; waiting 0:00:02" in output
    assert "no room for 1 group(s) of 2 worker(s), each worker with 1 CPU and 1 GPU" in output

    second = cluster.add("second", before_ray=f"mount -t tmpfs none {drill.home}")
    output = run(sweep(), 2, env=cluster.environment)
    assert "The node 10.77.0.3 does not see the driver's files" in output.splitlines()[-1]
    assert not drill.ledger()

    second.run(f"umount {drill.home}")
    drill.start(sweep(), cluster.environment)
    nodes = {node.name: node for node in (first, second)}
    for rank in (1, 0):
        drill.hold_after(2 * (STEPS_PER_EPOCH + 2))
        *_, last = steps_of(rank)
        assert kill(nodes[last["node"]].pid, PROCESSES["worker"])
    drill.order(step_s=0)
    assert "1 group(s) of 2 worker(s)" in drill.end()

    twin = drill.uninterrupted(1)
    assert nodes_of(drill.ledger()) == {"first", "second"}
    assert len({(entry["node"], entry["pid"]) for entry in steps_of(0)}) == 3
    assert 0 < len(steps_of(0)) - len(twin.ledger()) <= 2 * STEPS_PER_EPOCH
    drill.check_is_close_to(twin)
    drill.check_mlflow(trials=1)
