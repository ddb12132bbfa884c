import json

import numpy as np
import pytest
import torch

from tests.support import setup_of
from trainables.data.prepared import Annotation
from trainables.datasets.mstcn_files import mapping_path, read_classes, read_labels, read_splits
from trainables.tasks import moc, open_task
from trainables.tasks.vocabulary import Vocabulary


def moc_of(truths, forecast, num_classes):
    tallies = [
        [moc.tally(truth, forecast(truth, a), a, num_classes) for a in moc.OBSERVED_SHARES]
        for truth in truths
    ]
    return moc.score(np.array(tallies))


def repeat_last(truth, observed):
    return np.full(len(truth), truth[int(observed * len(truth)) - 1])


def test_cells_round_as_the_reference_does():
    assert moc.span(90, 0.2, 0.5) == (18, 62)


def test_frames_are_pooled_by_class_over_videos():
    truths = [np.repeat([0, 1], [25, 75]), np.zeros(200, int)]
    score = moc_of(truths, repeat_last, num_classes=3)
    assert score.metrics["moc_obs20_pred10"] == 50  # class 0: 25 of 25; class 1: 0 of 5
    assert score.metrics["moc_obs30_pred50"] == 100
    assert score.value == pytest.approx(75) == np.mean(score.contributions)


def test_a_short_forecast_is_wrong_where_it_is_missing():
    score = moc_of([np.zeros(100, int)], lambda truth, observed: np.zeros(10, int), num_classes=1)
    assert score.metrics["moc_obs20_pred50"] == pytest.approx(20)


@pytest.mark.parametrize(("name", "expected"), [("breakfast", 49.42), ("salads", 20.43)])
def test_repeating_the_last_true_label_gives_the_known_score(real_data, name, expected):
    folder = real_data / name
    classes = read_classes(mapping_path(folder))
    scores = [
        moc_of(
            [read_labels(folder / "groundTruth" / f"{video}.txt", classes) for video in split.test],
            repeat_last,
            len(classes),
        ).value
        for split in read_splits(folder).values()
    ]
    assert np.mean(scores) == pytest.approx(expected, abs=0.005)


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
