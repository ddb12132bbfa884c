"""Making the slow parts of prepared data as Ray tasks, on every node and on any GPUs."""

import time
from collections.abc import Mapping
from datetime import timedelta
from pathlib import Path
from typing import Any

from orchestrator.console import PLAIN_INTERVAL_S, say
from orchestrator.errors import SweepError
from orchestrator.workers.runtime import connect
from orchestrator.workers.shared_home import Probe, check_sizes, sizes_of
from trainables.data.workshop import Part
from trainables.errors import InputError
from trainables.files import draft_folder
from trainables.own_code import OwnCode

MAX_SUBMITTED = 1024


def make_on_ray(title: str, parts: Mapping[Path, Part], code: OwnCode | None = None) -> None:
    import ray  # Late, as most data needs no Ray to be prepared.

    say("Preparing", f"{title}: {len(parts):,} part(s) to make")
    waiting, running = list(parts.items()), list[Any]()
    with connect(), draft_folder(waiting[0][0].parent) as shared:
        _wait_for_a_node()
        has_gpus = bool(ray.cluster_resources().get("GPU"))
        task = ray.remote(max_calls=0)(_make)  # A GPU worker would otherwise exit after each part.
        started_at = said_at = time.monotonic()
        while waiting or running:
            while waiting and len(running) < MAX_SUBMITTED:
                folder, part = waiting.pop()
                on_gpu = has_gpus and part.wants_gpu
                running.append(
                    task.options(num_gpus=int(on_gpu)).remote(
                        Probe(shared), part, sizes_of(part.sources), folder, on_gpu, code
                    )
                )
            done, running = ray.wait(running)
            try:
                ray.get(done)
            except ray.exceptions.RayError as error:
                for other in running:
                    ray.cancel(other)
                if isinstance(cause := getattr(error, "cause", error), InputError):
                    raise cause from None
                raise SweepError(f"{title} failed: {cause}\nThe same command continues.") from None
            if time.monotonic() - said_at >= PLAIN_INTERVAL_S:
                said_at, num_left = time.monotonic(), len(waiting) + len(running)
                left_s = (said_at - started_at) * num_left / (len(parts) - num_left)
                say("", f"{num_left:,} to go, about {timedelta(seconds=round(left_s))} left")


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
    code: OwnCode | None,
) -> None:
    """The user's `code`, which may hold the part's maker, has loaded on arrival."""
    import ray

    node = ray.util.get_node_ip_address()
    probe.check(node)
    check_sizes(sizes, node)
    part.make(folder, "cuda" if on_gpu else "cpu")
