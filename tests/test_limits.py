"""Input beyond a stated limit is refused before it is read."""

import json
import re
from zipfile import ZIP_DEFLATED, ZipFile

import numpy as np
import pytest

from tests.layouts import LAYOUTS, layout, rate_in, setup_in, write_backbone
from tests.own_videos_support import Kitchen, film_kitchen
from tests.support import ROOT
from trainables.data import limits
from trainables.data.limits import Limit
from trainables.data.text import read_rows
from trainables.datasets.clips.demo import write_video
from trainables.datasets.video_files import files_below
from trainables.errors import InputError

LIST_OF = dict.fromkeys(LAYOUTS, "annotations.csv") | {"epic100": "training.csv"}
LIST_OF |= {"egtea": "actions.csv", "dense": "groundTruth/take1.txt", "ssv2": "labels/train.json"}


def refusal(limit, subject=""):
    return pytest.raises(InputError, match=f"{subject}.* has more than {limit.most:,} {limit.unit}")


def lower(monkeypatch, name, most):
    monkeypatch.setattr(limits, name, limit := Limit(most, getattr(limits, name).unit))
    return limit


def hollow_array(path, shape):
    """It takes no space on the disk."""
    np.lib.format.open_memmap(path, "w+", np.float32, shape)


def test_the_manual_states_every_limit():
    section = (ROOT / "docs/data.md").read_text().split("## Limits")[1].split("\n## ")[0]
    stated = re.findall(r"^\|.*?\| ([\d,]+) \|", section, re.MULTILINE)
    assert stated == [f"{x.most:,}" for x in vars(limits).values() if isinstance(x, Limit)]


@pytest.mark.parametrize("name", LAYOUTS)
def test_a_huge_text_file(name, tmp_path):
    with (layout(name, tmp_path) / LIST_OF[name]).open("ab") as file:
        file.truncate(10**12)
    with refusal(limits.TEXT_BYTES, LIST_OF[name]):
        setup_in(tmp_path / name)


@pytest.mark.parametrize(
    ("name", "file", "text", "limit", "place"),
    [
        ("epic", "training.csv", "0\n" * 2_000_001, limits.LINES, ""),
        ("dense", "groundTruth/take1.txt", "a\n" * 2_000_001, limits.LINES, ""),
        ("ssv2", "labels/train.json", "[" + "{}," * 2_000_001, limits.ENTRIES, ""),
        ("next-action", "labels.csv", "video\n" + "," * 100_001, limits.LINE_LENGTH, ", line 2"),
        ("clips", "val.txt", "a.mp4 " + "x" * 1001, limits.NAME_LENGTH, ", line 1"),
        ("epic100", "training.csv", "P" * 1001 + ",v,9,20,0,0,0", limits.NAME_LENGTH, ", line 1"),
        ("dense", "groups.csv", "video,person\na," + "x" * 1001, limits.NAME_LENGTH, ", line 2"),
        ("dense", "mapping.txt", "0 a\n" * 100_001, limits.CLASSES, ""),
    ],
    ids=lambda value: str(value)[:12],
)
def test_too_much_text(name, file, text, limit, place, tmp_path):
    (layout(name, tmp_path) / file).write_text(text)
    with refusal(limit, file + place):
        setup_in(tmp_path / name)


def test_a_file_at_the_limit_is_read(tmp_path, monkeypatch):
    for name, most in {"LINES": 2, "LINE_LENGTH": 3, "TEXT_BYTES": 8}.items():
        lower(monkeypatch, name, most)
    (tmp_path / "a.csv").write_text("a,b\nc,d\n")
    assert len(read_rows(tmp_path / "a.csv")) == 2


@pytest.mark.parametrize(
    ("name", "limit"),
    [
        ("clips", "CLASSES"),
        ("ssv2", "CLASSES"),
        ("next-action", "CLASSES"),
        ("clips", "FILES"),
        ("ssv2", "FILES"),
        ("next-action", "FILES"),
        ("dense", "LABELLED_FRAMES"),
        ("segments", "LABELLED_FRAMES"),
        ("clips", "CLIP_FRAMES"),
        ("ssv2", "PIXELS"),
    ],
)
def test_limits_that_would_be_slow_to_reach(name, limit, tmp_path, monkeypatch):
    with refusal(lower(monkeypatch, limit, 2)):
        setup_in(layout(name, tmp_path))


