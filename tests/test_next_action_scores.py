import json

import numpy as np
import pytest
import torch

from tests.support import setup_of
from trainables.data.prepared import Annotation
from trainables.tasks import open_task
from trainables.tasks.vocabulary import Vocabulary


def test_verbs_and_nouns_sum_their_actions_and_an_unused_class_gets_zero():
    vocabulary = Vocabulary(
        {
            "verb": Annotation(names=["a", "unused", "b"], of_action=[0, 2, 2]),
            "noun": Annotation(names=["c", "d"], of_action=[0, 0, 1]),
        }
    )
    scores = vocabulary.scores(torch.tensor([[0.4, 0.35, 0.25]]).log())
    assert scores["verb"][0].tolist() == pytest.approx([0.4, 0, 0.6])
    assert scores["noun"][0].tolist() == pytest.approx([0.75, 0.25])


@pytest.mark.parametrize(("rank", "top1", "top5"), [(1, 100, 100), (5, 0, 100), (6, 0, 0)])
def test_top_k_counts_the_rank_of_the_label(epic, rank, top1, top5):
    task = open_task(setup_of(epic))
    views = task.views("validation")
    distances = (np.arange(task.num_classes) - task.labels(views) + rank - 1) % task.num_classes
    logits = torch.from_numpy(-distances).float()[:, None]
    metrics = task.score(views, task.tally(views, logits)).metrics
    assert (metrics["top1_action"], metrics["top5_action"]) == (top1, top5)


def test_challenge_files_hold_every_id(epic, tmp_path):
    with (epic / "test_seen.csv").open("a") as file:
        file.write("09999, P31_01, 0000000003, 0000000050\n")
    task = open_task(setup_of(epic))
    task.write_predictions(lambda views: torch.arange(48.0).expand(len(views), 1, 48), tmp_path)

    seen = json.loads((tmp_path / "seen.json").read_text())
    ids = [line.split(",")[0].lstrip("0") for line in (epic / "test_seen.csv").open()]
    assert (seen["version"], seen["challenge"]) == ("0.1", "action_anticipation")
    assert sorted(seen["results"]) == sorted(ids)
    entry = seen["results"][ids[1]]
    assert (len(entry["verb"]), len(entry["noun"]), entry["action"]["7,5"]) == (8, 6, 47)
    assert set(seen["results"]["9999"]["verb"].values()) == {0}
    assert len(json.loads((tmp_path / "unseen.json").read_text())["results"]) == 12
