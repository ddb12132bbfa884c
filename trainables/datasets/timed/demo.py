"""Synthetic features with timed labels: people make hot drinks, and reach before they act."""

from pathlib import Path

import numpy as np

from trainables.data.text import csv_text
from trainables.datasets.annotations import KINDS, USER_TABLE
from trainables.datasets.timed.labels import COLUMNS, LABELS_FILE, RATE_FILE

_ACTIONS = {
    "take cup": ("no cup", "cup empty", "fetch"),
    "add tea": ("cup empty", "cup has flavour", "add"),
    "add coffee": ("cup empty", "cup has flavour", "add"),
    "pour water": ("cup has flavour", "cup full", "pour"),
    "pour milk": ("cup full", "drink unmixed", "pour"),
    "add sugar": ("cup full", "drink unmixed", "add"),
    "stir": ("drink unmixed", "drink ready", "mix"),
    "serve": ("drink ready", "no cup", "fetch"),
}
_RATE, _REACH_S, _FEATURE_DIM = 5, 1.8, 32


def write_demo(folder: Path, num_people: int = 15, actions_per_video: int = 48) -> None:
    rng, names = np.random.default_rng(0), list(_ACTIONS)
    doing, reaching = rng.normal(size=(2, len(names), _FEATURE_DIM))
    (folder / "features").mkdir()
    rows = [[*COLUMNS, "person"]]
    for person in range(1, num_people + 1):
        video, state = f"kitchen{person:02d}", "no cup"
        starts = rng.uniform(3, 5, actions_per_video).cumsum().round(1)
        ends = (starts + rng.uniform(1.5, 3, actions_per_video)).round(1)
        times = np.arange(int(ends[-1] * _RATE) + 1) / _RATE
        features = rng.normal(size=(len(times), _FEATURE_DIM))
        for start, end in zip(starts, ends, strict=True):
            action = rng.choice([n for n, name in enumerate(names) if _ACTIONS[name][0] == state])
            features[(start <= times) & (times < end)] += doing[action]
            features[(start - _REACH_S <= times) & (times < start)] += 0.25 * reaching[action]
            rows.append([video, str(start), str(end), names[action], f"person {person}"])
            state = _ACTIONS[names[action]][1]
        np.save(folder / "features" / f"{video}.npy", features.astype(np.float32))
    table = [("action", *KINDS), *((name, *labels) for name, labels in _ACTIONS.items())]
    (folder / LABELS_FILE).write_text(csv_text(rows))
    (folder / USER_TABLE).write_text(csv_text(table))
    (folder / RATE_FILE).write_text(f"{_RATE}\n")
