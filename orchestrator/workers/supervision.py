"""Our plug-ins for Ray Train's controller, which restarts a group whenever a worker fails."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import ray
from ray.train import UserCallback
from ray.train.backend import Backend, BackendConfig

from orchestrator.chains.jobs import Failure
from orchestrator.workers.group import Posting


class RestartError(Exception):
    """A worker asks for its group to be restarted. The one argument is its `Failure`."""


class Coroner(UserCallback):
    """Tells the actor why a group died, at once: it may never find room to start again."""

    def __init__(self, posting: Posting) -> None:
        self._posting = posting

    def after_exception(self, run_context: Any, worker_exceptions: dict[int, Exception]) -> None:
        failure = self._hang() or _failure_of(list(worker_exceptions.values()))
        ray.get(self._posting.actor.group_lost.remote(self._posting.group, failure))

    def _hang(self) -> Failure | None:
        files = map(self._posting.stacks_file, range(self._posting.layout.workers))
        stacks = ""
        for file in filter(Path.exists, files):
            stacks += file.read_text()
            file.unlink()
        seconds = self._posting.hang_timeout_s
        return Failure(f"it hung for {seconds:g} s, the --hang-timeout", stacks) if stacks else None


def _failure_of(errors: list[Exception]) -> Failure:
    """A worker's death comes first, as the errors of the other ranks only echo it."""
    if deaths := [error for error in errors if hasattr(error, "health_check_failure")]:
        return Failure("its worker died, perhaps for lack of memory", str(deaths[0]))
    if isinstance(errors[0], RestartError):
        failure: Failure = errors[0].args[0]
        return failure
    return Failure.of(errors[0])


class _GpuSharingBackend(Backend):
    share_cuda_visible_devices = True  # NCCL needs to see the GPUs of a node's other ranks.


@dataclass
class GpuSharing(BackendConfig):
    """In place of Ray Train's torch backend, as `rendezvous` forms the process group."""

    @property
    def backend_cls(self) -> type[Backend]:
        return _GpuSharingBackend
