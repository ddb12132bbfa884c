"""Cycle-Reasoning on recognition: trunks, controls, checkpoints, workers and tables."""

import shutil
from dataclasses import replace

import numpy as np
import pytest
import torch
from safetensors.torch import load_file

from orchestrator.chains.cycle_rule import kept_cycle
from tests.commands import Commands
from tests.support import ALONE, CPU, predictor, recognition_setup, setup_of, train_chain
from trainables.datasets.clips.demo import CLASSES, write_clips
from trainables.datasets.mstcn.segments import MsTcnSegments
from trainables.errors import InputError
from trainables.models import RECOGNISERS
from trainables.rounds import HEAD_FILE, NETWORK_FILE, RoundSpec, Step
from trainables.tasks import open_task
from trainables.training.assessment import assess
from trainables.training.evaluation import evaluate
from trainables.training.schedule import Schedule
from trainables.training.team import Team
from trainables.training.train import train_round

BASE = Step(0, "action")


def replayed_score(setup, links):
    task = open_task(setup)
    views, chain = task.views("validation"), predictor(links, task)
    return evaluate(task, views, lambda rows: chain.predict(views[rows]), ALONE)


@pytest.mark.parametrize("trunk", ["frozen", "finetune"])
@pytest.mark.parametrize("model", RECOGNISERS)
def test_replaying_a_chain_gives_each_cycles_recorded_score(dense, model, trunk, tmp_path):
    changes = {"model": model, "trunk": trunk, "cycles": 2, "annotations": "action,effect"}
    # Slow enough that cycles have something left to learn.
    changes["learning_rate"] = 2e-4
    if model == "effect-to-action":
        changes |= {"learning_rate": 5e-3, "epochs": 3, "cycle_epochs": 5}
    setup = recognition_setup("segments", dense, width=32, cycle_learning_rate=0.02, **changes)
    links, results = train_chain(setup, tmp_path / "rounds")
    for end in (1, 3, 5):
        assert replayed_score(setup, links[:end]) == results[end - 1].score
    assert results[0].score.value == results[2].epochs[0].score < results[4].score.value
    networks = [link.folder / NETWORK_FILE for link in links]
    assert [path.exists() for path in networks] == [True, *[trunk == "finetune"] * 4]
    if trunk == "finetune":  # In cycle 2 a module may keep the weights that it started from.
        assert len({path.read_bytes() for path in networks[:3]}) == 3


def test_anticipation_can_be_fine_tuned_too(epic, tmp_path):
    setup = setup_of(epic, cycles=1, trunk="finetune")
    links, results = train_chain(setup, tmp_path / "rounds")
    assert replayed_score(setup, links) == results[-1].score


def test_the_controls_read_nothing_or_random_groups_of_the_same_sizes(dense, tmp_path):
    setup = recognition_setup("segments", dense, refit=True, cycles=1, annotations="none")
    links, _ = train_chain(setup, tmp_path / "rounds")
    before, after = (load_file(link.folder / HEAD_FILE) for link in links)
    assert not after["hint_weight"].any()
    assert not torch.equal(before["weight"], after["weight"])

    shuffled = replace(setup, settings=setup.settings.updated({"annotation_groups": "random"}))
    table, random = setup.groups("superclass"), shuffled.groups("superclass")
    assert sorted(table) == sorted(random)
    assert not np.array_equal(table[:, None] == table, random[:, None] == random)


def test_segments_are_runs_of_a_label_and_test_labels_change_no_prediction(dense, tmp_path):
    def predictions(name):
        setup = recognition_setup("segments", dense, refit=True, cycles=1, annotations="effect")
        (out := tmp_path / name).mkdir()
        final = assess(setup, train_chain(setup, tmp_path / f"{name}-rounds")[0], out, CPU).final
        [rating] = MsTcnSegments().rate(dense, setup.settings, out)
        assert rating.metrics["top1"] == final["test"]["top1"]
        return (out / "predictions.csv").read_text(), final["test"]

    text, scores = predictions("first")
    labels = (dense / "groundTruth" / "rgb-01-1.txt").read_text().split()
    assert text.splitlines()[1].startswith(f"rgb-01-1:0-{labels.count(labels[0]) - 1},{labels[0]},")
    assert scores["samples"] == 10 * 11
    for path in dense.glob("groundTruth/rgb-0[1-5]-*"):
        swapped = {"add_oil": "add_salt", "add_salt": "add_oil"}
        path.write_text("".join(f"{swapped.get(x, x)}\n" for x in path.read_text().split()))
    same_text, worse = predictions("second")
    assert same_text == text
    assert worse["top1"] < scores["top1"] - 10


def test_the_papers_recipe_steps_down_and_stops_without_gain(dense, tmp_path):
    changes = {"optimiser": "sgd", "epochs": 3, "cycle_epochs": 50, "epoch_patience": 2}
    setup = recognition_setup("segments", dense, cycles=1, learning_rate=0.05, **changes)
    rates = [Schedule.of_base(setup.settings).rate_at(epoch / 150) for epoch in (0, 74, 75, 125)]
    assert rates == pytest.approx([0.05, 0.05, 0.005, 0.0005])
    _, (base, cycle) = train_chain(setup, tmp_path / "rounds")
    assert base.score.value > 80
    assert cycle.epochs[-1].number == cycle.kept_epoch + 2 < 50


