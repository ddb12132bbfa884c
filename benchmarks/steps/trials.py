"""Base rounds as a sweep's worker trains them: alone, with levers off, and sharing a device."""

import multiprocessing
import statistics
import time
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass, replace
from itertools import pairwise
from pathlib import Path
from tempfile import TemporaryDirectory
from threading import Barrier
from typing import Any

import torch

from trainables.rounds import RoundSpec, Setup, Step
from trainables.settings import ACTION
from trainables.training.base_round import BaseLesson
from trainables.training.levers import Levers
from trainables.training.loop import fit
from trainables.training.schedule import Schedule
from trainables.training.team import Team

TRIALS_PER_WORKER = 2


@dataclass(frozen=True)
class Trial:
    """Each epoch includes its validation. `accuracy` is the best epoch's top-5, in percent."""

    seconds: float
    epochs_s: list[float]
    accuracy: float

    @property
    def epoch_s(self) -> float:
        return statistics.median(self.epochs_s)


class _Unfused(Schedule):
    def optimiser(
        self, groups: list[dict[str, Any]], *, capturable: bool = False
    ) -> torch.optim.Optimizer:
        decay = self.settings.weight_decay
        return torch.optim.AdamW(groups, weight_decay=decay, capturable=capturable)


def fast_team(device: torch.device) -> Team:
    """A CPU is given the levers that it can pull, even those that it would not choose."""
    on_a_cpu = Levers(resident=True, tallies=True, bfloat16=True)
    return Team(device, levers=Levers.of(device) if device.type == "cuda" else on_a_cpu)


def trial(setup: Setup, team: Team, *, fused: bool = True) -> Trial:
    """With its checkpoints and its saved outputs, which the baseline is spared."""
    with TemporaryDirectory(dir=setup.data.folder.parent) as scratch:
        started_at = time.perf_counter()
        lesson = BaseLesson(RoundSpec(setup, Step(0, ACTION)), team)
        if not fused:
            lesson.schedule = _Unfused.of_base(setup.settings)
        ends = [time.perf_counter()]

        def note_end(epoch: object) -> bool:
            ends.append(time.perf_counter())
            return True

        result = fit(lesson, note_end, Path(scratch, "checkpoint.safetensors"))
        lesson.save(Path(scratch))
        seconds = time.perf_counter() - started_at
    assert result
    assert result.score
    epochs_s = [end - start for start, end in pairwise(ends)]
    return Trial(seconds, epochs_s, result.score.value)


def without_each_lever(setup: Setup, team: Team) -> Iterator[tuple[str, Trial | None]]:
    """None for a lever that the device lacks."""
    assert team.levers
    for name in ("resident", "tallies", "bfloat16", "graph"):
        others = replace(team, levers=replace(team.levers, **{name: False}))
        yield name, trial(setup, others) if getattr(team.levers, name) else None
    yield "fused optimiser", trial(setup, team, fused=False)


def trials_per_hour(setup: Setup, team: Team, num_workers: int) -> float:
    """Of processes that share a device, as with --gpus-per-worker, once all have started."""
    context = multiprocessing.get_context("spawn")
    threads = max(1, torch.get_num_threads() // num_workers)
    start = (context.Barrier(num_workers), team.device, threads)
    with ProcessPoolExecutor(num_workers, context, _start_worker, start) as pool:
        spans = list(pool.map(_work, [setup] * num_workers, [team] * num_workers))
    seconds = max(end for _, end in spans) - min(start for start, _ in spans)
    return 3600 * TRIALS_PER_WORKER * num_workers / seconds


def _start_worker(barrier: Barrier, device: torch.device, threads: int) -> None:
    torch.set_num_threads(threads)
    torch.set_flush_denormal(True)
    torch.optim.AdamW([torch.zeros(1, device=device)])  # It starts the device, and imports much.
    barrier.wait()


def _work(setup: Setup, team: Team) -> tuple[float, float]:
    started_at = time.time()
    for number in range(TRIALS_PER_WORKER):
        settings = setup.settings.updated({"lambda_c": 1 / (1 + number)})
        trial(replace(setup, settings=settings), team)
    return started_at, time.time()