def test_a_class_id_beyond_the_limit(tmp_path):
    (layout("epic", tmp_path) / "actions.csv").write_text("id,action,verb,noun\n0,a,100000,0")
    with pytest.raises(InputError, match="line 2: ids stop below 100,000"):
        setup_in(tmp_path / "epic")


@pytest.mark.parametrize(("name", "time_axis"), [("dense", 1), ("next-action", 0)])
def test_arrays_that_are_too_wide(name, time_axis, tmp_path):
    for path in layout(name, tmp_path).glob("features/*"):
        shape = (np.load(path).shape[time_axis], 65_537)
        hollow_array(path, shape[::-1] if time_axis else shape)
    with refusal(limits.FEATURES, "npy"):
        setup_in(tmp_path / name)


def test_an_array_that_is_too_long(tmp_path):
    hollow_array(layout("next-action", tmp_path) / "features/kitchen02.npy", (10**9, 32))
    with refusal(limits.VIDEO_FRAMES, "kitchen02.npy"):
        setup_in(tmp_path / "next-action")


def test_a_store_that_is_too_wide(tmp_path, monkeypatch):
    with refusal(lower(monkeypatch, "FEATURES", 3), "data.mdb"):
        setup_in(layout("epic", tmp_path))


def test_a_video_that_is_too_long_is_not_extracted(tmp_path, monkeypatch):
    film_kitchen(tmp_path, num_cooks=3, num_actions=3)
    kitchen = Kitchen(tmp_path, write_backbone(tmp_path / "backbone"))
    with refusal(lower(monkeypatch, "VIDEO_FRAMES", 11), "cook 0.mp4"):
        kitchen.make()
    assert not kitchen.extracted


def test_a_thin_video_that_scaling_would_make_huge(tmp_path):
    write_video(layout("clips", tmp_path) / "videos/1.webm", np.zeros((2, 2, 42, 3), np.uint8))
    with refusal(limits.ELONGATION, "1.webm"):
        setup_in(tmp_path / "clips")


def test_a_challenge_file_counts_at_its_unpacked_size(tmp_path, monkeypatch):
    folder = layout("epic", tmp_path)
    with (tmp_path / "a.json").open("wb") as file:
        file.truncate(10**12)
    with refusal(limits.CHALLENGE_BYTES, "a.json"):
        rate_in(folder, tmp_path / "a.json")
    with ZipFile(tmp_path / "a.zip", "w", ZIP_DEFLATED) as archive:
        archive.writestr("b.json", " " * 10_000)
    with refusal(lower(monkeypatch, "CHALLENGE_BYTES", 1000), "a.zip/b.json"):
        rate_in(folder, tmp_path / "a.zip")


def test_rating_needs_no_table_of_every_verb_with_every_noun(tmp_path):
    (folder := tmp_path / "epic").mkdir()
    (folder / "actions.csv").write_text("id,action,verb,noun\n0,a,0,0\n1,b,29999,29999\n")
    (folder / "validation.csv").write_text("7,v,99,120,29999,29999,1\n")
    scores = {str(number): number for number in range(30_000)}
    (tmp_path / "a.json").write_text(
        json.dumps({"results": {"7": {"verb": scores, "noun": scores}}})
    )
    [rating] = rate_in(folder, tmp_path / "a.json")
    assert rating.metrics["top1_action"] == 100


def test_links_that_lead_back_up_are_not_followed(tmp_path):
    (tmp_path / "data/a").mkdir(parents=True)
    (tmp_path / "data/a/1.mp4").touch()
    (tmp_path / "data/b").symlink_to("a")
    for name in ("up", "up again"):
        (tmp_path / "data/a" / name).symlink_to("..")
    assert [path.parent.name for path in files_below(tmp_path / "data", (".mp4",))] == ["a", "b"]
