"""Ten times the samples, ten times the trials, and more groups, with a trivial model."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from benchmarks.bench import GROUPS, Bench, Line, on_cpus
from benchmarks.measures import first_step_at, idle_s, last_work_at, usual_saving_s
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
    """Times run from the first step to the last trial's end. `idle_s` is the average group's."""

    search_s: float
    trial_s: float
    idle_s: float
    driver_mb: float
    workers_bytes: int
    feature_bytes: int


def scaling(bench: Bench) -> Iterator[Line]:
    """Copies are the growth of the workers' PSS over the growth of the features."""
    size = bench.size
    samples, trials, many = size.samples, size.scaling_trials, size.many_groups
    usual, larger = (_cost(bench, count, trials, GROUPS) for count in (samples, 10 * samples))
    change = f"{10 * samples:,} samples for {samples:,}"
    yield _growth(f"{change}: seconds of search", larger.search_s, usual.search_s, 10)
    yield _growth(f"{change}: idle seconds a trial", larger.idle_s, usual.idle_s)
    yield _growth(f"{change}: driver's MB", larger.driver_mb, usual.driver_mb)

    longer, crowded = (_cost(bench, samples, 10 * trials, groups) for groups in (GROUPS, many))
    for change, after, before in (
        (f"{10 * trials:,} trials for {trials:,}", longer, usual),
        (f"{many} groups for {GROUPS}, on the same cores", crowded, longer),
    ):
        yield _growth(f"{change}: seconds a trial", after.trial_s, before.trial_s)
        yield _growth(f"{change}: driver's MB", after.driver_mb, before.driver_mb)

    both = _cost(bench, 10 * samples, trials, many)
    more = both.workers_bytes - crowded.workers_bytes, both.feature_bytes - crowded.feature_bytes
    copies = more[0] / more[1]
    figures = f"PSS: {more[0] / 1e6:+,.0f} MB", f"features: {more[1] / 1e6:+,.0f} MB"
    measure = f"Copies of the features, with {many} groups"
    yield Line(measure, *figures, f"{copies:.1f}", f"under {MOST_COPIES}", copies < MOST_COPIES)


def _growth(measure: str, new: float, old: float, limit: float = FLAT) -> Line:
    figures = f"{new:.3g}", f"before: {old:.3g}", f"{new / old:.2f}x"
    return Line(measure, *figures, f"at most {limit:g}x", new <= limit * old)


def _cost(bench: Bench, samples: int, trials: int, groups: int) -> _Cost:
    if not (data := bench.runner.folder / f"samples{samples}").exists():
        with draft_folder(data.parent) as draft:
            _write_data(draft, samples)
            publish(draft, data)
    request = Request(str(SWEEP_FILE), data, trials=trials, seeds=1)
    timed = bench.runner.ours(on_cpus(request, groups), reads_memory=True)
    chains = timed.trials
    searched_at = last_work_at(chains)
    search_s = searched_at - first_step_at(chains)
    return _Cost(
        search_s=search_s,
        trial_s=search_s / trials,
        idle_s=idle_s(chains, usual_saving_s(chains), groups) / trials,
        driver_mb=max(memory.driver for memory in timed.memory) / 1e6,
        workers_bytes=max(memory.workers for memory in timed.memory if memory.at <= searched_at),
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
