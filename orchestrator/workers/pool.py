"""The actor and its worker groups, which grow and shrink with the work and the cluster."""

import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from itertools import count
from typing import Any

import ray
from ray.exceptions import RayActorError, RayError

from orchestrator.chains.actor import GroupState, Orchestrator
from orchestrator.chains.jobs import Failure
from orchestrator.console import say
from orchestrator.errors import SweepError, disk_fault
from orchestrator.record.run import Run
from orchestrator.workers.group import GroupHost, Posting
from orchestrator.workers.layout import Layout, Node, Resources, plan_layout
from orchestrator.workers.runtime import cluster_address, connect
from orchestrator.workers.scouts import Scouts
from orchestrator.workers.shared_home import Probe
from trainables.errors import InputError
from trainables.files import draft_folder

MAX_FALSE_STARTS = 3
IDLE_PATIENCE_S = 60
SHUTDOWN_PATIENCE_S = 5
CLOSING_PATIENCE_S = 0.5


@dataclass
class _Group:
    host: Any
    fit: Any
    is_up: bool = False


class Pool:
    def __init__(
        self, actor: Any, layout: Layout, resources: Resources, posting_of: Callable[[int], Posting]
    ) -> None:
        self.actor, self.layout = actor, layout
        self._resources, self._posting_of = resources, posting_of
        self._groups: dict[int, _Group] = {}
        self._numbers, self._scouts = count(), Scouts(layout)
        self._expects_gpus = layout.gpus_per_worker > 0
        self._worked_at = time.monotonic()
        for _ in range(max(1, min(layout.groups, layout.room))):
            self._start(next(self._numbers))

    @property
    def size(self) -> int:
        """How many chains can advance at once, now or in a moment."""
        return len(self._groups)

    @property
    def num_up(self) -> int:
        return sum(group.is_up for group in self._groups.values())

    def tend(self, num_chains: int) -> None:
        """Fit the groups to the chains that are left. Raises if no work can ever be done."""
        self._replace_ended()
        status = ray.get(self.actor.status.remote())
        states = {
            number: state for number, state in status.groups.items() if number in self._groups
        }
        for number, state in states.items():
            self._follow(number, state)
        self._check_for_work(list(states.values()))
        if cluster_address():
            self._resize(max(1, num_chains, status.num_jobs), states)

    def wind_down(self) -> None:
        """Let idle groups return from `fit()`, which frees a cluster's resources at once."""
        with suppress(RayError):
            ray.get(self.actor.close.remote(), timeout=SHUTDOWN_PATIENCE_S)
            fits = [group.fit for group in self._groups.values() if group.is_up]
            if fits and cluster_address():
                ray.wait(fits, num_returns=len(fits), timeout=SHUTDOWN_PATIENCE_S)

    def close(self) -> None:
        with suppress(RayError):  # Ray would complain of each call that the actor left unanswered.
            ray.get(self.actor.close.remote(), timeout=CLOSING_PATIENCE_S)
        self._scouts.keep(0)
        for actor in (*(group.host for group in self._groups.values()), self.actor):
            ray.kill(actor)

    def _start(self, number: int) -> None:
        host = _start_here(GroupHost)
        self._groups[number] = _Group(host, host.run.remote(self._posting_of(number)))

    def _replace_ended(self) -> None:
        """A `fit()` returns if its group was dismissed, and fails if its workers cannot be set up.

        If its controller dies, the group's resources may stay reserved until the driver exits.
        """
        for number, group in list(self._groups.items()):
            if ray.wait([group.fit], timeout=0)[0]:
                ray.kill(self._groups.pop(number).host)
                try:
                    ray.get(group.fit)
                except RayError as error:
                    if isinstance(cause := getattr(error, "cause", error), RayActorError):
                        raise
                    ray.get(self.actor.group_lost.remote(number, Failure.of(cause)))
                    self._start(number)

    def _follow(self, number: int, state: GroupState) -> None:
        group = self._groups[number]
        if state.failure and state.failure.fatal:
            raise state.failure.fatal
        if state.failure and group.is_up:
            say("Workers", f"group {number} starts again: {state.failure.reason.splitlines()[0]}")
        if self._expects_gpus and state.device == "cpu":
            self._expects_gpus = False
            say("Workers", "train on CPUs: their torch cannot use the GPUs that Ray found")
        group.is_up = state.device is not None

    def _check_for_work(self, states: list[GroupState]) -> None:
        if self.num_up:
            self._worked_at = time.monotonic()
            return
        for state in states:
            if state.failure and state.num_false_starts >= MAX_FALSE_STARTS:
                raise SweepError(f"No worker group can start. {state.failure.reason}")
        if time.monotonic() - self._worked_at > self._resources.wait_for_workers_s:
            raise no_room(self.layout)

    def _resize(self, demand: int, states: dict[int, GroupState]) -> None:
        for _ in range(self._scouts.take_room()):
            self._start(next(self._numbers))
            say("Workers", f"have found room for another group, and are now {self.size}")
        fitting = max(self.size + 1, min(self.layout.room, self.layout.groups))
        wanted = min(demand, self._resources.parallel or fitting) - self.size
        # A new scout could take the place of a group that is starting.
        self._scouts.keep(wanted if self.num_up == self.size else min(wanted, len(self._scouts)))

        staying = {number: state for number, state in states.items() if not state.is_dismissed}
        idle = [number for number, state in staying.items() if _has_idled(state)]
        num_working = sum(state.device is not None for state in staying.values())
        for number in idle[: max(0, num_working - demand)]:
            ray.get(self.actor.dismiss.remote(number))


