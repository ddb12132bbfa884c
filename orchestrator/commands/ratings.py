"""Rating prediction files that any program may have written, and printing the result."""

from collections.abc import Mapping
from pathlib import Path

from pydantic import TypeAdapter

from orchestrator.record.home import Home, expanded
from orchestrator.space import load_sweep, sweep_name
from trainables.data.prepared import Rating
from trainables.errors import InputError


def rate(
    name: str, data: Path | None, home: Path | None, predictions: Path, fixed: Mapping[str, str]
) -> list[Rating]:
    sweep = load_sweep(name)
    settings = sweep.defaults.updated(fixed)
    data = sweep.folder(data)
    folder = expanded(data) if data else Home.at(home).data(sweep_name(name), None)
    if not folder.is_dir():
        raise InputError(f"{folder} is not a folder. Give the dataset's labels with --data.")
    if not (predictions := expanded(predictions)).exists():
        raise InputError(f"{predictions} does not exist. Correct --predictions.")
    return sweep.dataset.rate(folder, settings, predictions)


def print_ratings(ratings: list[Rating], *, as_json: bool) -> None:
    if as_json:
        print(TypeAdapter(list[Rating]).dump_json(ratings, indent=2).decode())
        return
    for rating in ratings:
        print(rating.name)
        width = max(map(len, rating.metrics), default=0)
        for name, value in rating.metrics.items():
            print(f"  {name:<{width}} {value:9.2f}")
        for note in rating.notes:
            print(f"  Note: {note}")
