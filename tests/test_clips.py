"""Anyone's clips: layouts, what is held out, damaged files, mirroring, and the frozen backbone."""

import shutil
from collections import Counter

import numpy as np
import pytest
import torch

from orchestrator.space import load_sweep
from tests.layouts import write_backbone
from tests.support import CPU, recognition_setup, train_chain
from trainables.data.prepared import prepare
from trainables.datasets.clips.demo import CLASSES, write_video
from trainables.datasets.clips.own_clips import AnyClips
from trainables.errors import InputError
from trainables.tasks import open_task
from trainables.training.assessment import assess
from trainables.video import cached_maps
from trainables.video.backbone import frozen_resnet, last_stages
from trainables.video.views import look


@pytest.fixture(scope="module")
def backbone(tmp_path_factory):
    return write_backbone(tmp_path_factory.mktemp("backbone"))


def subsets_of(folder, **changes):
    samples = open_task(recognition_setup("clips", folder, **changes)).samples
    return dict(zip(samples["id"], samples["split1"], strict=True))


def fill(folder, names):
    """Distinct clips of mixed sizes, lengths, rates and formats, the first of one frame."""
    rng = np.random.default_rng(0)
    for n, name in enumerate(names):
        frames = rng.integers(255, size=(1 + n % 12, 16 + n % 3 * 16, 32, 3), dtype=np.uint8)
        codec = "libvpx-vp9" if name.endswith("webm") else "mpeg4"
        write_video(folder / name, frames, rate=(12, 25, 30)[n % 3], codec=codec)
    return folder


@pytest.mark.parametrize(
    ("suffix", "header", "line"),
    [
        ("csv", "\ufeffLabel;Video\r\n", "{label}; {video}\r\n\r\n"),
        ("csv", "", '"{video}","{label}"\n'),
        ("csv", ";;\n", "{video};{label};\n;;\n"),
        ("txt", "", "./{video} {label}\n"),
    ],
)
def test_list_files_give_what_folders_give(clips, suffix, header, line):
    classes, expected = AnyClips().listing(clips)
    for subset in ("train", "validation", "test"):
        own = [clip for clip in expected if clip.subset == subset]
        lines = [line.format(video=clip.path, label=classes[clip.label]) for clip in own]
        (clips / f"{subset}.{suffix}").write_text(header + "".join(lines))
    (clips / "train" / "unlisted.mp4").touch()
    listed_classes, listed = AnyClips().listing(clips)
    assert (listed_classes, set(listed)) == (sorted(CLASSES), set(expected))


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("train.csv", 'a.mp4, "up, fast"\nb.mp4,down,Ann', "line 2: more than a class"),
        ("train.txt", "a.mp4\tup, fast\nb.mp4 120 3", "line 2: more than a class"),
        ("train.csv", "up,a.mp4\ndown,b.mp4", "line 1: there is no file 'up,a.mp4'"),
        ("train.csv", "video,class\na.mp4,up", "in a label column"),
        ("test.csv", "video,label\na.mp4,up", r"no train\.csv or train\.txt"),
    ],
)
def test_a_list_that_could_be_misread_is_refused(tmp_path, name, text, message):
    (tmp_path / name).write_text(text)
    with pytest.raises(InputError, match=message):
        AnyClips().listing(tmp_path)


def test_a_list_finds_files_whose_names_have_odd_spaces_or_split_accents(tmp_path):
    names = ["at 9.41\u202fAM.mov", "take  2.mp4", "cafe\u0301.mp4"]
    for name in names:
        (tmp_path / name).touch()
    rows = "".join(f"{name},{number}\n" for number, name in enumerate(names))
    (tmp_path / "train.csv").write_text(f"video,label\n{rows}")
    assert [clip.path for clip in AnyClips().listing(tmp_path)[1]] == names


def test_a_listed_clip_outside_the_folder_is_prepared_again_when_it_changes(tmp_path):
    videos = fill(tmp_path / "videos", [f"{n}.mp4" for n in range(8)])
    (folder := tmp_path / "lists").mkdir()
    (folder / "train.txt").write_text("".join(f"../videos/{n}.mp4 {n % 2}\n" for n in range(8)))
    before = recognition_setup("clips", folder).data.fingerprint
    shutil.copy(videos / "2.mp4", videos / "0.mp4")
    assert recognition_setup("clips", folder).data.fingerprint != before


