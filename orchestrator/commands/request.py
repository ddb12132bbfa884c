"""What the user asked for, and the checks that turn it into an experiment before Ray starts."""

import shlex
import time
from collections.abc import Mapping
from contextlib import nullcontext
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Any

from orchestrator.record.home import Home, expanded, in_ray_job
from orchestrator.space import OneOf, Ranges, Sweep, Uniform, sweep_name
from orchestrator.workers.layout import Resources
from orchestrator.workers.workshop import make_on_ray
from trainables.data.prepared import PreparedData, chosen_splits, prepare
from trainables.errors import InputError, unknown
from trainables.own_code import OwnCode
from trainables.rounds import Setup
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
    search_seed: int = 0
    fixed: Mapping[str, Any] = field(default_factory=dict)
    paper: bool = False
    resources: Resources = field(default_factory=Resources)
    tracking_uri: str | None = None
    given: Sweep[Any] | None = None
    """A caller in Python may give the sweep itself, which `sweep` then only names."""
    began_at: float = field(default_factory=time.time)

    def __post_init__(self) -> None:
        counts = {"trials": 1 if self.trials is None else self.trials, "seeds": self.seeds}
        counts["workers"] = self.resources.workers
        counts["parallel"] = 1 if self.resources.parallel is None else self.resources.parallel
        for name, count in counts.items():
            _check_whole(name, count, least=1)
        _check_whole("search_seed", self.search_seed, least=0)

    @property
    def sweep_name(self) -> str:
        return sweep_name(self.sweep)

    @property
    def run_name(self) -> str:
        return self.name or self.sweep_name + "-demo" * self.demo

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
            "--search-seed": self.search_seed or None,
            "--preset": "paper" if self.paper else None,
            "--parallel": resources.parallel,
            "--workers": resources.workers if resources.workers > 1 else None,
            "--gpus-per-worker": resources.gpus_per_worker,
        }
        is_lasting_file = self.sweep.endswith(".py") and not in_ray_job()
        source = str(expanded(Path(self.sweep)).resolve()) if is_lasting_file else self.sweep
        words = ["python", "-m", "orchestrator.sweep", source, *["--demo"] * self.demo]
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
    code: OwnCode | None = None
    search_seed: int = 0

    @property
    def most_cycles(self) -> int:
        return int(max(_numbers(self.ranges.get("cycles", OneOf(self.defaults.cycles)))))

    @property
    def likely_cycles(self) -> int:
        """Those that a chain runs if they gain nothing."""
        settings = self.defaults
        return (
            settings.cycles if settings.keep == "last" else min(settings.cycles, settings.patience)
        )

    @property
    def only_deciding(self) -> frozenset[str]:
        """The searched settings of which one trained model can try every value."""
        own = (variant.only_deciding() for variant in _variants(self.defaults, self.ranges))
        return frozenset(self.ranges).intersection(*own)

    def samples(self) -> list[Setup]:
        """The first trial, and the same with each other choice in turn."""
        first = self.defaults.updated({"split": self.splits[0]})
        return [self.setup(with_annotations(s, self.data)) for s in _variants(first, self.ranges)]

    def setup(self, settings: Settings, seed: int = 0) -> Setup:
        """Every seed but 0 is a refit's."""
        return Setup(self.data, settings, seed, refit=seed > 0, code=self.code)


def resolve(request: Request, sweep: Sweep[Any], home: Home) -> Experiment:
    if request.demo and request.data:
        raise InputError("--demo generates its own data. Give either --demo or --data.")
    fixed = {**(sweep.paper if request.paper else {}), **request.fixed}
    defaults = sweep.defaults.updated({**(sweep.demo if request.demo else {}), **fixed})
    ranges = {} if request.paper else {n: v for n, v in sweep.ranges.items() if n not in fixed}
    sweep.check_ranges(defaults, ranges)
    smallest = min(_numbers(ranges.get("batch_size", OneOf(defaults.batch_size))))
    if smallest < request.resources.workers:
        raise InputError(
            f"{request.resources.workers} workers cannot share a batch of {smallest:g}. "
            "Raise batch_size or lower --workers."
        )
    unused = frozenset.intersection(*(variant.unused() for variant in _variants(defaults, ranges)))
    ranges = {name: values for name, values in ranges.items() if name not in unused}

    name = request.sweep_name
    if request.demo:
        folder, dataset_name = home.demo_data(name, sweep.dataset), f"{name}-demo"
    else:
        folder = home.data(name, sweep.folder(request.data))
        dataset_name = f"{name}-{folder.name}" if sweep.any_folder else name
    data = prepare_for_search(sweep, folder, defaults, ranges, home)

    usual_trials = sweep.demo_trials if request.demo else sweep.trials
    return Experiment(
        sweep=name,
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
        code=sweep.code,
        search_seed=request.search_seed,
    )


def _check_whole(name: str, value: object, least: int) -> None:
    if not isinstance(value, int) or value < least:
        raise InputError(f"{name} is {value!r}. Give a whole number, from {least}.")


def _variants(defaults: Settings, ranges: Ranges) -> list[Settings]:
    """The defaults, and the defaults with each other choice in turn."""
    return [defaults] + [
        defaults.updated({name: value})
        for name, values in ranges.items()
        if isinstance(values, OneOf)
        for value in values.values
        if value != getattr(defaults, name)
    ]


def prepare_for_search(
    sweep: Sweep[Any], folder: Path, settings: Settings, ranges: Ranges, home: Home
) -> PreparedData:
    """Each searched setting is at the top of its range, so that the data serves every trial."""
    tops = {name: max(_numbers(ranges[name])) for name in sweep.dataset.reads if name in ranges}
    hands = partial(make_on_ray, code=sweep.code)
    with sweep.code.blamed() if sweep.code else nullcontext():
        return prepare(sweep.dataset, folder, settings.updated(tops), home.prepared, hands)


def _numbers(values: Uniform | OneOf) -> list[float]:
    return [value for value in values.probes() if isinstance(value, int | float)]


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