def test_reversed_classes_are_told_apart_until_frames_are_shuffled(tmp_path):
    folder, counts = tmp_path / "data", {"train": 20, "val": 20}
    list(write_clips(lambda n, subset, name: folder / subset / name / f"{n}.webm", counts))
    for other in folder.glob("*/*"):
        if other.name not in CLASSES[:2]:
            shutil.rmtree(other)
    setup = recognition_setup("clips", folder, cycles=0, epochs=12, batch_size=8, colour_jitter=0)
    links, [result] = train_chain(setup, tmp_path / "rounds")
    shuffled = replace(setup, settings=setup.settings.updated({"shuffle_frames": True}))
    assert result.score.value >= 90
    assert replayed_score(shuffled, links).value <= 70


def test_a_checkpoint_of_ours_is_cycle_zero_and_needs_the_same_classes(clips, tmp_path):
    [link], [trained] = train_chain(recognition_setup("clips", clips, cycles=0), tmp_path / "r")
    path = str(link.folder / NETWORK_FILE)
    setup = recognition_setup("clips", clips, seed=5, cycles=1, base_checkpoint=path)
    [again, _], [base, _] = train_chain(setup, tmp_path / "again")
    assert ([epoch.number for epoch in base.epochs], base.score) == ([0], trained.score)
    assert (again.folder / "train.arrow").read_bytes() == (link.folder / "train.arrow").read_bytes()
    assert setup.settings.read_in(0) == setup.settings.updated({"dropout": 0.6}).read_in(0)

    joint = replace(setup, settings=setup.settings.updated({"model": "action-effect-joint"}))
    result = train_round(RoundSpec(joint, BASE), tmp_path, ALONE, lambda epoch: True)
    assert [epoch.number for epoch in result.epochs] == [0, 1]

    for folder in clips.glob(f"*/{CLASSES[0]}"):
        folder.rename(folder.with_name("A push"))
    with pytest.raises(InputError, match="its class 0 is 'Covering something with something'"):
        recognition_setup("clips", clips, base_checkpoint=path)


def train_as_one_of_two(rank, setup, folder):
    torch.set_num_threads(1)
    torch.distributed.init_process_group("gloo", f"file://{folder}.meet", rank=rank, world_size=2)
    train_chain(setup, folder, Team(CPU, rank, 2))
    torch.distributed.destroy_process_group()


def test_two_workers_normalise_batches_as_one_does(clips, tmp_path):
    changes = {"optimiser": "sgd", "batch_size": 7, "learning_rate": 1e-3, "trunk": "finetune"}
    setup = recognition_setup("clips", clips, refit=True, cycles=1, **changes)
    torch.multiprocessing.spawn(train_as_one_of_two, (setup, tmp_path / "two"), nprocs=2)
    links, _ = train_chain(setup, tmp_path / "one")
    stored = sorted((tmp_path / "two").glob(f"*/{NETWORK_FILE}"), key=lambda p: p.stat().st_mtime)
    for link, path in zip(links, stored, strict=True):
        alone, together = (
            {name: t for name, t in load_file(file).items() if t.is_floating_point()}
            for file in (link.folder / NETWORK_FILE, path)
        )
        torch.testing.assert_close(together, alone, atol=2e-3, rtol=1e-2)


def test_ablate_writes_the_nine_rows_the_cycles_and_the_controls(dense, monkeypatch):
    slow = {"width": 32, "epochs": 1, "learning_rate": 1e-3, "batch_size": 128, "cycle_epochs": 1}
    commands = Commands("segments", dense, monkeypatch, **slow, frames=2)
    trained = commands.ablate("4", "5", "6", "controls", seeds=1)

    models, cycles, annotations, controls = map(
        commands.figures, ("models", "cycles", "annotations", "controls")
    )
    ours = {key for key, line in models.items() if line["kind"] == "ours" and line["mean"]}
    assert len(ours) == 9 * 2
    assert len(annotations) == 8 * 6
    assert all(0 < float(line["mean"]) <= 100 for line in annotations.values())
    for trunk in ("Frozen", "Fine-tuned"):
        full = models["Model(E,P,S,A)", trunk]["mean"]
        assert full == controls["Model(E,P,S,A)", trunk]["mean"]
        assert full in [cycles["Model(E,P,S,A)", f"{trunk}, cycle {n}"]["mean"] for n in (1, 2, 3)]
        assert controls["Longer training", trunk]["mean"] != controls["Action-Only", trunk]["mean"]
    first_effects = [s for s in trained if s.step == Step(1, "effect") and not s.setup.refit]
    assert len(first_effects) == 2 * 2  # For each trunk, with the table's and with random groups.
    assert not commands.ablate("4", seeds=1)


def test_ablate_trains_nothing_if_no_table_can_be_made(dense, monkeypatch):
    for path in [dense / "mapping.txt", *dense.glob("groundTruth/*")]:
        path.write_text(path.read_text().replace("add_oil", "in_no_table"))
    with pytest.raises(InputError, match="None of the tables can be made"):
        Commands("segments", dense, monkeypatch, width=32).ablate()


def test_on_a_tie_a_new_model_keeps_its_later_epoch_and_a_warm_one_its_start(dense, tmp_path):
    setup = recognition_setup("segments", dense, epochs=4, learning_rate=0.01, cycles=1)
    _, (base, cycle) = train_chain(setup, tmp_path / "rounds")
    assert [epoch.score for epoch in base.epochs[2:] + cycle.epochs] == [100] * 4
    assert (base.kept_epoch, cycle.kept_epoch) == (4, 0)

    forced = replace(setup, settings=setup.settings.updated({"force_cycles": True}))
    _, (_, cycle) = train_chain(forced, tmp_path / "forced")
    assert cycle.kept_epoch == 1
    scores = [base.score.model_copy(update={"value": value}) for value in (90, 70, 80, 60)]
    last = setup.settings.updated({"keep": "last"})
    assert [kept_cycle(scores, s) for s in (setup.settings, forced.settings, last)] == [0, 2, 3]
