import numpy as np
import pytest

from trainables.datasets.mstcn_files import mapping_path, read_classes, read_labels, read_splits
from trainables.scores import moc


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
