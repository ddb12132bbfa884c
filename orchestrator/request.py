"""What the user asked for, and the checks that turn it into an experiment before Ray starts."""

import shlex
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from orchestrator.home import Home, expanded
from orchestrator.layout import Resources
from orchestrator.space import Ranges, Sweep
from orchestrator.workshop import make_on_ray
from trainables.data.prepared import PreparedData, chosen_splits, prepare
from trainables.errors import InputError, unknown
from trainables.settings import ACTION, NOTHING, Settings, as_text

SYNTHETIC_MARK = "SYNTHETIC"
"""A data folder that has a file of this name is marked as synthetic wherever it shows."""


@dataclass(frozen=True)
class Request:
    """The options of the sweep and ablate commands."""

    sweep: str
    data: Path | None = None
    demo: bool = False
    home: Path | None = None
    name: str | None = None
    trials: int | None = None
    time_budget_s: float | None = None
    seeds: int = 3
    fixed: Mapping[str, Any] = field(default_factory=dict)
    paper: bool = False
    resources: Resources = field(default_factory=Resources)
    tracking_uri: str | None = None

    def command(self) -> str:
        """The sweep command, for a shell. It has no --tracking-uri, which may hold a password."""
        resources = self.resources
        options = {
            "--data": self.data and expanded(self.data).resolve(),
            "--home": self.home and expanded(self.home).resolve(),
            "--name": self.name,
            "--trials": self.trials,
            "--time-budget": self.time_budget_s and f"{self.time_budget_s:.10g}s",
            "--seeds": self.seeds,
            "--preset": "paper" if self.paper else None,
            "--parallel": resources.parallel,
            "--workers": resources.workers if resources.workers > 1 else None,
            "--gpus-per-worker": resources.gpus_per_worker,
        }
        words = ["python", "-m", "orchestrator.sweep", self.sweep, *["--demo"] * self.demo]
        for option, value in options.items():
            words += [] if value is None else [option, str(value)]
        for name, text in as_text(self.fixed).items():
            words += ["--set", f"{name}={text}"]
        return shlex.join(words)


@dataclass(frozen=True)
class Experiment:
    """A checked request. `trials` and `seeds` count for each split."""

    sweep: str
    dataset_name: str
    synthetic: bool
    source: Path
    data: PreparedData
    defaults: Settings
    ranges: Ranges
    splits: list[int]
    trials: int
    seeds: int
    command: str


def resolve(request: Request, sweep: Sweep[Any], home: Home) -> Experiment:
    if request.demo and request.data:
        raise InputError("--demo generates its own data. Give either --demo or --data.")
    fixed = {**(sweep.paper if request.paper else {}), **request.fixed}
    defaults = sweep.defaults.updated({**(sweep.demo if request.demo else {}), **fixed})
    if defaults.batch_size < request.resources.workers:
        raise InputError(
            f"{request.resources.workers} workers cannot share a batch of {defaults.batch_size}. "
            "Raise batch_size or lower --workers."
        )
    settled = set(sweep.ranges) if request.paper else set(fixed) | defaults.unused()
    ranges = {name: values for name, values in sweep.ranges.items() if name not in settled}

    if request.demo:
        folder, dataset_name = home.demo_data(request.sweep, sweep.dataset), f"{request.sweep}-demo"
    else:
        folder = home.data(request.sweep, request.data)
        dataset_name = f"{request.sweep}-{folder.name}" if sweep.any_folder else request.sweep
    data = prepare_for_search(sweep, folder, defaults, ranges, home)

    usual_trials = sweep.demo_trials if request.demo else sweep.trials
    return Experiment(
        sweep=request.sweep,
        dataset_name=dataset_name,
        synthetic=request.demo or (folder / SYNTHETIC_MARK).exists(),
        source=folder,
        data=data,
        defaults=with_annotations(defaults, data),
        ranges=ranges,
        splits=chosen_splits(data.description.splits, defaults),
        trials=(request.trials or usual_trials) if ranges else 1,
        seeds=request.seeds,
        command=request.command(),
    )


def prepare_for_search(
    sweep: Sweep[Any], folder: Path, settings: Settings, ranges: Ranges, home: Home
) -> PreparedData:
    """Each searched setting is at the top of its range, so that the data serves every trial."""
    highest = settings.updated({name: values.high for name, values in ranges.items()})
    return prepare(sweep.dataset, folder, highest, home.prepared, make_on_ray)


def with_annotations(settings: Settings, data: PreparedData) -> Settings:
    """Checks that the data has the annotations that the settings need, and spells out "all"."""
    available = sorted([ACTION, *data.description.annotations])
    for name in settings.needed_annotations():
        if name in available:
            continue
        if data.description.annotations:
            raise InputError(unknown("annotation", name, [*available, NOTHING]))
        raise InputError(
            f"The annotation {name!r} is needed, and no table has these classes. Add an "
            "annotations.csv with the columns action, precondition, effect and superclass."
        )
    return settings.updated({"annotations": settings.annotations or available})
