"""The fast path, forced on a CPU, equals the plain one."""

import gc
import weakref
from dataclasses import replace

import numpy as np
import pytest
import torch
from safetensors.torch import load_file
from torch.utils._python_dispatch import TorchDispatchMode

from tests import graph_support
from tests.support import ALONE, CPU, contents, recognition_setup, setup_of, train_chain
from tests.test_training import BASE, replayed_score
from trainables.models import MODELS
from trainables.models.a_act import AAct
from trainables.rounds import RoundResult, RoundSpec
from trainables.settings import NextActionSettings
from trainables.tasks import open_task, resident
from trainables.training.base_round import BaseLesson
from trainables.training.checkpoint import Position
from trainables.training.levers import Levers
from trainables.training.stepper import Stepper
from trainables.training.team import Team
from trainables.training.train import train_round

EVERY = Levers(resident=True, tallies=True, bfloat16=True, graph=True)
FAST = Team(CPU, levers=EVERY)
EXACT = Team(CPU, levers=replace(EVERY, bfloat16=False))
GPU = torch.device("cuda", 0)


@pytest.fixture
def folders(epic_original, dense_original):
    return {"epic": epic_original, "dense": dense_original}


@pytest.fixture(autouse=True)
def graphs(monkeypatch):
    """Weak references to the graphs that have been captured."""
    made = []

    def make():
        made.append(weakref.ref(graph := graph_support.Graph()))
        return graph

    monkeypatch.setattr(torch.cuda, "CUDAGraph", make)
    monkeypatch.setattr(torch.cuda, "graph", graph_support.capture)
    return made


def base_round(setup, team, out, on_epoch=lambda epoch: True, checkpoints=None):
    out.mkdir()
    return train_round(RoundSpec(setup, BASE), out, team, on_epoch, checkpoints)


def losses(result):
    return [{k: v for k, v in e.metrics.items() if k.startswith("loss/")} for e in result.epochs]


@pytest.mark.parametrize(
    ("name", "changes", "num_graphs"),
    [
        ("epic", {"cycles": 1, "mixup": 0.3, "label_smoothing": 0.1, "batch_size": 64}, 3),
        ("epic", {"cycles": 0, "model": "se", "optimiser": "sgd", "batch_size": 64}, 1),
        ("dense", {"cycles": 1, "trunk": "finetune", "epochs": 3, "annotations": "action"}, 1),
    ],
)
def test_in_float32_a_chain_is_the_plain_one(folders, name, changes, num_graphs, graphs, tmp_path):
    setup = setup_of(folders[name], **{"learning_rate": 1e-3, **changes})
    plain, fast = (train_chain(setup, tmp_path / str(t.levers), t) for t in (ALONE, EXACT))
    assert len(graphs) == num_graphs
    for expected, result in zip(plain[1], fast[1], strict=True):
        torch.testing.assert_close(losses(result), losses(expected), rtol=1e-5, atol=0)
        assert result.score == expected.score
    heads = [load_file(links[-1].folder / "head.safetensors") for links, _ in (plain, fast)]
    torch.testing.assert_close(*heads)


@pytest.mark.parametrize("name", ["epic", "dense"])
@pytest.mark.parametrize("model", MODELS)
def test_bfloat16_is_near_and_predictions_repeat_its_score(folders, name, model, tmp_path):
    setup = setup_of(folders[name], model=model, cycles=0, epochs=1, batch_size=64)
    _, [plain] = train_chain(setup, tmp_path / "plain")
    links, [fast] = train_chain(setup, tmp_path / "fast", Team(CPU, levers=Levers(bfloat16=True)))
    assert losses(fast) != losses(plain)
    torch.testing.assert_close(losses(fast), losses(plain), rtol=0.01, atol=0)
    assert (fast.diagnostics, plain.diagnostics) == ({"bfloat16": 1}, {})
    assert replayed_score(setup, links) == fast.score


