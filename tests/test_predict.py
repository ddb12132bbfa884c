"""A saved model gives, from the user's files alone, what its refit recorded."""

import json
import shutil

import numpy as np
import pytest

from tests.layouts import STEPS, flip_byte, layout, setup_in, write_backbone
from tests.model_support import Saved, best, by_frame, refusal, rows_of
from tests.own_videos_support import Kitchen, film_kitchen
from tests.support import edit

QUICK = {"refit": True, "epochs": 2, "learning_rate": 0.01}
CYCLE = {"cycles": 1, "annotations": "action,effect", "cycle_epochs": 2, "force_cycles": True}


@pytest.fixture(autouse=True)
def _same_environment(monkeypatch):
    monkeypatch.setattr("orchestrator.model.source.configure_process", lambda: None)


def saved_on(name, parent, **changes):
    data = layout(name, parent)
    return Saved.of(setup_in(data, **QUICK, **changes), parent), data


@pytest.fixture(scope="module")
def forecaster(tmp_path_factory):
    return saved_on("dense", tmp_path_factory.mktemp("dense"), **CYCLE)


@pytest.fixture(scope="module")
def anticipator(tmp_path_factory):
    return saved_on("next-action", tmp_path_factory.mktemp("next"), cycles=1, trunk="finetune")


@pytest.fixture(scope="module")
def backbone(tmp_path_factory):
    return write_backbone(tmp_path_factory.mktemp("backbone"))


def assert_same(recorded, rows):
    assert recorded
    assert [row["label"] for row in rows] == [row["label"] for row in recorded]
    scores = [float(row["score"]) for row in recorded]
    assert [float(row["probability"]) for row in rows] == pytest.approx(scores, abs=1e-5)


def write_list(path, header, rows):
    path.write_text("\n".join([header, *(",".join(row) for row in rows)]))
    return path


def parts_of(recorded):
    """Of ids such as `video:12-20`."""
    return [(id_[0], *id_[1].split("-")) for id_ in (row["id"].split(":") for row in recorded)]


def test_timed_actions_are_forecast_as_recorded(anticipator, tmp_path):
    saved, data = anticipator
    recorded = rows_of(saved.recorded / "predictions.csv")
    listing = write_list(tmp_path / "list.csv", "video,start,end", parts_of(recorded))
    assert_same(recorded, best(saved.predict(data, "--list", listing)))
    labelled = rows_of(data / "labels.csv")
    with_past = [row for row in labelled if float(row["start"]) >= 1]
    assert len(best(saved.predict(data, "--list", data / "labels.csv"))) == len(with_past)


def test_without_a_list_the_forecast_follows_the_last_frame(anticipator, tmp_path):
    saved, data = anticipator
    whole, rate = min(data.glob("features/*.npy")), float((data / "rate.txt").read_text())
    np.save(tmp_path / whole.name, np.load(whole)[:41])
    for ahead_s in (0.25, 2):
        later = saved.predict(whole, rate=rate, ahead_s=ahead_s, start=40 / rate + ahead_s)
        assert saved.predict(tmp_path, rate=rate, ahead_s=ahead_s) == later
    assert "--set rate=" in saved.refusal(tmp_path)
    assert "Check the time and the rate" in saved.refusal(tmp_path, rate=rate, start=999)
    assert "too early" in saved.refusal(tmp_path, rate=rate, start=0.5)
    assert "has learnt 0.25, 0.5" in saved.refusal(tmp_path, rate=rate, ahead_s=3)


def test_a_store_is_forecast_as_in_the_challenge_files(tmp_path):
    saved, data = saved_on("epic", tmp_path, **CYCLE)
    rows = saved.predict(data)
    files = (saved.recorded / f"{name}.json" for name in ("seen", "unseen"))
    results = {k: v for path in files for k, v in json.loads(path.read_text())["results"].items()}
    with_past = {id_: own for id_, own in results.items() if any(own["verb"].values())}
    assert [row["id"] for row in best(rows)] == list(with_past)
    for row in (row for row in rows if row["kind"] in ("verb", "noun")):
        wanted = with_past[row["id"]][row["kind"]][row["label"].partition(",")[0]]
        assert float(row["probability"]) == pytest.approx(wanted, abs=1e-5)
    assert {"effect", "precondition", "superclass", "verb"} <= {row["kind"] for row in rows}
    edit(data / "actions.csv", rows[0]["label"], "juggle")
    assert "not 'juggle" in saved.refusal(data)


