"""Making the slow parts of prepared data as Ray tasks, on every node and on any GPUs."""

import time
from collections.abc import Mapping
from datetime import timedelta
from pathlib import Path
from typing import Any

from orchestrator.console import PLAIN_INTERVAL_S, say
from orchestrator.errors import SweepError
from orchestrator.workers.runtime import cluster_address, connect
from orchestrator.workers.shared_home import Probe, check_sizes, sizes_of
from trainables.data.workshop import Part
from trainables.errors import InputError
from trainables.files import draft_folder
from trainables.own_code import OwnCode

MAX_SUBMITTED = 1024


def make_on_ray(title: str, parts: Mapping[Path, Part], code: OwnCode | None = None) -> None:
    """A part's work is judged by the bytes of its sources, and the largest starts first."""
    import ray  # Late, as most data needs no Ray to be prepared.

    say("Preparing", f"{title}: {len(parts):,} part(s) to make")
    sizes = {folder: sizes_of(part.sources) for folder, part in parts.items()}
    work = {folder: 1 + sum(own.values()) for folder, own in sizes.items()}
    waiting, running = sorted(parts, key=work.__getitem__), dict[Any, Path]()
    with connect(), draft_folder(waiting[0].parent) as shared:
        _wait_for_a_node()
        has_gpus = bool(ray.cluster_resources().get("GPU"))
        # On a cluster, no node may ever have several cores free.
        cores = cores_by_work(work, 1 if cluster_address() else ray.cluster_resources()["CPU"])
        task = ray.remote(max_calls=0)(_make)  # A GPU worker would otherwise exit after each part.
        started_at = said_at = time.monotonic()
        while waiting or running:
            while waiting and len(running) < MAX_SUBMITTED:
                part = parts[folder := waiting.pop()]
                on_gpu = has_gpus and part.wants_gpu
                threads = cores[folder] if part.wants_cores and not on_gpu else 1
                placed = task.options(num_cpus=threads, num_gpus=int(on_gpu))
                arguments = Probe(shared), part, sizes[folder], folder, on_gpu, threads, code
                running[placed.remote(*arguments)] = folder
            _finish_one(title, running)
            if time.monotonic() - said_at >= PLAIN_INTERVAL_S and (waiting or running):
                said_at, left = time.monotonic(), [*waiting, *running.values()]
                work_left = sum(work[folder] for folder in left)
                left_s = (said_at - started_at) * work_left / (sum(work.values()) - work_left)
                say("", f"{len(left):,} to go, about {timedelta(seconds=round(left_s))} left")


def cores_by_work(work: Mapping[Path, int], cores: float) -> dict[Path, int]:
    """Each part's share of the cores, so that one long video does not leave the others idle."""
    total, largest = sum(work.values()), max(work, key=work.__getitem__)
    shares = {folder: int(cores) * own / total for folder, own in work.items()}
    shares[largest] = round(shares[largest])  # If all rounded up, some would wait for a turn.
    return {folder: max(1, int(share)) for folder, share in shares.items()}


def _finish_one(title: str, running: dict[Any, Path]) -> None:
    import ray

    [done], others = ray.wait(list(running))
    del running[done]
    try:
        ray.get(done)
    except ray.exceptions.RayError as error:
        for other in others:
            ray.cancel(other)
        if isinstance(cause := getattr(error, "cause", error), InputError):
            raise cause from None
        raise SweepError(f"{title} failed: {cause}\nThe same command continues.") from None


def _wait_for_a_node() -> None:
    """A cluster that scales from zero shows whether it has GPUs only once it is asked for work."""
    import ray

    if not ray.cluster_resources().get("CPU"):
        errand = ray.remote(lambda: None).remote()
        while not ray.wait([errand], timeout=PLAIN_INTERVAL_S)[0]:
            say("", "the cluster has no CPU to give; waiting for it to grow")


def _make(
    probe: Probe,
    part: Part,
    sizes: Mapping[str, int],
    folder: Path,
    on_gpu: bool,
    threads: int,
    code: OwnCode | None,
) -> None:
    """The user's `code`, which may hold the part's maker, has loaded on arrival."""
    import ray

    node = ray.util.get_node_ip_address()
    probe.check(node)
    check_sizes(sizes, node)
    if part.wants_cores:
        import torch  # Most parts need none.

        torch.set_num_threads(threads)
    part.make(folder, "cuda" if on_gpu else "cpu")
