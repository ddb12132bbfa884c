import pytest

from orchestrator.workers.layout import Node, Resources, plan_layout

LAPTOP, HEAD, GPU_NODE = Node(2, 0), Node(0, 0), Node(32, 4)


@pytest.mark.parametrize(
    ("wanted", "nodes", "groups", "cpus", "gpus"),
    [
        (Resources(), [Node(1, 0)], 1, 1, 0),
        (Resources(), [LAPTOP], 2, 1, 0),
        (Resources(), [Node(16, 0)], 4, 4, 0),
        (Resources(parallel=1), [LAPTOP], 1, 2, 0),
        (Resources(workers=2), [LAPTOP], 1, 1, 0),
        (Resources(workers=3), [LAPTOP], 1, 0.5, 0),
        (Resources(parallel=2, workers=4), [LAPTOP], 2, 0.25, 0),
        (Resources(), [HEAD, GPU_NODE, GPU_NODE], 8, 4, 1),
        (Resources(workers=8), [HEAD, GPU_NODE, GPU_NODE], 1, 4, 1),
        (Resources(gpus_per_worker=0.25), [Node(2, 1)], 4, 0.5, 0.25),
        (Resources(gpus_per_worker=0.4), [GPU_NODE], 8, 4, 0.4),
        (Resources(gpus_per_worker=0), [GPU_NODE], 4, 8, 0),
        (Resources(parallel=16), [HEAD, GPU_NODE], 16, 4, 1),  # The rest wait for an autoscaler.
    ],
)
def test_groups_use_what_the_cluster_has(wanted, nodes, groups, cpus, gpus):
    layout = plan_layout(wanted, nodes, num_chains=100)
    assert (layout.groups, layout.cpus_per_worker, layout.gpus_per_worker) == (groups, cpus, gpus)
    assert layout.room


def test_no_group_is_started_without_a_chain_for_it():
    assert plan_layout(Resources(), [GPU_NODE], num_chains=3).groups == 3


@pytest.mark.parametrize(
    ("wanted", "node"),
    [(Resources(gpus_per_worker=1), LAPTOP), (Resources(workers=5), GPU_NODE), (Resources(), HEAD)],
)
def test_what_does_not_fit_is_known_not_to(wanted, node):
    assert not plan_layout(wanted, [node], num_chains=9).room


def test_a_gpu_worker_on_a_node_that_is_still_to_come_fits_any_and_has_threads():
    layout = plan_layout(Resources(gpus_per_worker=1), [HEAD], num_chains=9)
    assert (layout.cpus_per_worker, layout.threads) == (1, 4)