def assert_forecasts_as_recorded(saved, forecast):
    paths = list(saved.recorded.glob("obs-*/*.txt"))
    assert paths
    for path in paths:
        rows = forecast(path.stem, path.parent.name.removeprefix("obs-"))
        assert by_frame(rows) == path.read_text().splitlines()


def test_dense_forecasts_are_those_recorded(forecaster):
    saved, data = forecaster
    assert_forecasts_as_recorded(
        saved, lambda v, share: saved.predict(data / f"features/{v}.npy", observed_share=share)
    )


def test_recognised_labels_give_the_recorded_forecasts(tmp_path):
    saved, data = saved_on("dense", tmp_path, observed="recognised")

    def forecast(video, share):
        length = len((data / f"groundTruth/{video}.txt").read_text().splitlines())
        path = data / f"decoded/split1/obs-{share}/{video}.txt"
        return saved.predict(path, observed_share=share, length_frames=length)

    assert_forecasts_as_recorded(saved, forecast)
    edit(data / "groundTruth/take0.txt", STEPS[1], "juggle")
    assert "take0.txt, line 4" in saved.refusal(data)


def test_a_beginning_is_forecast_as_far_ahead_as_asked(forecaster, tmp_path):
    saved, data = forecaster
    np.save(tmp_path / "new.npy", np.load(data / "features/take4.npy")[:, :12])
    usual = saved.predict(tmp_path)
    assert (usual[0]["first_frame"], len(by_frame(usual))) == ("12", 51 // 2)
    assert by_frame(saved.predict(tmp_path, ahead_frames=7)) == by_frame(usual)[:7]
    assert len(by_frame(saved.predict(tmp_path, ahead_frames=60))) == 60
    assert len(by_frame(saved.predict(tmp_path, length_frames=80))) == 40
    assert "sees 60 ahead, not 61" in saved.refusal(tmp_path, ahead_frames=61)
    assert "has learnt 10% to 45%" in saved.refusal(tmp_path, length_frames=20)
    assert "Give ahead_frames" in saved.refusal(tmp_path, ahead_s=2)
    np.save(tmp_path / "new.npy", np.load(tmp_path / "new.npy").T)
    assert saved.predict(tmp_path) == usual


def test_annotations_follow_from_the_actions(forecaster):
    saved, data = forecaster
    rows = saved.predict(data / "features/take4.npy", observed_share=0.3, top=9)
    effect_of = dict(zip(STEPS, ["cut", "mixed", "hot"], strict=True))
    effects = [(r["label"], r["probability"]) for r in rows if r["kind"] == "effect"]
    actions = [(r["label"], r["probability"]) for r in rows if r["kind"] == "action"]
    assert effects == [(effect_of[label], probability) for label, probability in actions]
    assert float(best(rows, "superclass")[0]["probability"]) == pytest.approx(1)


def test_segments_are_recognised_as_recorded(tmp_path):
    saved, data = saved_on("segments", tmp_path, model="effect-to-action", **CYCLE)
    recorded = rows_of(saved.recorded / "predictions.csv")
    listing = write_list(tmp_path / "list.csv", "video,first_frame,last_frame", parts_of(recorded))
    assert_same(recorded, best(saved.predict(data, "--list", listing)))
    assert "is no segment" in saved.refusal(data, last_frame=999)
    write_list(listing, "video,first_frame,last_frame", [("tkae1", "0", "3")])
    assert "line 2: Unknown video" in saved.refusal(data, "--list", listing)


@pytest.mark.parametrize(
    ("name", "changes"),
    [
        ("clips", {"freeze_backbone": True, "test_views": 6}),
        ("ssv2", {"freeze_backbone": False, "trunk": "finetune", "cycles": 1}),
    ],
)
def test_clips_are_recognised_as_recorded(name, changes, backbone, tmp_path):
    copy = shutil.copytree(backbone, tmp_path / "backbone")
    saved, data = saved_on(name, tmp_path, backbone=str(copy), **changes)
    shutil.rmtree(copy)
    rows = {row["id"]: row for row in best(saved.predict(data))}
    recorded = rows_of(saved.recorded / "predictions.csv")
    ids = [row["id"] if name == "clips" else f"videos/{row['id']}.webm" for row in recorded]
    assert_same(recorded, [rows[id_] for id_ in ids])
    (data / "videos/0.webm").write_bytes(b"no video")
    assert "0.webm cannot be decoded" in saved.refusal(data)


def test_a_model_of_extracted_features_reads_videos_by_itself(backbone, tmp_path):
    film_kitchen(tmp_path, num_cooks=3, num_actions=3)
    kitchen = Kitchen(tmp_path, shutil.copytree(backbone, tmp_path / "backbone"))
    kitchen.data = tmp_path / "next-action"
    kitchen.make("next-action")
    saved = Saved.of(setup_in(kitchen.data, **QUICK), tmp_path)
    of_features = best(saved.predict(kitchen.data, "--list", kitchen.data / "labels.csv"))
    edit(kitchen.data / "backbone/extractor.json", '"size": 32', '"size": 64')
    assert "another backbone, size or rate" in saved.refusal(kitchen.data)
    for folder in (kitchen.data, tmp_path / "backbone"):
        shutil.rmtree(folder)
    of_videos = best(saved.predict(kitchen.videos, "--list", kitchen.sheet))
    assert len(of_videos) == 6
    assert_same([row | {"score": row["probability"]} for row in of_features], of_videos)


def test_names_stay_text(tmp_path):
    data = layout("segments", tmp_path)
    for path in (data / "mapping.txt", *data.glob("groundTruth/*")):
        path.write_text(path.read_text().replace(STEPS[0], "=1+1"))
    (data / "annotations.csv").unlink()
    saved = Saved.of(setup_in(data, **QUICK), tmp_path)
    rows = saved.predict((data / "features/take0.npy").rename(tmp_path / "@take.npy"))
    assert {row["id"] for row in rows} == {"'@take.npy"}
    assert {row["label"] for row in rows} == {"'=1+1", *STEPS[1:]}


def test_input_that_does_not_suit_the_model_is_refused(forecaster, tmp_path):
    saved, data = forecaster
    assert "Give it features as VIDEO.npy" in saved.refusal(tmp_path)
    np.save(tmp_path / "new.npy", np.ones((5, 20)))
    assert "trained on 4 features a frame" in saved.refusal(tmp_path)
    np.save(tmp_path / "new.npy", np.full((4, 20), np.nan))
    assert "new.npy has NaN" in saved.refusal(tmp_path)
    assert "Did you mean top" in saved.refusal(tmp_path, tops=3)
    (tmp_path / "mapping.txt").write_text("0 a\n1 b\n")
    assert "it has 3 classes, and the data has 2" in saved.refusal(tmp_path)
    assert not saved.model.with_name("no.csv").exists()
    assert "is not from predict" in refusal(saved.model, data, data / "groups.csv")


def test_a_model_with_any_file_changed_is_refused(forecaster, tmp_path):
    saved, data = forecaster
    copy = Saved(shutil.copytree(saved.model, tmp_path / "model"), saved.recorded)
    for path in [path for path in copy.model.rglob("*") if path.is_file()]:
        content = path.read_bytes()
        flip_byte(path)
        assert f"{path} is missing, damaged" in copy.refusal(data)
        path.unlink()
        assert f"{path} is missing, damaged" in copy.refusal(data)
        path.write_bytes(content)
    assert copy.predict(data) == saved.predict(data)
    edit(copy.model / "model.json", STEPS[0], "another class")
    assert "model.json is missing, damaged or edited" in copy.refusal(data)
