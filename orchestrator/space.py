"""What a sweep file says: which data, which default settings, and which ranges to search."""

import math
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from importlib import import_module
from pathlib import Path
from typing import Any, Generic

import numpy as np

from orchestrator.ablation.tables import Table
from orchestrator.built_in import built_in_sweeps
from orchestrator.record.home import expanded
from trainables.data.prepared import Dataset, S
from trainables.errors import InputError, unknown
from trainables.own_code import OwnCode
from trainables.settings import Settings

Value = bool | int | float | str | None

GRID_POINTS = 11


@dataclass(frozen=True)
class Uniform:
    low: float
    high: float

    def __post_init__(self) -> None:
        if not -math.inf < self.low <= self.high < math.inf:
            raise InputError(f"No values lie {self}. Give two finite ends, the lower one first.")

    def __str__(self) -> str:
        return f"from {self.low:g} to {self.high:g}"

    def __contains__(self, value: Value) -> bool:
        return isinstance(value, int | float) and self.low <= value <= self.high

    def probes(self) -> tuple[Value, ...]:
        """A setting that takes these is likely to take every value of the range."""
        return self.low, self.high, self.low + (self.high - self.low) / math.pi

    def grid(self) -> tuple[Value, ...]:
        return _distinct(np.linspace(self.low, self.high, GRID_POINTS))


class LogUniform(Uniform):
    def __post_init__(self) -> None:
        super().__post_init__()
        if self.low <= 0:
            raise InputError(f"A log scale cannot reach {self.low:g}. Start above 0.")

    def __str__(self) -> str:
        return f"{super().__str__()} on a log scale"

    def grid(self) -> tuple[Value, ...]:
        return _distinct(np.geomspace(self.low, self.high, GRID_POINTS))


class WholeNumbers(Uniform):
    """Both ends are included."""

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.low % 1 or self.high % 1:
            raise InputError(f"No range runs {self}. Give whole ends, or use Uniform.")

    def __str__(self) -> str:
        return f"{super().__str__()} in whole numbers"

    def probes(self) -> tuple[Value, ...]:
        return self.low, self.high, min(self.low + 1, self.high)

    def grid(self) -> tuple[Value, ...]:
        return _distinct(np.linspace(self.low, self.high, GRID_POINTS).round())


class OneOf:
    """A choice among names, numbers or truth values, which have no order."""

    def __init__(self, *values: Value) -> None:
        if not values or not all(isinstance(value, Value) for value in values):
            raise InputError('OneOf takes names, numbers or truth values, as in OneOf("a", "b").')
        self.values = tuple(dict.fromkeys(values))

    def __str__(self) -> str:
        return f"among {', '.join(map(str, self.values))}"

    def __contains__(self, value: Value) -> bool:
        return value in self.values

    def probes(self) -> tuple[Value, ...]:
        return self.values

    def grid(self) -> tuple[Value, ...]:
        return self.values


Ranges = Mapping[str, Uniform | OneOf]


@dataclass(frozen=True)
class Sweep(Generic[S]):
    """The first trial uses `defaults`, which therefore lie inside `ranges`."""

    dataset: Dataset[S]
    defaults: S
    ranges: Ranges
    trials: int = 16
    data: Path | str | None = None
    """The folder to read without `--data`. A relative one starts at the sweep's file."""
    paper: Mapping[str, Any] = field(default_factory=dict)
    """The settings that `--preset paper` fixes."""
    demo: Mapping[str, Any] = field(default_factory=dict)
    """The defaults that `--demo` changes."""
    demo_trials: int = 12
    tables: tuple[Table, ...] = ()
    """What `ablate` makes."""
    any_folder: bool = False
    """Whether each data folder is a dataset of its own, with its own MLflow experiment."""
    code: OwnCode | None = None
    """The user's file that it came from. `load_sweep` sets this."""

    def __post_init__(self) -> None:
        for name, kind in {"dataset": Dataset, "defaults": Settings, "ranges": Mapping}.items():
            if not isinstance(given := getattr(self, name), kind):
                raise InputError(f"{name} is {given!r}. Give an instance of {kind.__name__}.")
        if not all(isinstance(n, int) and n > 0 for n in (self.trials, self.demo_trials)):
            raise InputError("trials and demo_trials must be whole numbers, from 1.")

    def folder(self, given: Path | None) -> Path | None:
        """The data folder that the command names, or else the sweep."""
        if given or not self.data:
            return given
        return (self.code.path.parent if self.code else Path()) / expanded(Path(self.data))

    def check_ranges(self, defaults: Settings, ranges: Ranges) -> None:
        for name, values in ranges.items():
            try:
                _check_range(name, values, defaults, self.dataset)
            except InputError as error:
                where = f"{self.code.place_of(name)}: " if self.code else ""
                raise InputError(f"{where}{name} cannot be searched. {error}") from None


def sweep_name(source: str) -> str:
    """What names the run, the data folder and the MLflow experiment."""
    return "-".join(Path(source).stem.split()) if source.endswith(".py") else source


def load_sweep(source: str) -> Sweep[Any]:
    """The `SWEEP` of a user's file, or of the module of that name in `search_spaces`."""
    if source.endswith(".py"):
        return _load_file(expanded(Path(source)).resolve())
    if source not in (known := built_in_sweeps()):
        raise InputError(f"{unknown('sweep', source, known)} A file of your own ends in .py.")
    sweep: Sweep[Any] = import_module(known[source]).SWEEP
    return sweep


def _load_file(path: Path) -> Sweep[Any]:
    code = OwnCode.read(path)
    with code.blamed():
        sweep = getattr(code.module(), "SWEEP", None)
    if not isinstance(sweep, Sweep):
        where = code.place_of("SWEEP")
        raise InputError(f"{where}: it defines no sweep. End it with SWEEP = Sweep(...).")
    try:  # A class's own default values have not been checked yet.
        return replace(sweep, defaults=sweep.defaults.updated({}), code=code)
    except InputError as error:
        raise InputError(f"{code.place_of(type(sweep.defaults).__name__)}: {error}") from None


def _check_range(name: str, values: object, defaults: Settings, dataset: Dataset[Any]) -> None:
    if not isinstance(values, Uniform | OneOf):
        raise InputError("Give its range as Uniform, LogUniform, WholeNumbers or OneOf.")
    for value in values.probes():
        if getattr(defaults.updated({name: value}), name) != value:
            raise InputError(f"It does not keep the value {value!r} as it is given.")
    # Data that is prepared for the longest context serves any shorter one.
    if name == "split" or (name in dataset.reads and name != "context_s"):
        raise InputError("It decides the data, which all trials share. Make a run for each value.")
    if (default := getattr(defaults, name)) not in values:
        raise InputError(
            f"Its default, {default}, which the first trial uses, is not {values}. "
            "Change the default or the range."
        )


def _distinct(values: Iterable[float]) -> tuple[Value, ...]:
    """Without the last digits of floating point, so that 0.85 reads as 0.85."""
    return tuple(dict.fromkeys(float(f"{value:.12g}") for value in values))
