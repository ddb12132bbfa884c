"""One resident worker group: a single `TorchTrainer.fit()` that lasts as long as the sweep."""

import os
from pathlib import Path
from typing import Any

from orchestrator.layout import Layout
from orchestrator.store import RoundStore

MAX_RESTARTS = 20


class GroupHost:
    """An actor, because `fit()` cannot be cancelled and never returns if it is not placed."""

    def run(self, group: int, actor: Any, layout: Layout, store: RoundStore, scratch: Path) -> None:
        # Imported here because the driver, which only schedules this actor, never needs torch.
        from ray.train import FailureConfig, RunConfig, ScalingConfig
        from ray.train.torch import TorchTrainer

        from orchestrator.rendezvous import DeferredTorchConfig
        from orchestrator.worker import serve

        # Nothing here acts on notice of pre-emption, and the watcher is another process.
        os.environ["RAY_TRAIN_ENABLE_PREEMPTION_WATCHER"] = "0"
        TorchTrainer(
            serve,
            train_loop_config={
                "actor": actor,
                "group": group,
                "store": store,
                "threads": max(1, int(layout.cpus_per_worker)),
            },
            torch_config=DeferredTorchConfig(),
            scaling_config=ScalingConfig(
                num_workers=layout.workers,
                use_gpu=layout.gpus_per_worker > 0,
                resources_per_worker={"CPU": layout.cpus_per_worker, "GPU": layout.gpus_per_worker},
            ),
            run_config=RunConfig(
                name=f"group{group}",
                storage_path=str(scratch),
                failure_config=FailureConfig(max_failures=MAX_RESTARTS),
            ),
        ).fit()
