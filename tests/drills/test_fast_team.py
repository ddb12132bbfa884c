"""The fast path under DDP, with and without the reverse path, trains as one worker does."""

import pytest
import torch

from tests.support import CPU, setup_of, train_chain
from trainables.training.levers import Levers
from trainables.training.team import Team

LEVERS = Levers(resident=True, tallies=True, bfloat16=True, graph=True)


def last_loss(setup, folder, team):
    _, [result] = train_chain(setup, folder, team)
    return result.epochs[-1].metrics["loss/total"]


def train_as_one_of_two(rank, cases, folder):
    torch.set_num_threads(1)
    torch.distributed.init_process_group("gloo", f"file://{folder}/meet", rank=rank, world_size=2)
    for setup, alone in cases:
        loss = last_loss(setup, folder / "two", Team(CPU, rank, 2, LEVERS))
        assert loss == pytest.approx(alone, rel=0.005)
    torch.distributed.destroy_process_group()


def test_two_workers_on_the_fast_path_train_as_one_on_the_plain(epic, tmp_path):
    variants = [{}, {"lambda_s": 0, "lambda_c": 0}, {"lambda_c": 0, "pretrain_epochs": 1}]
    setups = [setup_of(epic, cycles=0, epochs=1, **changes) for changes in variants]
    cases = [(setup, last_loss(setup, tmp_path / "one", Team(CPU))) for setup in setups]
    torch.multiprocessing.spawn(train_as_one_of_two, (cases, tmp_path), nprocs=2)
