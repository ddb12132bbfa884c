"""A round that is cut off and continued equals one that never was."""

from contextlib import suppress
from itertools import count

import pytest
import torch

from tests.support import ALONE, contents, recognition_setup, setup_of, train_chain
from trainables.rounds import RoundSpec, Step
from trainables.training import checkpoint, loop
from trainables.training.stepper import Stepper
from trainables.training.train import train_round

BASE = Step(0, "action")


class KilledError(Exception):
    pass


class Attempts:
    """Trains a round several times over, with one folder of checkpoints, and counts the steps."""

    def __init__(self, monkeypatch, folder):
        self.checkpoints, self._folders = folder / "checkpoints", (folder / str(n) for n in count())
        step, save = Stepper._step, checkpoint.Checkpoint.save

        def counted(*arguments):
            if self.num_steps == self._killed_at:
                raise KilledError
            self.num_steps += 1
            step(*arguments)

        def waited_for(own, *arguments):  # Or a slow disk would change which ones are skipped.
            save(own, *arguments)
            own._thread.submit(int).result()

        monkeypatch.setattr(Stepper, "_step", counted)
        monkeypatch.setattr(checkpoint.Checkpoint, "save", waited_for)
        self.num_steps, self._killed_at = 0, None

    def train(self, spec, killed_at=None, keeps=True):
        """The files, the result without its times, and the epochs that were announced."""
        self.num_steps, self._killed_at, heard = 0, killed_at, []
        (out := next(self._folders)).mkdir()
        with suppress(KilledError):
            kept = self.checkpoints if keeps else None
            result = train_round(spec, out, ALONE, lambda e: not heard.append(e.number), kept)
            timeless = {"epochs": {"__all__": {"ended_at", "seconds"}}}
            return contents(out), result.model_dump(exclude=timeless), heard


@pytest.fixture
def attempts(monkeypatch, tmp_path):
    return Attempts(monkeypatch, tmp_path)


@pytest.mark.parametrize(
    ("changes", "step"),
    [
        ({"mixup": 0.3, "epochs": 4}, BASE),
        ({"pretrain_epochs": 2, "optimiser": "sgd"}, BASE),
        ({"cycle_epochs": 4, "epoch_patience": 3, "cycle_learning_rate": 1e-9}, Step(1, "action")),
        ({"cycle_epochs": 4, "trunk": "finetune"}, Step(1, "action")),
    ],
)
def test_killed_twice_it_loses_no_finished_epoch_and_ends_the_same(
    dense, attempts, changes, step, tmp_path
):
    setup = setup_of(dense, cycles=0, annotations="action", **changes)
    earlier = train_chain(setup, tmp_path / "rounds")[0] if step.cycle else []
    spec = RoundSpec(setup, step, tuple(earlier))
    expected, total = attempts.train(spec, keeps=False), attempts.num_steps
    for _ in range(2):
        assert attempts.train(spec, killed_at=3) is None  # An epoch has two steps.
    assert attempts.train(spec) == expected
    assert attempts.num_steps == total - 4


def test_a_long_epoch_continues_from_its_middle(clips, attempts, monkeypatch):
    monkeypatch.setattr(loop, "CHECKPOINT_INTERVAL_S", 0)
    monkeypatch.setattr(loop, "STEPS_BETWEEN_CLOCK_READINGS", 2)
    setup = recognition_setup("clips", clips, batch_size=4, freeze_backbone=False)
    spec = RoundSpec(setup, BASE, stop_epoch=1)
    expected, total = attempts.train(spec, keeps=False), attempts.num_steps
    attempts.train(spec, killed_at=3)
    assert attempts.train(spec) == expected
    assert attempts.num_steps == total - 2 > 0


def test_an_epoch_that_a_gpu_began_continues_on_a_cpu(dense, attempts, monkeypatch):
    monkeypatch.setattr(loop, "CHECKPOINT_INTERVAL_S", 0)
    monkeypatch.setattr(loop, "STEPS_BETWEEN_CLOCK_READINGS", 1)
    state, of_cuda = Stepper.state, {"randomness": torch.zeros(16, dtype=torch.uint8)}
    monkeypatch.setattr(Stepper, "state", lambda stepper: state(stepper) | of_cuda)
    spec = RoundSpec(setup_of(dense), BASE, stop_epoch=1)
    attempts.train(spec, killed_at=1)
    assert attempts.train(spec)
    assert attempts.num_steps == 1


@pytest.mark.parametrize(
    "damage",
    [
        lambda content: content[: len(content) // 2],
        lambda content: content[:-9000] + bytes([content[-9000] ^ 1]) + content[-8999:],
        lambda content: content.replace(b'kept_epoch\\":1', b'kept_epoch\\":2'),
        lambda content: b"",
    ],
)
def test_a_damaged_checkpoint_is_not_used(dense, attempts, damage):
    spec = RoundSpec(setup_of(dense), BASE)
    expected = attempts.train(spec, keeps=False)
    attempts.train(spec, killed_at=3)
    [file] = attempts.checkpoints.iterdir()
    file.write_bytes(damage(file.read_bytes()))
    assert (attempts.train(spec), attempts.num_steps) == (expected, 4)
