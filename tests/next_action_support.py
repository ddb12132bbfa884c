"""Small folders in RU-LSTM's three layouts, and tasks on them."""

import numpy as np
import torch

from trainables.data.prepared import prepare
from trainables.datasets.rulstm import demo as rulstm_demo
from trainables.datasets.rulstm.published import Egtea, Epic55, Epic100
from trainables.rounds import Setup
from trainables.settings import NextActionSettings
from trainables.tasks import open_task

DATASETS = {"epic": Epic55(), "epic100": Epic100(), "egtea": Egtea()}
_WRITERS = {
    "epic": rulstm_demo.write_demo,
    "epic100": rulstm_demo.write_epic100_demo,
    "egtea": rulstm_demo.write_egtea_demo,
}


def demo_folder(parent, name, actions_per_video=5):
    (folder := parent / name).mkdir(parents=True)
    _WRITERS[name](folder, actions_per_video=actions_per_video, feature_dim=4)
    return folder


def task_of(folder, refit=False, **changes):
    """The folder is named after its sweep."""
    settings = NextActionSettings().updated(changes)
    data = prepare(DATASETS[folder.name], folder, settings, folder.parent / "prepared")
    return open_task(Setup(data, settings, 0, refit))


def rate(folder, predictions, **changes):
    return DATASETS[folder.name].rate(folder, NextActionSettings().updated(changes), predictions)


def oracle(task):
    return lambda views: 9.0 * torch.eye(task.num_classes)[task.labels(views)]


def guesser(task):
    """Often right, and with the same logits for a view in any batch."""

    def predict(views):
        noise = [np.random.default_rng(view).normal(size=(1, task.num_classes)) for view in views]
        return torch.tensor(np.float32(noise)) + oracle(task)(views) / 5

    return predict


def append(path, text):
    path.write_text(path.read_text() + text)
