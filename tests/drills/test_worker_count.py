"""In every layout, a model scores the same whether one worker scores it or several."""

import torch

from tests.layouts import LAYOUTS, layout, setup_in
from tests.support import ALONE, CPU, predictor, train_chain
from trainables.tasks import base, open_task
from trainables.training.evaluation import evaluate
from trainables.training.team import Team


def score(setup, links, team):
    task = open_task(setup)
    views, chain = task.views("validation"), predictor(links, task)
    return evaluate(task, views, lambda rows: chain.predict(views[rows]), team)


def score_as_one_of_two(rank, chains, meeting_point):
    torch.set_num_threads(1)
    torch.distributed.init_process_group("gloo", f"file://{meeting_point}", rank=rank, world_size=2)
    base.in_batches.__defaults__ = (1,)  # So that the few samples make several batches.
    for setup, links, alone in chains:
        assert score(setup, links, Team(CPU, rank, 2)) == alone, setup.data.source
    torch.distributed.destroy_process_group()


def test_two_workers_give_the_score_of_one(tmp_path):
    chains = []
    for name in LAYOUTS:
        setup = setup_in(layout(name, tmp_path))
        links, _ = train_chain(setup, tmp_path / "rounds")
        chains.append((setup, links, score(setup, links, ALONE)))
    torch.multiprocessing.spawn(score_as_one_of_two, (chains, tmp_path / "meet"), nprocs=2)
