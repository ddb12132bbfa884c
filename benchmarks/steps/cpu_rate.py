"""How near a training step on a CPU comes to that CPU's rate of multiplying matrices."""

import statistics
import time
from collections.abc import Callable
from dataclasses import dataclass
from itertools import chain, count
from typing import Any

import torch
from torch.nn.attention import SDPBackend, sdpa_kernel
from torch.utils.flop_counter import FlopCounterMode

from trainables.rounds import RoundResult, RoundSpec, Setup, Step
from trainables.settings import ACTION
from trainables.tasks.base import Views
from trainables.training.base_round import BaseLesson
from trainables.training.checkpoint import Position
from trainables.training.stepper import Stepper
from trainables.training.team import Team

REPEATS = 5
PRODUCTS_PER_REPEAT = 3


@dataclass(frozen=True)
class CpuRate:
    """`step_flop` counts matrix products alone. `step_s` includes input and the optimiser."""

    step_flop: int
    step_s: float
    input_s: float
    matmul_flop_per_s: float


class _TimedLesson(BaseLesson):
    input_s = 0.0

    def batch(self, samples: Views) -> tuple[Any, ...]:
        started_at = time.perf_counter()
        batch = super().batch(samples)
        self.input_s = time.perf_counter() - started_at
        return batch


def cpu_rate(setup: Setup, matrix_side: int) -> CpuRate:
    """Medians of steps and of square products, which take turns so that noise meets both."""
    lesson = _TimedLesson(RoundSpec(setup, Step(0, ACTION)), Team(torch.device("cpu")))
    stepper, result = Stepper(lesson), RoundResult(epochs=[], kept_epoch=0, score=None)
    steps = chain.from_iterable(stepper.steps(1, Position(result=result)) for _ in count())
    with FlopCounterMode(display=False) as counter, sdpa_kernel(SDPBackend.MATH):
        next(steps)  # The counter does not know the CPU's fused attention.
    next(steps)
    left, right, product = torch.rand(3, matrix_side, matrix_side)

    steps_s, inputs_s, products_s = [], [], []
    for _ in range(REPEATS):
        steps_s.append(_seconds(lambda: next(steps)))
        inputs_s.append(lesson.input_s)
        for _ in range(PRODUCTS_PER_REPEAT):
            products_s.append(_seconds(lambda: torch.mm(left, right, out=product)))
    step_s, input_s, product_s = map(statistics.median, (steps_s, inputs_s, products_s))
    return CpuRate(counter.get_total_flops(), step_s, input_s, 2 * matrix_side**3 / product_s)


def _seconds(work: Callable[[], object]) -> float:
    started_at = time.perf_counter()
    work()
    return time.perf_counter() - started_at
