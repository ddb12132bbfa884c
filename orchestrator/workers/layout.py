"""How many worker groups to start, and what each worker gets. Pure arithmetic."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

from trainables.errors import InputError

MAX_CPU_GROUPS_PER_NODE = 4  # A group is about six processes; further cores become threads.
MAX_CPUS_PER_GPU_WORKER = 4


@dataclass(frozen=True)
class Resources:
    """What the user asked for. None leaves the choice to `plan_layout`."""

    parallel: int | None = None
    workers: int = 1
    gpus_per_worker: float | None = None
    wait_for_workers_s: float = 900
    hang_timeout_s: float = 1800

    def __post_init__(self) -> None:
        gpus = self.gpus_per_worker or 0
        if gpus and not 0.01 <= gpus <= 1:
            raise InputError(
                f"--gpus-per-worker is {gpus:g}. Give 0, or from 0.01 to 1; "
                "--workers trains one model on several GPUs."
            )
        if 0 < gpus < 1 and self.workers > 1:
            raise InputError(
                "NCCL cannot put two workers of a group on one GPU. "
                "Use a fraction of a GPU with --workers 1, or whole GPUs."
            )


@dataclass(frozen=True)
class Node:
    cpus: float
    gpus: float


@dataclass(frozen=True)
class Layout:
    """`room` is how many such groups today's nodes can hold."""

    groups: int
    workers: int
    cpus_per_worker: float
    gpus_per_worker: float
    room: int

    @property
    def threads(self) -> int:
        """Nodes that are still to come are asked for one CPU, which any has, and may have more."""
        if self.gpus_per_worker and not self.room:
            return MAX_CPUS_PER_GPU_WORKER
        return max(1, int(self.cpus_per_worker))

    @property
    def worker_resources(self) -> dict[str, float]:
        return {"CPU": self.cpus_per_worker, "GPU": self.gpus_per_worker}

    def __str__(self) -> str:
        gpus = f" and {self.gpus_per_worker:g} GPU" if self.gpus_per_worker else ""
        return (
            f"{self.groups} group(s) of {self.workers} worker(s), "
            f"each worker with {self.cpus_per_worker:g} CPU{gpus}"
        )


def plan_layout(wanted: Resources, nodes: Sequence[Node], num_chains: int) -> Layout:
    """Use what the nodes have, but no more groups than chains. Workers share CPUs if they must."""
    gpus = wanted.gpus_per_worker
    if gpus is None:
        gpus = 1 if any(node.gpus for node in nodes) else 0

    def places(cpus: float) -> int:
        return sum(
            int(min(node.cpus // cpus, node.gpus * int(1 / gpus) if gpus else math.inf))
            for node in nodes
        )

    most_cpus = MAX_CPUS_PER_GPU_WORKER if gpus else int(max(node.cpus for node in nodes))
    shares = [*range(most_cpus, 0, -1), 1 / 2, 1 / 4, 1 / 8, 1 / 16]
    possible = places(shares[-1]) // wanted.workers
    comfortable = min(places(1) // wanted.workers, MAX_CPU_GROUPS_PER_NODE * len(nodes))
    groups = wanted.parallel or max(1, min(possible if gpus else comfortable, num_chains))
    placed_workers = min(groups, possible) * wanted.workers
    cpus = next(share for share in shares if places(share) >= placed_workers) if possible else 1
    return Layout(groups, wanted.workers, cpus, gpus, room=places(cpus) // wanted.workers)
