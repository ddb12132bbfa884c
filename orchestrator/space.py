"""What a sweep file says: which data, which default settings, and which ranges to search."""

import pkgutil
from collections.abc import Mapping
from dataclasses import dataclass, field
from importlib import import_module
from typing import Any, Generic

from orchestrator.ablation.tables import Table
from trainables.data.prepared import Dataset, S
from trainables.errors import InputError, unknown


@dataclass(frozen=True)
class Uniform:
    low: float
    high: float

    def __str__(self) -> str:
        return f"from {self.low:g} to {self.high:g}"


class LogUniform(Uniform):
    def __str__(self) -> str:
        return f"{super().__str__()} on a log scale"


class WholeNumbers(Uniform):
    """Both ends are included."""

    def __str__(self) -> str:
        return f"{super().__str__()} in whole numbers"


Ranges = Mapping[str, Uniform]


@dataclass(frozen=True)
class Sweep(Generic[S]):
    """The first trial uses `defaults`, which therefore lie inside `ranges`."""

    dataset: Dataset[S]
    defaults: S
    ranges: Ranges
    trials: int
    paper: Mapping[str, Any]
    """The settings that `--preset paper` fixes."""
    demo: Mapping[str, Any] = field(default_factory=dict)
    """The defaults that `--demo` changes."""
    demo_trials: int = 12
    tables: tuple[Table, ...] = ()
    """What `ablate` makes."""
    any_folder: bool = False
    """Whether each data folder is a dataset of its own, with its own MLflow experiment."""


def load_sweep(name: str) -> Sweep[Any]:
    """The `SWEEP` of the module of that name in `search_spaces`."""
    modules = pkgutil.iter_modules(import_module("search_spaces").__path__)
    known = {m.name.replace("_", "-"): m.name for m in modules if not m.name.startswith("_")}
    if name not in known:
        raise InputError(unknown("sweep", name, known))
    sweep: Sweep[Any] = import_module(f"search_spaces.{known[name]}").SWEEP
    return sweep
