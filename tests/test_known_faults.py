"""Faults that users of similar tools report, each in every layout that can have it."""

import json
import shutil
from dataclasses import replace

import lmdb
import numpy as np
import pytest
import torch
from safetensors import safe_open
from safetensors.torch import load_file, save_file

from tests.layouts import (
    CLIP_CLASSES,
    LAYOUTS,
    MSTCN,
    NPY,
    RULSTM,
    VIDEO,
    guesser_for,
    layout,
    rate_in,
    setup_in,
    write_backbone,
)
from tests.next_action_support import append
from tests.own_videos_support import Kitchen, film_kitchen
from tests.support import CPU, edit, train_chain
from trainables.data.arrow import MappedArray
from trainables.errors import InputError
from trainables.rounds import NETWORK_FILE
from trainables.tasks import base, open_task
from trainables.training.assessment import assess

TRAINING = {"epic": "training.csv", "epic100": "training.csv", "egtea": "training1.csv"}
TIME_AXIS = {"dense": 1, "segments": 1, "next-action": 0}


def change_needed_frame(folder, value):
    """Gives the key of a frame that the last training sample needs."""
    _, video, start, *_ = (folder / TRAINING[folder.name]).read_text().split("\n")[-2].split(",")
    key = f"{video.strip()}_frame_{int(np.floor((int(start) / 30 - 1) * 30)):010d}.jpg"
    path = min(folder.glob("*/data.mdb")).parent
    with lmdb.open(str(path)) as store, store.begin(write=True) as transaction:
        assert transaction.put(key.encode(), value) if value else transaction.delete(key.encode())
    return key


def resave(path, change):
    """`change` gets and gives (frames, features)."""
    axis = TIME_AXIS[path.parts[-3]]
    np.save(path, np.moveaxis(change(np.moveaxis(np.load(path), axis, 0)), 0, axis))


@pytest.mark.parametrize("name", RULSTM)
def test_a_frame_that_a_store_lacks_or_that_is_nan_is_named(name, tmp_path):
    key = change_needed_frame(folder := layout(name, tmp_path), None)
    remedy = "rgb_full/data.mdb" if name == "epic" else "replace the store"
    with pytest.raises(InputError, match=f"has no frame {key}.*{remedy}"):
        setup_in(folder)
    change_needed_frame(folder, np.float32([0, np.nan, 0, 0]).tobytes())
    with pytest.raises(InputError, match=f"data.mdb is damaged: {key} is not finite"):
        setup_in(folder)


@pytest.mark.parametrize(
    ("name", "file", "row", "message"),
    [
        ("epic", "validation.csv", "999,P21_01,9000,9100,0,0,0", "P21_01_frame_0+8992.*rgb_full"),
        ("epic", "test_seen.csv", "999,P31_01,9000,9100", "P31_01_frame_0+8992.*rgb_full"),
        ("epic100", "training.csv", "P01_01_99,P01_01,9000,9100,0,0,0", "rgb_full has no frame"),
        ("egtea", "validation3.csv", "999,P01-R01-Salad,9000,9100,0,0,0", "s3_rgb.* has no frame"),
        ("next-action", "labels.csv", "kitchen01,900,901,stir", "line 98: .* kitchen01 ends at"),
        *((n, "groundTruth/take0.txt", "sauté\n" * 11, r"\(4, 50\).* 61 labels") for n in MSTCN),
    ],
)
def test_an_annotation_past_the_videos_end_is_found(name, file, row, message, tmp_path):
    append(layout(name, tmp_path) / file, row)
    with pytest.raises(InputError, match=message):
        setup_in(tmp_path / name)


@pytest.mark.parametrize("name", ["epic", "epic100"])
@pytest.mark.parametrize("file", ["training.csv", "validation.csv", "test"])
@pytest.mark.parametrize(
    "text",
    [
        "uid,participant_id,video_id,narration,start_timestamp,stop_timestamp,start_frame",
        "\ufeffNarration_ID;Video_ID;Start_Timestamp;Stop_Timestamp",
        "0,P01,P01_01,open door,00:00:01.00,00:00:03.00,60,180",
    ],
)
def test_an_official_epic_list_is_recognised(name, file, text, tmp_path):
    min(layout(name, tmp_path).glob(f"{file}*")).write_text(text)
    with pytest.raises(InputError, match=r"line 1: this is an official.*50 or 60 a second"):
        setup_in(tmp_path / name)


