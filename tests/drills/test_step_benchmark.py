"""The benchmark of the training step runs, and its rival sees what the fast path sees."""

import json
import os
import sys

import numpy as np
import torch

from benchmarks.steps.baseline import Samples
from benchmarks.steps.kitchens import SMALL, make_kitchens
from tests.support import ROOT, run
from trainables.scores.next_action import HORIZONS_S
from trainables.tasks import open_task
from trainables.tasks.next_action.views import views_at

WITHOUT_RAY = "import sys, runpy; sys.modules.update(ray=None, mlflow=None, optuna=None); "
WITHOUT_RAY += "runpy.run_module('benchmarks.step', run_name='__main__')"


def test_every_part_runs_on_a_cpu_without_ray():
    options = ["--small", "--device=cpu", "--sharing=2"]
    one_thread = {**os.environ, "OMP_NUM_THREADS": "1"}
    printed = run([sys.executable, "-c", WITHOUT_RAY, *options], cwd=ROOT, env=one_thread)
    [line] = [line for line in printed.splitlines() if line.startswith("{")]
    figures = {figure["name"]: figure["value"] for figure in json.loads(line)["figures"]}
    assert figures.pop("epoch: times slower without graph") is None
    assert all(value > 0 and name in printed for name, value in figures.items())
    assert "trials an hour: fast path, 2 at a time" in figures
    chance = 100 * 5 / SMALL.num_actions
    for path in ("baseline", "plain path", "fast path"):
        assert figures[f"validation top-5: %, {path}"] > chance + 15


def test_the_baselines_samples_are_the_tasks(tmp_path):
    kitchens = make_kitchens(SMALL, tmp_path)
    task = open_task(kitchens.setup)
    samples = Samples(kitchens.store, kitchens.training, training=True)
    observation, targets = torch.utils.data.default_collate(
        [samples[n] for n in range(len(samples))]
    )
    horizons = [HORIZONS_S.index(horizon_s) for horizon_s in observation.timing[:, 0].tolist()]
    views = views_at(np.arange(len(samples)), np.array(horizons))
    torch.testing.assert_close((observation, targets), (task.observe(views), task.targets(views)))
