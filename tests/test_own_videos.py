"""From long videos and a spreadsheet to a data folder, and on to a forecast."""

import json
import shutil
import sys
from functools import partial
from pathlib import Path
from unittest.mock import Mock

import numpy as np
import pytest
import torch
from safetensors import safe_open
from transformers import ResNetConfig, ResNetModel

from orchestrator.commands.own_videos import import_videos
from orchestrator.commands.ratings import rate
from orchestrator.record.home import Home
from orchestrator.space import load_sweep
from orchestrator.workers.workshop import cores_by_work
from tests.layouts import write_backbone
from tests.own_videos_support import Kitchen, film_cook, film_kitchen, write_timed_video
from tests.support import (
    SWEEP,
    contents,
    edit,
    predictor,
    run,
    sets,
    setup_of,
    summary_of,
    train_chain,
)
from trainables.data.arrow import MappedArray, write_array
from trainables.data.prepared import prepare
from trainables.data.written import check_whole, write_folder
from trainables.errors import InputError
from trainables.rounds import NETWORK_FILE, Setup
from trainables.settings.extraction import Extraction
from trainables.tasks import open_task
from trainables.video import frame_features
from trainables.video.frame_features import VideoFeatures, features_of
from trainables.video.timeline import pictures


@pytest.fixture(scope="module")
def originals(tmp_path_factory):
    """Three videos, and a backbone that takes no time to copy."""
    film_kitchen(folder := tmp_path_factory.mktemp("kitchen"), num_cooks=3, num_actions=3)
    write_backbone(folder / "small", channels=(8, 16))
    return folder


@pytest.fixture
def kitchen(originals, tmp_path):
    shutil.copytree(originals, tmp_path, dirs_exist_ok=True)
    return Kitchen(tmp_path, tmp_path / "small")


def shades(*values):
    return [np.full((32, 32, 3), 20 * value, np.uint8) for value in values]


def whole(features):
    return features[np.arange(len(features))]


def shown(path, rate):
    return [round(picture.mean() / 20) for picture, n in pictures(path, rate, 16) for _ in range(n)]


@pytest.mark.parametrize("name", ["a.mp4", "a.mkv", "a.mts"])
def test_each_time_gets_the_latest_frame_that_is_not_later(name, tmp_path):
    times_ms = np.array([0, 240, 251, 500, 1300, 1490, 1510, 1740, 1751, 1800])
    write_timed_video(tmp_path / name, times_ms + 3000 * (name == "a.mts"), shades(*range(1, 11)))
    assert shown(tmp_path / name, 4)[:8] == [1, 2, 4, 4, 4, 4, 6, 8]


def test_a_picture_that_starts_after_the_sound_is_not_moved_earlier(tmp_path):
    write_timed_video(tmp_path / "a.mkv", [600, 900, 1200], shades(1, 2, 3), sound_from_ms=0)
    assert shown(tmp_path / "a.mkv", 4)[:5] == [0, 0, 0, 1, 2]


def test_dense_labels_fill_gaps_and_let_the_later_action_interrupt(kitchen):
    kitchen.sheet.write_text(
        "video;start;end;label;split\n"
        "COOK 0;0,5;4;long;train\n"
        "cook 0.mp4;1,2;2;brief;\n"
        "cook 0.mp4;4,1;4,4;blink;\n"
        "videos\\cook 1;0;6,4;long;Training\n"
        "cook 2;0;6;brief;test\n"
    )
    notes = kitchen.make()

    labels = (kitchen.data / "groundTruth" / "cook_0.txt").read_text().split()
    assert labels == ["background", "long", "long", "brief", *["long"] * 4, *["background"] * 4]
    assert "1 row(s) get no frame, as line 4" in " ".join(notes)
    assert (kitchen.data / "splits" / "test.split1.bundle").read_text() == "cook_2.txt\n"
    extractor = setup_of(kitchen.data).data.description.extractor
    anew = features_of(kitchen.videos / "cook 1.mkv", extractor)
    assert anew.shape == (12, 16)
    assert np.array_equal(np.load(kitchen.data / "features" / "cook_1.npy"), whole(anew).T)
    assert not setup_of(kitchen.data, observed="true-labels").data.description.extractor


def test_the_backbone_sees_only_the_frames_that_are_read_and_each_once(kitchen, monkeypatch):
    kitchen.make()
    extractor = setup_of(kitchen.data).data.description.extractor
    prepared = np.load(kitchen.data / "features" / "cook_1.npy").T
    monkeypatch.setattr(frame_features, "FRAMES_PER_BATCH", 4)
    monkeypatch.setattr(frame_features, "last_stages", Mock(wraps=frame_features.last_stages))
    features = features_of(kitchen.videos / "cook 1.mkv", extractor)
    for rows in map(np.array, ([[5, 2], [2, 3]], [3, 6], [7], [8], [9], [10])):
        assert np.allclose(features[rows], prepared[rows], atol=1e-5)
    assert frame_features.last_stages.call_count == 2