@pytest.mark.parametrize("name", ["epic", "epic100", *VIDEO])
def test_unlabelled_test_rows_are_predicted_and_not_scored(name, tmp_path):
    folder = layout(name, tmp_path)
    for pattern in ("EPIC_many*", "validation_*", "labels/test-answers.csv"):
        for optional in folder.glob(pattern):
            optional.unlink()
    if name == "clips":
        (folder / "test.csv").write_text("videos/9.webm\nvideos/10.webm\nvideos/11.webm")
    setup = setup_in(folder, refit=True)
    (out := tmp_path / "out").mkdir()
    final = assess(setup, train_chain(setup, tmp_path / "rounds")[0], out, CPU).final
    assert list(final) == ["validation"]
    assert np.isfinite(list(final["validation"].values())).all()
    assert not [m for m in final["validation"] if any(map(m.count, ("tail", "unseen", "shot")))]
    if name in VIDEO:
        assert len((out / "predictions.csv").read_text().splitlines()) == 1 + 3
    else:
        assert sum(len(json.loads(p.read_text())["results"]) for p in out.glob("*.json")) == 6
    with pytest.raises(InputError, match=r"labels are private|labels the data lacks"):
        rate_in(folder, out)


@pytest.mark.parametrize("name", LAYOUTS)
def test_a_recall_names_its_classes_and_no_metric_is_nan(name, tmp_path):
    folder = layout(name, tmp_path)
    for path in folder.glob("validation_unseen*"):
        path.write_text("")
    task = open_task(setup_in(folder))
    metrics = task.report("validation", guesser_for(task))
    assert np.isfinite(list(metrics.values())).all()
    class_sets = {m.split("_")[1] for m in metrics if m.startswith(("recall", "precision"))}
    expected = {"epic": {"overall", "many"}, "epic100": {"overall", "tail"}}
    assert class_sets <= expected.get(name, {"overall"})
    assert class_sets >= expected.get(name, set())


@pytest.mark.parametrize("name", NPY)
@pytest.mark.parametrize("count", [1, 99])
def test_either_orientation_gives_the_same_data(name, count, tmp_path):
    clean = setup_in(folder := layout(name, tmp_path)).data.fingerprint
    for path in sorted(folder.glob("features/*"))[:count]:
        resave(path, np.transpose)
    assert setup_in(folder).data.fingerprint == clean


def test_timed_features_that_fit_either_way_round_are_not_guessed_at(tmp_path):
    folder = layout("next-action", tmp_path)
    for shape, message in [((2048, 600), "either way round"), ((100, 2048), "ends at 20 s")]:
        for path in folder.glob("features/*"):
            np.save(path, np.zeros(shape, bool))
        with pytest.raises(InputError, match=message):
            setup_in(folder)


@pytest.mark.parametrize("name", MSTCN)
def test_ten_frames_too_few_or_too_many_are_ordinary_and_the_labels_set_the_length(name, tmp_path):
    path = layout(name, tmp_path) / "features/take0.npy"
    clean, original = setup_in(tmp_path / name).data, np.load(path).T
    resave(path, lambda _: np.pad(original, [(0, 10), (0, 0)]))
    assert setup_in(tmp_path / name).data == clean
    resave(path, lambda _: original[:40])
    stored = stored_frames(setup_in(tmp_path / name))
    np.testing.assert_array_equal(stored[:50], np.float32(original[np.minimum(range(50), 39)]))
    for length in (39, 61):
        resave(path, lambda _, length=length: np.resize(original, (length, 4)))
        with pytest.raises(InputError, match=rf"take0.npy .*\(4, {length}\).* has 50 labels"):
            setup_in(tmp_path / name)


def stored_frames(setup):
    frames = MappedArray(setup.data.folder / "frames.arrow")
    return frames[np.arange(len(frames))]


def test_timed_features_may_end_ten_frames_before_their_last_label(tmp_path):
    folder = layout("next-action", tmp_path)
    resave(folder / "features/kitchen01.npy", lambda rows: np.resize(rows, (1000, 32)))
    append(folder / "labels.csv", "kitchen01,199,202,stir")  # 5 frames a second
    task = open_task(setup_in(folder, refit=True))
    assert sum(len(task.views(subset)) for subset in ("train", "test")) == 97
    edit(folder / "labels.csv", ",202,", ",202.2,")
    with pytest.raises(InputError, match=r"to 202\.2 s, but kitchen01 ends at 200 s"):
        setup_in(folder)


