"""What every row is given, and the lines that it gives back."""

import os
from dataclasses import dataclass, field, replace
from pathlib import Path

from benchmarks.runs import Runner
from orchestrator.commands.request import Request
from orchestrator.workers.layout import MAX_CPU_GROUPS_PER_NODE, Resources
from trainables.errors import InputError

GROUPS = min(os.cpu_count() or 1, MAX_CPU_GROUPS_PER_NODE)


@dataclass(frozen=True)
class Size:
    """The workloads. `shrunk` changes Breakfast's shipped settings."""

    shrunk: dict[str, int] = field(default_factory=dict)
    seeds: int = 3
    serial_trials: int = 8
    sweep_trials: int = 40
    default_trials: int | None = None
    search_seeds: int = 3
    rival_s: float = 600
    cap_s: float = 600
    repeats: int = 3
    samples: int = 1000
    scaling_trials: int = 100
    many_groups: int = 8


SMOKE = Size(
    shrunk={"split": 1, "width": 16, "epochs": 3, "cuts_per_epoch": 256, "cycle_epochs": 1},
    seeds=1,
    serial_trials=2,
    sweep_trials=4,
    default_trials=4,
    search_seeds=1,
    rival_s=5,
    cap_s=40,
    repeats=1,
    samples=200,
    scaling_trials=4,
    many_groups=2,
)


@dataclass(frozen=True)
class Line:
    """A line of the table. `met` is None where it has no target, or the data cannot tell."""

    measure: str
    ours: str
    other: str = ""
    result: str = ""
    target: str = ""
    met: bool | None = None


@dataclass(frozen=True)
class Bench:
    runner: Runner
    size: Size
    data: Path | None

    def breakfast(self, trials: int | None, groups: int = GROUPS, **fixed: int) -> Request:
        """The shipped sweep on true labels."""
        if not self.data:
            raise InputError("This row needs Breakfast's labels. Give their folder with --data.")
        settings = {"observed": "true-labels", **fixed, **self.size.shrunk}
        request = Request("breakfast", self.data, trials=trials, fixed=settings)
        return on_cpus(replace(request, seeds=self.size.seeds), groups)


def on_cpus(request: Request, groups: int) -> Request:
    return replace(request, resources=Resources(parallel=groups, gpus_per_worker=0))