def test_a_picture_that_stays_is_kept_once_and_one_that_stays_too_long_is_refused(tmp_path):
    resnet = ResNetModel(ResNetConfig(hidden_sizes=[16], depths=[1])).eval().requires_grad_(False)
    write_timed_video(tmp_path / "a.mkv", [0, 10**8, 10**8 + 40], shades(1, 9, 9))
    features = VideoFeatures(tmp_path / "a.mkv", resnet, rate=4, size=224)  # Or else 60 GB.
    first, still, last = features[np.array([0, 399_999, 400_000])]
    assert (np.array_equal(first, still), np.array_equal(first, last)) == (True, False)
    with pytest.raises(InputError, match=r"a.mkv .*2,000,000"):
        VideoFeatures(tmp_path / "a.mkv", resnet, rate=30, size=224)


def test_a_long_video_that_ends_inside_its_last_frame_is_refused(tmp_path):
    noise = np.random.default_rng(0).integers(255, size=(40, 32, 32, 3), dtype=np.uint8)
    write_timed_video(path := tmp_path / "a.mp4", range(0, 1600, 40), noise, movflags="faststart")
    assert len(shown(path, 25)) == 40
    path.write_bytes(path.read_bytes()[:-20])
    with pytest.raises(InputError, match="cut short"):
        shown(path, 25)


def test_features_are_the_same_on_any_number_of_threads(kitchen, request):
    request.addfinalizer(partial(torch.set_num_threads, torch.get_num_threads()))
    resnet = ResNetModel(ResNetConfig(hidden_sizes=[64, 1024], depths=[1, 1])).eval()
    found = []
    for threads in (1, 2):
        torch.set_num_threads(threads)
        video = kitchen.videos / "cook 0.mp4"
        found.append(whole(VideoFeatures(video, resnet.requires_grad_(False), rate=1, size=32)))
    assert np.array_equal(*found)


@pytest.mark.parametrize(
    ("work", "cores", "shares"),
    [
        ([18, 1, 1], 2, [2, 1, 1]),
        ([5] * 4, 16, [4] * 4),
        ([5] * 40, 16, [1] * 40),
        ([9], 1, [1]),
        ([5] * 5, 8, [2, 1, 1, 1, 1]),
    ],
)
def test_few_or_long_videos_get_several_cores(work, cores, shares):
    assert list(cores_by_work(dict(enumerate(work)), cores).values()) == shares


def test_only_new_and_changed_videos_are_extracted_again(kitchen):
    kitchen.make()
    assert len(kitchen.extracted) == 3
    edit(kitchen.sheet, "fry", "roast")
    kitchen.add(*film_cook(kitchen.videos / "day 2" / "new.mp4", 3, 3))
    film_cook(kitchen.videos / "cook 1.mkv", 4, 3)
    kitchen.make()
    kitchen.make("next-action")
    assert kitchen.extracted[3:] == ["cook 1.mkv", "new.mp4"]
    assert "day_2_new,0,2,chop onion,cook 3," in (kitchen.data / "labels.csv").read_text()
    assert not (kitchen.data / "mapping.txt").exists()