@pytest.mark.parametrize("name", LAYOUTS)
def test_a_truncated_or_missing_file_of_features_or_video_is_named(name, tmp_path):
    folder = layout(name, tmp_path)
    path = max(path for path in folder.glob("*/*") if path.suffix in (".npy", ".mdb", ".webm"))
    path.write_bytes(path.read_bytes()[: path.stat().st_size // 2])
    for _ in ("truncated", "missing"):
        with pytest.raises(InputError, match=f"{folder}/.*{path.name}"):
            setup_in(folder)
        path.unlink(missing_ok=True)


@pytest.mark.parametrize("name", NPY)
@pytest.mark.parametrize("value", [np.nan, -np.inf, 1e300])
def test_features_that_are_not_finite_are_named(name, value, tmp_path):
    path = max(layout(name, tmp_path).glob("features/*"))
    resave(path, lambda rows: np.where(np.arange(len(rows))[:, None] == 7, np.float64(value), rows))
    with pytest.raises(InputError, match=f"{path.name} has NaN or infinity in frame 7"):
        setup_in(tmp_path / name)


@pytest.mark.parametrize("name", [*VIDEO, "segments"])
def test_samples_of_three_frames_are_trained_on_and_scored(name, tmp_path):
    views = {"test_views": 6} if name in VIDEO else {}
    setup = setup_in(layout(name, tmp_path), refit=True, frames=8, **views)
    task = open_task(setup)
    scored = assess(setup, train_chain(setup, tmp_path / "rounds")[0], None, CPU).final["test"]
    lengths = task.samples["num_frames"][task.samples["split1"] == "test"]
    assert (lengths.min(), scored["samples"]) == (3, len(lengths))


@pytest.mark.parametrize("name", VIDEO)
def test_evaluation_never_substitutes_another_clip(name, tmp_path):
    task = open_task(setup_in(folder := layout(name, tmp_path)))
    (folder / "videos/7.webm").unlink()
    with pytest.raises(InputError, match=r"7\.webm"):
        task.observe(task.views("validation"))


@pytest.mark.parametrize("name", VIDEO)
def test_a_checkpoint_that_is_missing_damaged_or_of_another_order_is_refused(name, tmp_path):
    [link], _ = train_chain(setup_in(layout(name, tmp_path)), tmp_path / "rounds")
    path = shutil.copy(link.folder / NETWORK_FILE, tmp_path / NETWORK_FILE)
    setup_in(tmp_path / name, base_checkpoint=str(path))
    [other] = set(VIDEO) - {name}  # The same classes, of which `clips` sorts the names.
    with pytest.raises(InputError, match=r"its class 0 is .*same classes in the same order"):
        setup_in(layout(other, tmp_path), base_checkpoint=str(path))
    path.write_bytes(path.read_bytes()[:-4] + np.float32("nan").tobytes())
    for message in ("has NaN or infinity in", "is damaged", "is not a file"):
        with pytest.raises(InputError, match=f"{NETWORK_FILE} {message}"):
            setup_in(tmp_path / name, base_checkpoint=str(path))
        path.write_bytes(path.read_bytes()[:-9]) if "NaN" in message else path.unlink(True)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda weights, name: weights.pop(name), "lack embedder"),
        (lambda weights, name: weights[name].fill_(torch.nan), "has NaN or infinity in embedder"),
        (lambda weights, name: weights.update({name: torch.ones(2)}), "do not fit"),
    ],
)
def test_a_backbone_with_wrong_weights_is_refused_before_any_video_is_read(
    change, message, tmp_path
):
    path = write_backbone(tmp_path / "backbone") / "model.safetensors"
    change(weights := {k: t.clone() for k, t in load_file(path).items()}, min(weights))
    save_file(weights, path)
    for name in VIDEO:
        with pytest.raises(InputError, match=message):
            setup_in(layout(name, tmp_path), backbone=str(path.parent))
    film_kitchen(tmp_path, num_cooks=3, num_actions=2)
    with pytest.raises(InputError, match=message):
        Kitchen(tmp_path, path.parent).make()
    assert not list(tmp_path.glob("**/parts/*"))


@pytest.mark.parametrize("name", LAYOUTS)
def test_the_classes_travel_with_a_model_whose_scores_no_batch_changes(name, tmp_path, monkeypatch):
    setup = setup_in(layout(name, tmp_path), cycles=1)
    links, _ = train_chain(setup, tmp_path / "rounds")
    with safe_open(links[0].folder / NETWORK_FILE, "np") as file:
        assert (
            json.loads(file.metadata()["cyclesweep"])["classes"] == setup.data.description.classes
        )

    usual = assess(setup, links, None, CPU).final["validation"]
    monkeypatch.setattr(base.in_batches, "__defaults__", (2,))
    other = replace(setup, settings=setup.settings.updated({"batch_size": 3}))
    assert assess(other, links, None, CPU).final["validation"] == pytest.approx(usual)


@pytest.mark.parametrize("name", VIDEO)
def test_a_mirror_swaps_labels_and_annotations_or_spares_the_clip(name, tmp_path):
    def mirrored():
        setup = setup_in(folder, mirror=True)
        task, rng, data = open_task(setup), np.random.default_rng(0), setup.data.description
        views = np.concatenate([task.epoch_views(rng) for _ in range(20)])
        views = views[views["mirrored"]]
        pairs = zip(task.samples["label"][views["sample"]], task.labels(views)[:, 0], strict=True)
        effects = np.array(data.annotations["effect"].names)[setup.groups("effect")]
        return {data.classes[own]: (data.classes[seen], effects[seen]) for own, seen in pairs}

    folder, (rightwards, leftwards, lift) = layout(name, tmp_path), CLIP_CLASSES
    swapped = {
        rightwards: (leftwards, "it is at the left"),
        leftwards: (rightwards, "it is at the right"),
    }
    assert mirrored() == swapped | {lift: (lift, "it is down")}
    edit(folder / "annotations.csv", "it is down", "it is in the left hand")
    assert mirrored() == swapped
