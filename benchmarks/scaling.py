"""Ten times the samples, ten times the trials, and more groups, with a trivial model."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from benchmarks.bench import GROUPS, Bench, Line, on_cpus
from benchmarks.measures import idle_s, last_work_at
from orchestrator.commands.request import SYNTHETIC_MARK, Request
from trainables.data.text import csv_text
from trainables.datasets.timed.labels import COLUMNS, LABELS_FILE, RATE_FILE
from trainables.files import draft_folder, publish

SWEEP_FILE = Path(__file__).with_name("trivial_sweep.py")
FLAT = 1.2
"""What a quantity may grow by, and still count as flat."""
MOST_COPIES = 1.5

_VIDEOS, _CLASSES, _RATE, _ACTION_S, _FEATURE_DIM = 20, 8, 4, 3, 1024


@dataclass(frozen=True)
class _Cost:
    """`search_bytes` is the peak PSS of all processes while trials run."""

    seconds: float
    driver_mb: float
    per_trial_s: float
    search_bytes: int
    feature_bytes: int


def scaling(bench: Bench) -> Iterator[Line]:
    """Copies are the growth of all processes' PSS over the growth of the features."""
    size = bench.size
    samples, trials, many = size.samples, size.scaling_trials, size.many_groups
    usual, crowded = (_cost(bench, samples, trials, groups) for groups in (GROUPS, many))
    larger = _cost(bench, 10 * samples, trials, GROUPS)
    yield from _growth(f"{10 * samples:,} samples for {samples:,}", larger, usual, 10)
    longer = _cost(bench, samples, 10 * trials, GROUPS)
    yield from _growth(f"{10 * trials:,} trials for {trials:,}", longer, usual, 10)
    yield from _growth(f"{many} groups for {GROUPS}", crowded, usual, many / GROUPS)

    both = _cost(bench, 10 * samples, trials, many)
    more = both.search_bytes - crowded.search_bytes, both.feature_bytes - crowded.feature_bytes
    copies = more[0] / more[1]
    figures = f"PSS: {more[0] / 1e6:+,.0f} MB", f"features: {more[1] / 1e6:+,.0f} MB"
    measure = f"Copies of the features, with {many} groups"
    yield Line(measure, *figures, f"{copies:.1f}", f"under {MOST_COPIES}", copies < MOST_COPIES)


def _growth(change: str, after: _Cost, before: _Cost, factor: float) -> Iterator[Line]:
    def line(measure: str, new: float, old: float, form: str, limit: float) -> Line:
        figures = form.format(new), f"before: {form.format(old)}", f"{new / old:.2f}x"
        return Line(f"{change}: {measure}", *figures, f"at most {limit:g}x", new <= limit * old)

    yield line("time", after.seconds, before.seconds, "{:.0f} s", factor)
    yield line("driver's memory", after.driver_mb, before.driver_mb, "{:.0f} MB", FLAT)
    yield line("idle time for each trial", after.per_trial_s, before.per_trial_s, "{:.3f} s", FLAT)


def _cost(bench: Bench, samples: int, trials: int, groups: int) -> _Cost:
    if not (data := bench.runner.folder / f"samples{samples}").exists():
        with draft_folder(data.parent) as draft:
            _write_data(draft, samples)
            publish(draft, data)
    request = Request(str(SWEEP_FILE), data, trials=trials, seeds=1)
    timed = bench.runner.ours(on_cpus(request, groups), reads_memory=True)
    searched_at = last_work_at(timed.trials)
    return _Cost(
        seconds=timed.seconds,
        driver_mb=max(memory.driver for memory in timed.memory) / 1e6,
        per_trial_s=idle_s(timed.trials, groups) / trials,
        search_bytes=max(memory.total for memory in timed.memory if memory.at <= searched_at),
        feature_bytes=sum(file.stat().st_size for file in data.glob("features/*")),
    )


def _write_data(folder: Path, samples: int) -> None:
    """Random features, as wide as EPIC's, with random labels."""
    rng, rows, per_video = np.random.default_rng(0), [list(COLUMNS)], samples // _VIDEOS
    (folder / "features").mkdir()
    for video in map("video{}".format, range(_VIDEOS)):
        shape = (per_video + 1) * _ACTION_S * _RATE, _FEATURE_DIM
        np.save(folder / "features" / f"{video}.npy", rng.random(shape, np.float32))
        for start in range(_ACTION_S, (per_video + 1) * _ACTION_S, _ACTION_S):
            rows.append([video, str(start), str(start + 2), f"do thing{rng.integers(_CLASSES)}"])
    (folder / LABELS_FILE).write_text(csv_text(rows))
    (folder / RATE_FILE).write_text(f"{_RATE}\n")
    (folder / SYNTHETIC_MARK).touch()
