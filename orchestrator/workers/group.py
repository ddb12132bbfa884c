"""One resident worker group: a single `fit()` of Ray Train that lasts as long as there is work.

Only the workers import torch. The driver imports this module and needs no Ray Train either.
"""

import os
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from orchestrator.record.store import RoundStore
from orchestrator.workers.layout import Layout
from orchestrator.workers.shared_home import Probe


@dataclass(frozen=True)
class Posting:
    """All that a group's workers know when they start."""

    group: int
    actor: Any
    layout: Layout
    store: RoundStore
    probe: Probe
    hang_timeout_s: float

    def stacks_file(self, rank: int) -> Path:
        """Where a worker that hangs leaves its threads' stacks."""
        return self.probe.folder / f"group{self.group}-rank{rank}.txt"


class GroupHost:
    """An actor, because `fit()` cannot be cancelled and never returns if it is not placed."""

    def run(self, posting: Posting) -> None:
        from ray.train import FailureConfig, RunConfig, ScalingConfig
        from ray.train.v2.api.data_parallel_trainer import DataParallelTrainer

        from orchestrator.workers.supervision import Coroner, GpuSharing

        os.environ.update(
            RAY_TRAIN_ENABLE_PREEMPTION_WATCHER="0",  # Another process; checkpoints need no notice.
            RAY_TRAIN_HEALTH_CHECK_INTERVAL_S="1",
        )
        layout = posting.layout
        with TemporaryDirectory(prefix="cyclesweep-") as scratch:
            DataParallelTrainer(
                _serve,
                train_loop_config={"posting": posting},
                backend_config=GpuSharing(),
                scaling_config=ScalingConfig(
                    num_workers=layout.workers,
                    use_gpu=layout.gpus_per_worker > 0,
                    resources_per_worker=layout.worker_resources,
                ),
                run_config=RunConfig(
                    name=f"group{posting.group}",
                    storage_path=scratch,
                    failure_config=FailureConfig(max_failures=-1),
                    callbacks=[Coroner(posting)],  # type: ignore[list-item]
                ),
            ).fit()


def _serve(config: dict[str, Posting]) -> None:
    from orchestrator.workers.worker import serve

    serve(config["posting"])
