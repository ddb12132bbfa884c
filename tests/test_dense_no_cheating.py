"""Each test changes something that a prediction must not depend on, and something that it must."""

import shutil

import numpy as np
import pytest
import torch

from tests.support import CPU, contents, predictor, setup_of, train_chain
from trainables.tasks import open_task
from trainables.training.assessment import assess


def listed(folder, subset):
    names = (folder / "splits" / f"{subset}.split1.bundle").read_text().split()
    return [name.removesuffix(".txt") for name in names]


def relabel(folder, videos, from_share=0):
    for video in videos:
        labels = (path := folder / "groundTruth" / f"{video}.txt").read_text().split()
        kept = labels[: int(from_share * len(labels))]
        path.write_text("\n".join(kept + ["serve_salad_onto_plate"] * (len(labels) - len(kept))))


def overwrite_recognised(folder):
    for path in folder.glob("decoded/split1/*/*.txt"):
        path.write_text("add_oil\n" * len(path.read_text().split()))


def overwrite_features(folder, videos, from_share):
    for video in videos:
        features = np.load(path := folder / "features" / f"{video}.npy")
        features[:, int(from_share * features.shape[1]) :] = 9
        np.save(path, features)


def refit_and_predict(folder, out, observed="features"):
    setup = setup_of(folder, seed=1, refit=True, cycles=1, observed=observed)
    links, _ = train_chain(setup, out / "rounds")
    (out / "predictions").mkdir()
    assessment = assess(setup, links, out / "predictions", CPU)
    return contents(out / "predictions"), assessment.final["test"]["moc"]


@pytest.mark.parametrize("observed", ["features", "recognised"])
def test_test_labels_cannot_change_a_dense_prediction(dense, tmp_path, observed):
    predictions, score = refit_and_predict(dense, tmp_path / "a", observed)
    relabel(dense, listed(dense, "test"))  # the observed part too
    same_predictions, other_score = refit_and_predict(dense, tmp_path / "b", observed)
    assert same_predictions == predictions
    assert other_score != score
    relabel(dense, listed(dense, "train"))
    assert refit_and_predict(dense, tmp_path / "c", observed)[0] != predictions


def test_a_split_sees_no_other_splits_recogniser(dense, tmp_path):
    before, _ = refit_and_predict(dense, tmp_path / "a", "recognised")
    for subset, other in (("train", "test"), ("test", "train")):
        shutil.copy(
            dense / f"splits/{other}.split1.bundle", dense / f"splits/{subset}.split2.bundle"
        )
    for share in (0.2, 0.3):
        (folder := dense / f"decoded/split2/obs-{share}").mkdir(parents=True)
        for video in listed(dense, "train"):
            length = len((dense / f"groundTruth/{video}.txt").read_text().split())
            (folder / f"{video}.txt").write_text("add_oil\n" * int(share * length))
    assert setup_of(dense, observed="recognised").data.description.splits == [1, 2]
    assert refit_and_predict(dense, tmp_path / "b", "recognised")[0] == before
    overwrite_recognised(dense)
    assert refit_and_predict(dense, tmp_path / "c", "recognised")[0] != before


@pytest.mark.parametrize("observed", ["features", "true-labels", "recognised"])
def test_nothing_of_the_test_people_reaches_a_trial(dense, tmp_path, observed):
    def trial(name):
        links, results = train_chain(setup_of(dense, cycles=1, observed=observed), tmp_path / name)
        return [link.digest for link in links], [result.score for result in results]

    before = trial("a")
    relabel(dense, listed(dense, "test"))
    overwrite_features(dense, listed(dense, "test"), from_share=0)
    overwrite_recognised(dense)
    assert trial("b") == before


def test_a_trial_holds_people_out_and_a_refit_puts_them_back(dense):
    def videos(subset, refit):
        return set(open_task(setup_of(dense, refit=refit)).views(subset)["video"])

    assert len(videos("validation", False)) == 6
    assert not videos("train", False) & videos("validation", False)
    assert videos("train", True) == videos("train", False) | videos("validation", False)
    assert not videos("train", True) & videos("test", True)


@pytest.mark.parametrize(
    ("observed", "overwrite"), [("features", overwrite_features), ("true-labels", relabel)]
)
def test_frames_after_the_cut_cannot_change_a_dense_prediction(
    dense, tmp_path, observed, overwrite
):
    links, _ = train_chain(setup_of(dense, cycles=1, observed=observed), tmp_path / "rounds")

    def logits(share):
        task = open_task(setup_of(dense, observed=observed))
        views = task.views("test")
        return predictor(links, task).predict(views[views["share"] == share])

    before = {share: logits(share) for share in (0.2, 0.3)}
    overwrite(dense, listed(dense, "test"), from_share=0.3)
    assert torch.equal(logits(0.3), before[0.3])
    overwrite(dense, listed(dense, "test"), from_share=0.2)
    assert torch.equal(logits(0.2), before[0.2])
    assert not torch.equal(logits(0.3), before[0.3])
