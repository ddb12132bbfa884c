import shutil
from itertools import product

import numpy as np
import pytest
import torch

from tests.support import edit, setup_of
from trainables.data.prepared import prepare
from trainables.datasets.mstcn.folder import MsTcnFolder
from trainables.rounds import Setup
from trainables.scores import moc
from trainables.settings import DenseSettings
from trainables.tasks import open_task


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


@pytest.mark.parametrize(
    ("name", "observed", "expected"),
    [
        ("breakfast", "true-labels", 49.42),
        ("breakfast", "recognised", 16.24),
        ("salads", "true-labels", 20.43),
        ("salads", "recognised", 14.64),
    ],
)
def test_repeating_the_last_label_gives_the_known_score(
    real_data, name, observed, expected, tmp_path
):
    settings = DenseSettings(observed=observed)
    data = prepare(MsTcnFolder(), real_data / name, settings, tmp_path)
    assert "model-labelled" in data.description.facts["annotations"]
    setups = [Setup(data, settings.updated({"split": k}), 1, True) for k in data.description.splits]
    scores = [open_task(setup).baselines("test")["repeat_last"]["moc"] for setup in setups]
    assert np.mean(scores) == pytest.approx(expected, abs=0.005)


@pytest.mark.parametrize("observed", ["features", "true-labels"])
def test_the_nearest_video_is_exact_for_copies_of_training_videos(dense, observed):
    for person, take in product(range(1, 6), (1, 2)):
        for name in ("features/rgb-{:02d}-{}.npy", "groundTruth/rgb-{:02d}-{}.txt"):
            shutil.copy(dense / name.format(20, take), dense / name.format(person, take))
    baselines = open_task(setup_of(dense, refit=True, observed=observed)).baselines("test")
    scores = {name: metrics["moc"] for name, metrics in baselines.items()}
    assert scores["class_prior"] < scores["repeat_last"] < 50
    assert scores["nearest_video"] == 100


def test_balance_favours_a_class_that_is_rare_at_that_time_but_never_an_unseen_one(dense):
    edit(dense / "mapping.txt", "0 ", "99 background\n0 ")
    common, rare, unseen = 2, 10, 11

    def first_class(balance, probabilities):
        setup = setup_of(dense, class_balance=balance)
        task = open_task(setup)
        logits = torch.full((1, 20, 12), -30.0)
        logits[..., [common, rare, unseen]] = torch.tensor(probabilities).log()
        task.write_predictions(lambda views: logits.expand(len(views), -1, -1), dense)
        name = (dense / "obs-0.2/rgb-01-1.txt").read_text().split()[0]
        return setup.data.description.classes.index(name)

    assert first_class(0, [0.3, 0.2, 0.5]) == common
    assert first_class(1, [0.3, 0.2, 0.5]) == rare