@contextmanager
def start_pool(run: Run, resources: Resources, num_chains: int) -> Iterator[Pool]:
    with ExitStack() as stack:
        probe = Probe(stack.enter_context(draft_folder(run.folder)))
        stack.enter_context(connect())
        layout = fitting_layout(resources, num_chains)

        def posting_of(group: int) -> Posting:
            return Posting(group, actor, layout, run.store, probe, resources.hang_timeout_s)

        actor = _start_here(Orchestrator, run, max_restarts=-1, max_task_retries=-1)
        pool = Pool(actor, layout, resources, posting_of)
        stack.callback(pool.close)
        try:
            yield pool
        except RayError as error:
            raise _explained(getattr(error, "cause", error)) from None
        pool.wind_down()


def fitting_layout(resources: Resources, num_chains: int) -> Layout:
    """Only a cluster can grow to make room."""
    layout = plan_layout(resources, _nodes(), num_chains)
    if not layout.room and not cluster_address():
        raise no_room(layout)
    return layout


def no_room(layout: Layout) -> InputError:
    free = ray.available_resources()
    return InputError(
        f"There is no room for {layout}: Ray has {free.get('CPU', 0):g} CPU and "
        f"{free.get('GPU', 0):g} GPU free. Lower --workers or --gpus-per-worker, or free more."
    )


def _start_here(actor_class: type, *arguments: object, **options: int) -> Any:
    """On the driver's node, which is not pre-empted."""
    here = {"ray.io/node-id": ray.get_runtime_context().get_node_id()}
    remote_class: Any = ray.remote(actor_class).options(num_cpus=0, label_selector=here, **options)
    return remote_class.remote(*arguments)


def _has_idled(state: GroupState) -> bool:
    return bool(state.idle_since and time.time() - state.idle_since > IDLE_PATIENCE_S)


def _explained(error: Exception) -> Exception:
    if isinstance(error, InputError | SweepError):
        return error
    return SweepError(
        disk_fault(error) or f"Ray failed: {error}\nThe same command continues from here."
    )


def _nodes() -> list[Node]:
    alive = [node["Resources"] for node in ray.nodes() if node["Alive"]]
    return [Node(resources.get("CPU", 0), resources.get("GPU", 0)) for resources in alive]