@pytest.mark.parametrize(
    ("sweep", "folder", "changes"),
    [
        ("segments", "dense_original", {}),
        ("clips", "clips_original", {"freeze_backbone": True, "backbone": "microsoft/resnet-18"}),
        ("clips", "clips_original", {"freeze_backbone": False, "frames": 2}),
    ],
)
@pytest.mark.usefixtures("resnet18")
def test_a_recogniser_trains_in_bfloat16_and_is_not_captured(
    sweep, folder, changes, graphs, request, tmp_path
):
    setup = recognition_setup(sweep, request.getfixturevalue(folder), **changes)
    plain, fast = (base_round(setup, t, tmp_path / str(t.levers)) for t in (ALONE, FAST))
    assert losses(fast) != losses(plain)
    torch.testing.assert_close(losses(fast), losses(plain), rtol=0.02, atol=0)
    assert not graphs


def test_a_continued_round_is_captured_again_and_ends_the_same(dense_original, graphs, tmp_path):
    setup, kept = setup_of(dense_original, cuts_per_epoch=160), tmp_path / "checkpoints"
    base_round(setup, FAST, tmp_path / "whole")
    assert not base_round(setup, FAST, tmp_path / "cut", lambda epoch: False, kept)
    assert list(kept.iterdir())
    base_round(setup, FAST, tmp_path / "continued", checkpoints=kept)
    assert contents(tmp_path / "continued") == contents(tmp_path / "whole")
    assert len(graphs) == 3


def test_a_graph_ends_with_its_round(dense_original, graphs, tmp_path):
    """Left to the garbage collector, it could be freed during a capture, which CUDA forbids."""
    gc.disable()
    try:
        base_round(setup_of(dense_original), FAST, tmp_path / "out")
        assert [graph() for graph in graphs] == [None]
    finally:
        gc.enable()


def test_one_setting_turns_it_off(epic_original, tmp_path):
    base_round(setup_of(epic_original, epochs=1), ALONE, tmp_path / "plain")
    base_round(setup_of(epic_original, epochs=1, fast_path="false"), FAST, tmp_path / "off")
    assert contents(tmp_path / "off") == contents(tmp_path / "plain")


@pytest.mark.parametrize("has_bfloat16", [True, False])
def test_the_hardware_chooses(monkeypatch, has_bfloat16):
    monkeypatch.setattr(torch.cuda, "is_bf16_supported", lambda including_emulation: has_bfloat16)
    assert Team(GPU).fast_levers() == replace(EVERY, bfloat16=has_bfloat16)
    assert Team(GPU, size=2).fast_levers() == replace(EVERY, bfloat16=has_bfloat16, graph=False)


class Curious(AAct):
    def forward(self, observation, targets):
        losses = super().forward(observation, targets)
        assert losses["feature_cycle"].sum().item() > 0
        return losses


class Rash(Curious):
    allows = ("graph",)


class OwnSettings(NextActionSettings):
    own_models = {"curious": Curious, "rash": Rash}  # noqa: RUF012


def test_a_users_model_is_left_alone_unless_it_asks(epic_original, tmp_path):
    setup = setup_of(epic_original, epochs=1, lambda_s=0, lambda_c=0)
    curious, rash = (
        replace(setup, settings=OwnSettings(**{**setup.settings.model_dump(), "model": name}))
        for name in OwnSettings.own_models
    )
    base_round(curious, ALONE, tmp_path / "plain")
    base_round(curious, FAST, tmp_path / "fast")
    assert contents(tmp_path / "fast") == contents(tmp_path / "plain")
    with pytest.raises(graph_support.HostNeededError):
        base_round(rash, FAST, tmp_path / "rash")


def test_features_are_copied_once_and_only_if_half_the_memory_stays_free(epic, monkeypatch):
    copies, setup = [], setup_of(epic)
    monkeypatch.setattr(resident, "Resident", lambda array, device: copies.append(device))
    size = open_task(setup).frames[np.arange(len(open_task(setup).frames))].nbytes
    for index, free in enumerate([2 * size - 1, 2 * size]):
        monkeypatch.setattr(torch.cuda, "mem_get_info", lambda device, f=free: (f, 2 * size))
        for _ in range(2):
            open_task(setup).keep_on(torch.device("cuda", index))
    assert copies == [torch.device("cuda", 1)]