def test_every_damaged_video_is_listed_before_any_is_extracted(kitchen):
    (kitchen.videos / "cook 0.mp4").write_text("not a video")
    cut = kitchen.videos / "cook 1.mkv"
    cut.write_bytes(cut.read_bytes()[: cut.stat().st_size * 3 // 4])
    with pytest.raises(InputError, match=r"(?s)2 video.*cook 0.mp4 cannot be.*cook 1.mkv is cut"):
        kitchen.make()
    assert not kitchen.extracted
    assert not kitchen.data.exists()


@pytest.mark.parametrize(
    ("row", "message"),
    [
        ("cook 9,0,1,fry,x", r"sheet.csv, line 11: .*Unknown video 'cook 9'. Did you mean"),
        ("cook 0,5,7.5,fry", r"sheet.csv, line 11: .* to 7.5 s, but cook 0 ends at 6 s"),
        ("twin,0,1,fry,x", r"line 11: 'twin' could be a/twin.mp4 or b/twin.mp4"),
        ("a/twin,0,1,fry,x\na_twin,0,1,fry,x", "would both be a_twin"),
    ],
)
def test_rows_must_fit_their_videos(kitchen, row, message):
    for name in ("a/twin.mp4", "b/twin.mp4", "a_twin.mp4"):
        write_timed_video(kitchen.videos / name, [0, 40], shades(1, 2))
    kitchen.add(row)
    with pytest.raises(InputError, match=message):
        kitchen.make()
    assert not kitchen.extracted


def test_a_users_files_in_the_data_folder_survive(kitchen):
    (kitchen.data / "features").mkdir(parents=True)
    for name in ("features/mine.npy", "mapping.txt"):
        (kitchen.data / name).write_text("mine")
    with pytest.raises(InputError, match=r"mapping\.txt is not from this command"):
        kitchen.make()
    assert not kitchen.extracted

    (kitchen.data / "mapping.txt").rename(kitchen.data / "notes.txt")
    kitchen.make()
    (kitchen.data / "groups.csv").write_text("mine")
    before = contents(kitchen.data)
    with pytest.raises(InputError, match=r"groups\.csv has been edited"):
        kitchen.make()
    assert contents(kitchen.data) == before

    kitchen.make("next-action")
    for name in ("features/mine.npy", "notes.txt", "groups.csv"):
        assert (kitchen.data / name).read_text() == "mine"


def test_an_interrupted_update_is_refused_by_readers_and_can_be_finished(tmp_path, monkeypatch):
    def write(text):
        write_folder(tmp_path / "data", dict.fromkeys("ab", lambda path: path.write_text(text)))

    def replace(path, target, original=Path.replace):
        if target.name == "b":
            raise KeyboardInterrupt
        return original(path, target)

    write("first")
    with monkeypatch.context() as patch:
        patch.setattr(Path, "replace", replace)
        with pytest.raises(KeyboardInterrupt):
            write("second")
    for name in ("dense", "next-action"):
        sweep = load_sweep(name)
        with pytest.raises(InputError, match="half updated"):
            prepare(sweep.dataset, tmp_path / "data", sweep.defaults, tmp_path / "prepared")
    write("third")
    check_whole(tmp_path / "data")
    assert [(tmp_path / "data" / name).read_text() for name in "ab"] == ["third"] * 2


def test_a_stored_network_knows_how_to_see_a_new_video(kitchen, resnet18, tmp_path):
    kitchen.extraction = Extraction(backbone=str(resnet18), size=40, rate=3)
    kitchen.make("next-action")
    sweep = load_sweep("next-action")
    settings = sweep.defaults.updated({"width": 16, "epochs": 1, "cycles": 0, "split": 1})
    setup = Setup(prepare(sweep.dataset, kitchen.data, settings, tmp_path / "p"), settings, 0, True)
    [link], _ = train_chain(setup, tmp_path / "rounds")
    with safe_open(link.folder / NETWORK_FILE, "np") as file:
        remembered = json.loads(file.metadata()["cyclesweep"])["extractor"]

    videos = sorted(kitchen.videos.iterdir())
    copies = [shutil.copy(video, tmp_path / f"new{video.name}") for video in videos]
    seen, anew = open_task(setup), open_task(setup)
    rebuilt = [whole(features_of(copy, remembered)) for copy in copies]
    assert np.array_equal(np.concatenate(rebuilt), seen.frames[np.arange(len(seen.frames))])
    write_array(tmp_path / "rebuilt.arrow", rebuilt)
    anew.frames = MappedArray(tmp_path / "rebuilt.arrow")
    views = seen.views("test")
    assert predictor([link], anew).predict(views).equal(predictor([link], seen).predict(views))

    kept = features_of(copies[0], remembered, kitchen.data / "backbone")
    assert np.array_equal(whole(kept), rebuilt[0])
    with pytest.raises(InputError, match="that made this model's features"):
        features_of(copies[0], remembered, tmp_path / "small")
    with pytest.raises(InputError, match="cannot read a video"):
        features_of(copies[0], {})


@pytest.mark.parametrize(
    ("sweep", "fixed", "message"),
    [
        ("dense", {"rates": "2"}, "Did you mean rate"),
        ("dense", {"rate": "0"}, "Cannot set rate"),
        ("next-action", {"epochs": "0"}, "Cannot set epochs"),
        ("epic", {}, "Use dense or next-action"),
    ],
)
def test_wrong_options_are_refused_before_any_work(kitchen, sweep, fixed, message, tmp_path):
    places = kitchen.videos, kitchen.sheet, kitchen.data, Home(tmp_path / "home")
    with pytest.raises(InputError, match=message):
        import_videos(load_sweep(sweep), *places, fixed)
    assert not (tmp_path / "home").exists()


def test_videos_and_a_spreadsheet_become_a_forecast(head, resnet18, tmp_path):
    film_kitchen(tmp_path, num_cooks=5, num_actions=24)
    home = tmp_path / "home"
    own = ["--videos", tmp_path / "videos", "--annotations", tmp_path / "sheet.csv"]
    own += sets(backbone=resnet18, size=32, rate=2)
    command = [sys.executable, "-m", "orchestrator.prepare", "next-action", "--home", home, *own]
    assert "Extracting features: 5 part(s)" in run(command, env=head.environment)

    options = ["--home", home, "--trials=1", "--seeds=1", "--parallel=1"]
    options += sets(width=32, epochs=2, batch_size=2, learning_rate=0.003, dropout=0, cycles=0)
    run([*SWEEP, "next-action", *options], env=head.environment)

    finished = home / "sweeps" / "next-action"
    [split] = summary_of(finished)["splits"]
    assert split["test"] > 60  # One guess in three is right.
    [rating] = rate("next-action", None, home, finished / "predictions", {})
    assert rating.metrics["top1_action"] == pytest.approx(split["test"])
    assert rating.metrics["samples"] == 23
