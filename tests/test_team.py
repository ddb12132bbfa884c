"""Workers that wait for their leader."""

import time
from datetime import timedelta

import torch
from torch import distributed

from tests.support import CPU
from trainables.training.team import Team


def wait_as_one_of_two(rank, meeting_point):
    distributed.init_process_group("gloo", f"file://{meeting_point}", rank=rank, world_size=2)
    distributed.group.WORLD.set_timeout(timedelta(seconds=0.2))
    team = Team(CPU, rank, 2)
    assert team.from_leader(lambda: time.sleep(1) or "job", team.patient_group()) == "job"
    distributed.destroy_process_group()


def test_workers_outwait_an_assessment_that_is_longer_than_a_collective_may_take(tmp_path):
    torch.multiprocessing.spawn(wait_as_one_of_two, (tmp_path / "meet",), nprocs=2)
