"""The actor and its worker groups, from start to shutdown."""

import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from typing import Any

import ray
from ray.exceptions import RayError

from orchestrator.actor import Orchestrator
from orchestrator.console import say
from orchestrator.errors import SweepError
from orchestrator.group import GroupHost
from orchestrator.layout import Layout, Node, Resources, plan_layout
from orchestrator.run import Run
from orchestrator.runtime import cluster_address, connect
from trainables.errors import InputError
from trainables.files import draft_folder

PLACEMENT_PATIENCE_S = 900
SHUTDOWN_PATIENCE_S = 5


class Pool:
    def __init__(self, actor: Any, layout: Layout, fits: dict[Any, int]) -> None:
        self.actor, self.layout = actor, layout
        self._fits = fits
        self._expects_gpus = layout.gpus_per_worker > 0
        self._started_at = time.monotonic()

    def check(self) -> int:
        """How many groups are up. Raises if no work can ever be done."""
        for fit in ray.wait(list(self._fits), num_returns=len(self._fits), timeout=0)[0]:
            self.actor.group_lost.remote(self._fits.pop(fit))
            try:
                ray.get(fit)
            except RayError as error:
                if not self._fits:
                    raise SweepError(f"Every worker group has failed. The last: {error}") from None
        seen = ray.get(self.actor.groups_seen.remote())
        if self._expects_gpus and "cpu" in seen.values():
            self._expects_gpus = False
            say("Workers", "train on CPUs: their torch cannot use the GPUs that Ray found")
        waited_s = time.monotonic() - self._started_at
        if not seen and waited_s > PLACEMENT_PATIENCE_S:
            raise _does_not_fit(self.layout)
        return len(set(seen) & set(self._fits.values()))

    def close(self) -> None:
        """Let idle groups return from `fit()`, which frees their resources at once."""
        with suppress(RayError):
            ray.get(self.actor.close.remote(), timeout=SHUTDOWN_PATIENCE_S)
            seen = ray.get(self.actor.groups_seen.remote())
            if placed := [fit for fit, group in self._fits.items() if group in seen]:
                ray.wait(placed, num_returns=len(placed), timeout=SHUTDOWN_PATIENCE_S)


@contextmanager
def start_pool(run: Run, resources: Resources, num_chains: int) -> Iterator[Pool]:
    with ExitStack() as stack:
        scratch = stack.enter_context(draft_folder(run.folder))
        stack.enter_context(connect())
        layout = plan_layout(resources, _nodes(), num_chains)
        if not layout.fits and not cluster_address():
            raise _does_not_fit(layout)

        def start(actor_class: type, *arguments: object) -> Any:
            here = {"ray.io/node-id": ray.get_runtime_context().get_node_id()}
            remote_class: Any = ray.remote(actor_class).options(num_cpus=0, label_selector=here)
            handle = remote_class.remote(*arguments)
            stack.callback(ray.kill, handle)
            return handle

        actor = start(Orchestrator, run)
        fits = {
            start(GroupHost).run.remote(group, actor, layout, run.store, scratch): group
            for group in range(layout.groups)
        }
        pool = Pool(actor, layout, fits)
        stack.callback(pool.close)
        try:
            yield pool
        except RayError as error:
            cause = getattr(error, "cause", error)
            if isinstance(cause, InputError):
                raise cause from None
            raise SweepError(
                f"The orchestrator failed: {cause}\nThe same command continues from here."
            ) from None


def _nodes() -> list[Node]:
    alive = [node["Resources"] for node in ray.nodes() if node["Alive"]]
    return [Node(resources.get("CPU", 0), resources.get("GPU", 0)) for resources in alive]


def _does_not_fit(layout: Layout) -> InputError:
    free = ray.available_resources()
    return InputError(
        f"There is no room for {layout}: Ray has {free.get('CPU', 0):g} CPU and "
        f"{free.get('GPU', 0):g} GPU free. Lower --workers or --gpus-per-worker, or free more."
    )