def test_a_plain_folder_gets_a_test_and_a_validation_part_of_each_class(tmp_path):
    kinds = ["webm", "mp4", "MOV", "avi", "mkv", "3gp", "m2ts", "mp4", "mp4", "mp4"]
    folder = fill(
        tmp_path / "d", [f"{c}/{n}.{k}" for c in ("a", "=b") for n, k in enumerate(kinds)]
    )
    (folder / "a" / "._0.mp4").write_text("macOS")
    counts = Counter((id_[0], subset) for id_, subset in subsets_of(folder).items())
    assert counts == {
        (c, s): n for c in "a=" for s, n in [("train", 6), ("held-out", 2), ("test", 2)]
    }

    setup = recognition_setup("clips", folder, refit=True, cycles=0, test_views=6)
    assert len(open_task(setup).views("train")) == 16
    (out := tmp_path / "out").mkdir()
    scores = assess(setup, train_chain(setup, tmp_path / "rounds")[0], out, CPU).final["test"]
    [rating] = AnyClips().rate(folder, setup.settings, out)
    assert (rating.metrics["top1"], rating.metrics["samples"]) == (scores["top1"], 4)
    text = (out / "predictions.csv").read_text()
    assert text.startswith("id,label,score\n'=b/")
    assert ",=b," not in text


def test_predictions_for_test_clips_without_a_label_are_not_rated(clips, tmp_path):
    labelled = next((clips / "test" / CLASSES[0]).iterdir()).relative_to(clips)
    (clips / "test" / "new.mp4").touch()
    text, settings = f"id,label\ntest/new.mp4,{CLASSES[1]}\n", load_sweep("clips").defaults
    (file := tmp_path / "predictions.csv").write_text(f"{text}{labelled},{CLASSES[0]}")
    [rating] = AnyClips().rate(clips, settings, file)
    assert rating.metrics["top1"] == 10
    assert "1 ids have no label" in rating.notes[-1]
    file.write_text(text)
    with pytest.raises(InputError, match="only clips whose labels the data lacks"):
        AnyClips().rate(clips, settings, file)


def test_copies_and_a_persons_clips_are_never_divided(tmp_path):
    folder = fill(tmp_path / "d", [f"{c}/{n}.mp4" for c in "ab" for n in range(6)])
    for path in list(folder.rglob("*.mp4")):
        shutil.copy(path, path.with_stem(f"{path.stem} copy"))
    subsets = subsets_of(folder)
    assert all(subset == subsets[id_.replace(" copy", "")] for id_, subset in subsets.items())
    rows = "".join(f"{id_},person {id_[2]}\n" for id_ in subsets)
    (folder / "groups.csv").write_text(f"video,person\n{rows}")
    by_person = {(id_[2], subset) for id_, subset in subsets_of(folder).items()}
    assert Counter(subset for _, subset in by_person) == {"train": 4, "held-out": 1, "test": 1}


def test_all_unusable_clips_are_listed_at_once(clips):
    paths = sorted(clips.rglob("*.webm"))
    paths[0].write_bytes(b"")
    paths[15].write_text("<html>Not found</html>")
    paths[-1].write_bytes(paths[-1].read_bytes()[:-400])
    with pytest.raises(InputError, match=r"3 clip\(s\) cannot be used") as raised:
        recognition_setup("clips", clips)
    assert all(str(paths[n]) in str(raised.value) for n in (0, 15, -1))


def test_a_clip_that_breaks_later_is_never_replaced(clips):
    task = open_task(recognition_setup("clips", clips))
    (broken := next((clips / "val").rglob("*.webm"))).write_bytes(b"")
    with pytest.raises(InputError, match=broken.name):
        task.observe(task.views("validation"))


