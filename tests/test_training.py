import numpy as np
import pytest
import torch
from safetensors.torch import load_file

from orchestrator.space import load_sweep
from tests.support import ALONE, predictor, setup_of, train_chain
from trainables.errors import DivergedError
from trainables.models import MODELS
from trainables.rounds import HEAD_FILE, RoundSpec, Step
from trainables.tasks import open_task
from trainables.tasks.base import proportional_part
from trainables.training.base_round import BaseLesson
from trainables.training.evaluation import evaluate
from trainables.training.train import train_round

BASE = Step(0, "action")


@pytest.fixture(params=["epic", "dense"])
def folder(request):
    return request.getfixturevalue(request.param)


def replayed_score(setup, links):
    task = open_task(setup)
    views, chain = task.views("validation"), predictor(links, task)
    return evaluate(task, views, lambda rows: chain.predict(views[rows]), ALONE)


@pytest.mark.parametrize("model", MODELS)
def test_replaying_a_chain_gives_each_cycles_recorded_score(folder, model, tmp_path):
    setup = setup_of(folder, model=model, cycles=2, cycle_learning_rate=0.02)
    links, results = train_chain(setup, tmp_path / "rounds")
    assert [link.step.module for link in links] == ["action", "effect"] * 2 + ["action"]
    for end in (1, 3, 5):
        assert replayed_score(setup, links[:end]) == results[end - 1].score


def test_a_cycle_starts_exactly_as_good_as_its_predecessor_and_uses_its_hints(epic, tmp_path):
    links, results = train_chain(setup_of(epic, cycles=1, cycle_learning_rate=0.02), tmp_path / "r")
    base, _, action = results
    assert action.epochs[0].score == base.score.value < action.score.value
    assert load_file(links[2].folder / HEAD_FILE)["hint_weight"].any(dim=0).all()
    assert set(action.diagnostics) == {"hint_accuracy/train", "hint_accuracy/validation"}


def test_a_seed_determines_a_chain_whatever_ran_before(folder, tmp_path):
    def digests(seed, name):
        links, _ = train_chain(setup_of(folder, seed, cycles=1), tmp_path / name)
        return [link.digest for link in links]

    first, other, again = digests(0, "a"), digests(1, "b"), digests(0, "c")
    assert first == again
    assert first[0] != other[0]


def test_a_replayed_round_follows_the_schedule_and_selects_nothing(epic, tmp_path):
    setup = setup_of(epic, epochs=5)
    selected = train_round(RoundSpec(setup, BASE), tmp_path, ALONE, lambda epoch: True)
    replayed = train_round(RoundSpec(setup, BASE, stop_epoch=3), tmp_path, ALONE, lambda e: True)
    losses = [[epoch.metrics["loss/total"] for epoch in r.epochs] for r in (selected, replayed)]
    assert losses[1] == losses[0][:3]
    assert (replayed.kept_epoch, replayed.score) == (3, None)


def test_a_stopped_round_writes_nothing(epic, tmp_path):
    (out := tmp_path / "out").mkdir()
    assert train_round(RoundSpec(setup_of(epic), BASE), out, ALONE, lambda epoch: False) is None
    assert not list(out.iterdir())


def test_divergence_is_an_error_and_never_a_score(epic, tmp_path):
    with pytest.raises(DivergedError):
        train_chain(setup_of(epic, learning_rate=1e30), tmp_path / "rounds")
    task = open_task(setup_of(epic))
    with pytest.raises(DivergedError):
        evaluate(task, task.views("validation"), lambda r: torch.zeros(len(r), 1, 48) / 0, ALONE)


def test_pretraining_learns_from_all_features_and_from_no_label(dense):
    def start(**changes):
        setup = setup_of(dense, data_share=0.2, **changes)
        lesson = BaseLesson(RoundSpec(setup, BASE), ALONE)
        lesson.pretrain(None)
        return lesson.module.forward_translator.project.weight

    pretrained = start(pretrain_epochs=1)
    assert not torch.equal(pretrained, start())
    for path in dense.glob("groundTruth/*.txt"):
        path.write_text("add_oil\n" * len(path.read_text().split()))
    assert torch.equal(start(pretrain_epochs=1), pretrained)


def test_a_share_of_the_data_has_that_share_of_each_class():
    labels = np.random.default_rng(0).permutation(np.repeat([0, 1, 2, 3], [500, 90, 10, 3]))
    part = proportional_part(labels, 0.3)
    assert len(set(part)) == 181
    assert np.abs(np.bincount(labels[part], minlength=4) - 0.3 * np.bincount(labels)).max() < 1


def test_mixup_blends_a_partner_into_the_input_alone(folder):
    lesson = BaseLesson(RoundSpec(setup_of(folder, mixup=1), BASE), ALONE)
    samples = lesson.draw(np.random.default_rng(0))
    mixed, targets = lesson.batch(samples)
    own, partner = (lesson.task.observe(samples[name]) for name in ("view", "partner"))
    weights = torch.tensor(samples["weight"].tolist())
    expected = own.frames[:, 0] + weights[:, None] * (partner.frames - own.frames)[:, 0]
    torch.testing.assert_close(mixed.frames[:, 0], expected)
    assert weights.mean() == pytest.approx(1 / 3, abs=0.08)
    assert np.array_equal(targets.future_labels, lesson.task.labels(samples["view"]))


def test_full_class_weighting_gives_each_class_the_same_total(folder):
    task = open_task(setup_of(folder, class_weighting=1))
    assert task.class_weights * task.class_shares() == pytest.approx(1 / task.num_classes, rel=1e-4)


def test_the_dense_demo_can_be_learnt(dense, tmp_path):
    sweep = load_sweep("dense")
    setup = setup_of(dense, **sweep.defaults.updated({**sweep.demo, "split": 1}).model_dump())
    result = train_round(RoundSpec(setup, BASE), tmp_path, ALONE, lambda epoch: True)
    assert result.score.value > 35  # Repeating the last true label gives under 30.
