"""A tiny folder in every layout, with every optional file, named after the sweep that reads it."""

import json
import shutil
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import torch

from orchestrator.space import load_sweep
from tests.next_action_support import DATASETS, demo_folder
from trainables.data.prepared import prepare
from trainables.datasets.annotations import EK55_VERBS
from trainables.datasets.clips import demo as clip_demo
from trainables.datasets.timed import demo as timed_demo
from trainables.rounds import Setup

RULSTM = list(DATASETS)
MSTCN = ["dense", "segments"]
NPY = [*MSTCN, "next-action"]
VIDEO = ["clips", "ssv2"]
LAYOUTS = [*RULSTM, *NPY, *VIDEO]
STEPS = ("cut tomato", "mix, slowly", "sauté")
CLIP_CLASSES = ("Pushing it from left to right", "Pushing it from right to left", "Lift, then drop")


def layout(name, parent):
    """A copy in `parent`, which the test may change."""
    return shutil.copytree(_original(name)[1], parent / name)


def settings_for(name, **changes):
    sweep = load_sweep(name)
    quick = {"split": 1, "epochs": 1, "cycle_epochs": 1, "cycles": 0, "width": 32}
    quick |= {"annotations": "action", "cuts_per_epoch": 16, "size": 32, "frames": 4}
    fitting = {key: quick[key] for key in quick if key in type(sweep.defaults).model_fields}
    return sweep.defaults.updated({**sweep.demo, **fitting, **changes})


def setup_in(folder, refit=False, **changes):
    settings, cache = settings_for(folder.name, **changes), folder.parent / "prepared"
    return Setup(
        prepare(load_sweep(folder.name).dataset, folder, settings, cache), settings, 0, refit
    )


def rate_in(folder, predictions):
    return load_sweep(folder.name).dataset.rate(folder, settings_for(folder.name), predictions)


def guesser_for(task):
    """Often right, in any task."""
    rng = np.random.default_rng(0)

    def predict(views):
        right = np.eye(task.num_classes)[task.labels(views)]
        return torch.from_numpy(np.float32(2 * right + rng.normal(size=right.shape)))

    return predict


def write_backbone(folder, channels=(32, 32)):
    from transformers import ResNetConfig, ResNetModel

    config = ResNetConfig(
        embedding_size=8, hidden_sizes=list(channels), depths=[1, 1], layer_type="basic"
    )
    ResNetModel(config).save_pretrained(folder)
    return folder


def flip_byte(path, share=0.5):
    content = bytearray(path.read_bytes())
    content[int(share * len(content))] ^= 1
    path.write_bytes(content)


@cache
def _original(name):
    scratch = TemporaryDirectory()  # It lasts as long as the cache holds it.
    return scratch, _write(Path(scratch.name), name)


def _write(parent, name):
    if name in RULSTM:
        folder = demo_folder(parent, name, actions_per_video=2)
        for store in [*folder.glob("*flow*"), *folder.glob("obj*")]:
            shutil.rmtree(store)
        if name == "epic":
            _write_lines(folder / "annotations.csv", EK55_VERBS.read_text().splitlines()[:9])
        return folder
    (folder := parent / name).mkdir()
    if name == "next-action":
        timed_demo.write_demo(folder, num_people=4, actions_per_video=24)
    elif name in MSTCN:
        _write_mstcn(folder)
    else:
        _write_clips(folder)
    return folder


def _write_mstcn(folder):
    rng, videos = np.random.default_rng(0), [f"take{number}" for number in range(6)]
    (folder / "features").mkdir()
    for number, video in enumerate(videos):
        labels = np.repeat(np.roll([0, 1, 2, 0], number), [3, 20 + number, 15, 12])
        features = np.eye(4, dtype=np.float32)[:, labels] + rng.normal(0, 0.1, (4, len(labels)))
        np.save(folder / "features" / video, features)
        _write_lines(folder / f"groundTruth/{video}.txt", np.array(STEPS)[labels])
        for share in (0.2, 0.3) * (number >= 4):
            seen = np.array(STEPS)[labels[: int(share * len(labels))]]
            _write_lines(folder / f"decoded/split1/obs-{share}/{video}.txt", seen)
    _write_lines(folder / "mapping.txt", [f"{n} {name}" for n, name in enumerate(STEPS)])
    _write_lines(folder / "splits/train.split1.bundle", [f"{v}.txt" for v in videos[:4]])
    _write_lines(folder / "splits/test.split1.bundle", [f"{v}.txt" for v in videos[4:]])
    people = [f"{video},Person {number // 2}" for number, video in enumerate(videos)]
    _write_lines(folder / "groups.csv", ["video,person", *people])
    _write_table(folder, STEPS, ["cut", "mixed", "hot"])


def _write_clips(folder):
    """Every clip has three frames."""
    rng, lists = np.random.default_rng(0), {"train": [], "validation": [], "test": []}
    for number, subset in enumerate(["train"] * 6 + ["validation"] * 3 + ["test"] * 3):
        frames = rng.integers(255, size=(3, 16, 24, 3), dtype=np.uint8)
        clip_demo.write_video(folder / f"videos/{number}.webm", frames)
        lists[subset].append((str(number), CLIP_CLASSES[number % 3]))
    _write_table(folder, CLIP_CLASSES, ["it is at the right", "it is at the left", "it is down"])
    if folder.name == "clips":
        rows = {s: [f'videos/{n}.webm,"{name}"' for n, name in own] for s, own in lists.items()}
        _write_lines(folder / "train.csv", ["video,label", *rows["train"]])
        _write_lines(folder / "val.txt", [f"videos/{n}.webm {x}" for n, x in lists["validation"]])
        _write_lines(folder / "test.csv", rows["test"])
        return
    _write_lines(folder / "labels/test-answers.csv", map(";".join, lists["test"]))
    files = {s: [{"id": n, "template": name} for n, name in own] for s, own in lists.items()}
    files["test"] = [{"id": entry["id"]} for entry in files["test"]]
    files["labels"] = {name: str(number) for number, name in enumerate(CLIP_CLASSES)}
    for name, content in files.items():
        (folder / f"labels/{name}.json").write_text(json.dumps(content, indent=1))


def _write_table(folder, classes, effects):
    rows = [f'"{name}",ready,{effect},all' for name, effect in zip(classes, effects, strict=True)]
    _write_lines(folder / "annotations.csv", ["action,precondition,effect,superclass", *rows])


def _write_lines(path, lines):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text("".join(f"{line}\n" for line in lines))