def test_resident_features_are_the_files(epic_original, monkeypatch):
    monkeypatch.setattr(resident, "ROWS_PER_COPY", 100)
    frames = open_task(setup_of(epic_original)).frames
    copy, rows = resident.Resident(frames, CPU), np.arange(len(frames))[None]
    assert np.array_equal(copy[rows], frames[rows])
    with pytest.raises(IndexError):
        copy[np.array([-1])]


def test_tallies_on_the_device_are_the_hosts_ties_included(epic_original):
    task = open_task(setup_of(epic_original))
    views = task.views("validation")
    logits = torch.randn(len(views), 1, task.num_classes, generator=torch.manual_seed(0))
    logits[:10] = 0
    assert np.array_equal(task.tally_on_device(views, logits), task.tally(views, logits))
    tallies = [tally(views, logits.round())[:, -1] for tally in (task.tally, task.tally_on_device)]
    assert np.array_equal(*tallies)


class Waits(TorchDispatchMode):
    """Notes what would make the host wait for a GPU, and the bytes that are sent to it."""

    def __init__(self):
        super().__init__()
        self.operators, self.bytes_sent = [], 0

    def __torch_dispatch__(self, operator, types, arguments=(), options=None):
        given, options = graph_support.tensors_in(arguments), options or {}
        result = operator(*arguments, **options)
        on_host = [tensor for tensor in given if tensor.is_cpu and tensor.ndim]
        if any(tensor.is_meta for tensor in graph_support.tensors_in(given, result)):
            self.bytes_sent += sum(tensor.nbytes for tensor in on_host)
            is_blocking = on_host and not options.get("non_blocking")
            if is_blocking or graph_support.needs_the_host(operator, arguments):
                self.operators.append(operator)
        return result


@pytest.mark.parametrize("name", ["epic", "dense"])
def test_inside_an_epoch_the_host_never_waits_and_sends_no_frames(folders, name):
    """The meta device has no values, so reading one back would be an error."""
    setup = setup_of(folders[name], mixup=0.3, label_smoothing=0.1, optimiser="sgd")
    lesson = BaseLesson(RoundSpec(setup, BASE), Team(CPU))
    lesson.team = Team(meta := torch.device("meta"))
    lesson.task.keep_on(meta)
    lesson.module.to(meta)
    position = Position(result=RoundResult(epochs=[], kept_epoch=0, score=None))
    steps = Stepper(lesson).steps(1, position)
    next(steps)
    with Waits() as waits:
        next(steps)
    assert waits.operators == []
    with Waits() as plain:
        lesson.task = open_task(setup)
        lesson.batch(lesson.draw(np.random.default_rng(0))[:32])
    assert 0 < waits.bytes_sent < plain.bytes_sent


@pytest.mark.parametrize(
    "changes", [{"lambda_s": 0, "lambda_c": 0}, {"terms": "future_features,pattern_action"}]
)
def test_without_its_terms_the_reverse_path_is_skipped(epic_original, changes, monkeypatch):
    lesson = BaseLesson(RoundSpec(setup_of(epic_original, dropout=0, **changes), BASE), ALONE)
    model, batch = lesson.module, lesson.batch(lesson.draw(np.random.default_rng(0)))

    def outcome():
        model.zero_grad()
        (terms := model(*batch))["total"].sum().backward()
        return list(terms), terms["total"], model.forward_translator.queries.grad

    assert lesson.has_idle_parameters
    names, *skipped = outcome()
    assert model.reverse_translator.queries.grad is None
    monkeypatch.setattr(AAct, "has_idle_parameters", False)
    all_names, *whole = outcome()
    assert model.reverse_translator.queries.grad is not None
    assert names == all_names
    torch.testing.assert_close(skipped, whole)


@pytest.mark.parametrize(
    ("flag", "width", "expected"),
    [("avx512_bf16", 512, 1), ("amx_bf16", 512, 1), ("avx512_bf16", 256, 0), ("avx2", 512, 0)],
)
def test_a_cpu_uses_bfloat16_if_it_has_it_and_the_model_is_wide(
    epic_original, flag, width, expected, monkeypatch
):
    monkeypatch.setattr(torch.cpu, "get_capabilities", lambda: {flag: True})
    lesson = BaseLesson(RoundSpec(setup_of(epic_original, width=width), BASE), Team(CPU))
    assert lesson.diagnostics.get("bfloat16", 0) == expected
