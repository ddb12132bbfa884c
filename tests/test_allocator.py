"""A process that trains on a CPU uses its freed memory again, also in a thread, as in a worker."""

import resource
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest
import torch

from tests.support import ALONE, setup_of
from trainables.rounds import RoundSpec, Step
from trainables.training.base_round import BaseLesson
from trainables.training.stepper import Stepper

TENSOR_BYTES = 40 << 20  # More than glibc ever keeps by default.


def page_faults_of_a_step():
    before = resource.getrusage(resource.RUSAGE_THREAD).ru_minflt
    [torch.ones(TENSOR_BYTES, dtype=torch.uint8) for _ in range(3)]
    return resource.getrusage(resource.RUSAGE_THREAD).ru_minflt - before


@pytest.mark.skipif(sys.platform != "linux", reason="It is about glibc")
def test_later_steps_need_few_new_pages(dense_original):
    Stepper(BaseLesson(RoundSpec(setup_of(dense_original), Step(0, "action")), ALONE))
    with ThreadPoolExecutor(1) as thread:
        faults = [thread.submit(page_faults_of_a_step).result() for _ in range(8)]
    assert min(faults) < TENSOR_BYTES / resource.getpagesize() / 10