@pytest.mark.parametrize(
    ("path", "message"),
    [
        ("train/loose.mp4", "in no class's folder"),
        ("val/Waving/1.mp4", "'Waving', which no training clip has"),
        ("train/uncovering something/1.mp4", "differ only in case"),
        ("extra/Waving/1.mp4", "Use one layout"),
    ],
)
def test_an_ambiguous_layout_is_refused(clips, path, message):
    (clips / path).parent.mkdir(parents=True, exist_ok=True)
    (clips / path).touch()
    with pytest.raises(InputError, match=message):
        AnyClips().listing(clips)


@pytest.mark.parametrize("frozen", [False, True])
def test_a_mirrored_clip_takes_its_counterparts_label(clips, backbone, frozen):
    (clips / "train" / CLASSES[2]).rename(clips / "train" / "Leaning left")
    for subset in ("val", "test"):
        shutil.rmtree(clips / subset / CLASSES[2])
    changes = {"mirror": True, "freeze_backbone": frozen, "backbone": str(backbone)}
    task = open_task(recognition_setup("clips", clips, **changes))
    rng, fixed = np.random.default_rng(0), task.views("train")
    names = np.array(task.data.description.classes)

    def mirrored(draw):
        views = np.concatenate([draw() for _ in range(10)])
        views = views[views["mirrored"]]
        own = names[task.samples["label"][views["sample"]]]
        return set(zip(own, names[task.targets(views).actions[:, 0]], strict=True))

    unchanged = {(name, name) for name in CLASSES[3:]}
    assert mirrored(lambda: task.epoch_views(rng)) == {*unchanged, CLASSES[:2], CLASSES[1::-1]}
    assert mirrored(lambda: task.varied(fixed, rng)) == unchanged


def test_a_frozen_backbone_sees_each_view_once_for_all_trials(clips, backbone, monkeypatch):
    seen = []
    monkeypatch.setattr(cached_maps, "last_stages", lambda *a: seen.append(1) or last_stages(*a))
    frozen = {"backbone": str(backbone), "freeze_backbone": True, "test_views": 6, "frames": 2}
    for number, changes in enumerate([{"dropout": 0.2}, {"width": 32, "seed": 1}]):
        setup = recognition_setup("clips", clips, cycles=1, **frozen, **changes)
        links, _ = train_chain(setup, clips.parent / f"rounds{number}")
        assess(setup, links, None, CPU)
    assert len(seen) == 20 * 2 + 20 * (1 + 6)

    task, resnet = open_task(setup), frozen_resnet(backbone, "cpu")
    for count in (1, 6):
        views = task.views("test")[3:4]
        views["count"] = count
        path, length = (task.samples[name][views["sample"][0]] for name in ("path", "num_frames"))
        res5 = last_stages(resnet, look(clips / path, length, setup.settings, 0, False, count))[1]
        cached = task.frames(views)[0, ..., -32 * 4 :].unflatten(-1, (32, 4))
        torch.testing.assert_close(cached.mean(-1), res5.mean((-1, -2)), atol=1e-4, rtol=1e-4)

    fill(clips, [f"train/{CLASSES[0]}/new.mp4"])
    seen.clear()
    recognition_setup("clips", clips, **frozen)
    assert 2 <= len(seen) < 90  # Only the part that the new clip falls into is made again.


def test_a_backbone_that_cannot_be_used_is_named(clips, backbone, tmp_path):
    sweep, folder = load_sweep("clips"), shutil.copytree(backbone, tmp_path / "backbone")
    settings = sweep.defaults.updated({"backbone": str(folder)})
    write_backbone(folder, channels=(32, 48))
    with pytest.raises(InputError, match="has 48 channels"):
        prepare(sweep.dataset, clips, settings, tmp_path / "prepared")
    (folder / "config.json").write_text('{"model_type": "vit"}')
    with pytest.raises(InputError, match="is a vit"):
        prepare(sweep.dataset, clips, settings, tmp_path / "prepared")
    (folder / "model.safetensors").unlink()
    with pytest.raises(InputError, match=r"needs a whole config\.json and model\.safetensors"):
        prepare(sweep.dataset, clips, settings, tmp_path / "prepared")
