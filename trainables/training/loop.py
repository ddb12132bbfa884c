"""The one training loop. It keeps a round's best epoch, and continues from a checkpoint."""

import time
from collections.abc import Callable
from pathlib import Path

import torch

from trainables.rounds import Epoch, RoundResult, Score
from trainables.training.checkpoint import Checkpoint, Position, Tensors
from trainables.training.lesson import Lesson
from trainables.training.stepper import Stepper, below, prefixed
from trainables.training.watchdog import pulse

CHECKPOINT_INTERVAL_S = 300  # Within an epoch. Every epoch's end has one too.
STEPS_BETWEEN_CLOCK_READINGS = 8  # Workers have to agree on the time, which costs a message.

OnEpoch = Callable[[Epoch], bool]
"""Hears of each epoch on the leader, and returns whether the round should go on."""


def fit(lesson: Lesson, on_epoch: OnEpoch, checkpoint_file: Path | None) -> RoundResult | None:
    """Train, and leave the kept weights in the module. Returns None if `on_epoch` ends it.

    `on_epoch` also hears of the epochs that the checkpoint holds.
    """
    with Checkpoint(checkpoint_file if lesson.team.leads else None) as checkpoint:
        return _Training(lesson, checkpoint).run(on_epoch)


class _Training:
    def __init__(self, lesson: Lesson, checkpoint: Checkpoint) -> None:
        self._lesson, self._team, self._checkpoint = lesson, lesson.team, checkpoint
        stop_epoch = lesson.spec.stop_epoch
        self._selecting = stop_epoch is None
        self._last_epoch = lesson.schedule.epochs if stop_epoch is None else stop_epoch
        self._stepper = Stepper(lesson)
        self._best: Tensors = {}
        result = RoundResult(
            epochs=[], kept_epoch=self._last_epoch, score=None, diagnostics=lesson.diagnostics
        )
        self._position = Position(result=result)
        if stored := self._team.from_leader(checkpoint.load):
            self._position, state = stored
            self._stepper.restore(state)
            self._best = below("best", state)

    def run(self, on_epoch: OnEpoch) -> RoundResult | None:
        lesson, result = self._lesson, self._position.result
        first = 0 if lesson.warm_start and self._selecting else 1
        for index, number in enumerate(range(first, self._last_epoch + 1)):
            if index == len(result.epochs):
                self._add_epoch(number)
            epoch, is_latest = result.epochs[index], index == len(result.epochs) - 1
            if not self._team.from_leader(lambda: on_epoch(epoch)):  # noqa: B023
                return None
            has_stalled = number - result.kept_epoch >= lesson.schedule.patience
            if self._selecting and is_latest and has_stalled:
                break

        if self._best:
            lesson.module.load_state_dict(self._best)
        lesson.module.eval()
        return result

    def _add_epoch(self, number: int) -> None:
        lesson, result = self._lesson, self._position.result
        started_at = time.time() - self._position.seconds
        losses = self._train(number, started_at) if number else {}
        lesson.module.eval()
        with torch.no_grad():
            scores = lesson.scores(number) if self._selecting else ()
            score = max(scores, key=lambda score: score.value, default=None)
        if score and _improves(score, result.score, lesson.warm_start):
            result.kept_epoch, result.score = number, score
            self._best = {name: t.clone() for name, t in lesson.module.state_dict().items()}
        result.epochs.append(_epoch(number, started_at, losses, score))
        self._position = Position(result=result)
        self._save()

    def _train(self, number: int, started_at: float) -> dict[str, float]:
        """The mean of each loss term."""
        position, saved_at = self._position, time.monotonic()

        def is_due() -> bool:
            return time.monotonic() - saved_at >= CHECKPOINT_INTERVAL_S

        for _ in self._stepper.steps(number, position):
            pulse()
            reads_clock = position.num_steps % STEPS_BETWEEN_CLOCK_READINGS == 0
            if reads_clock and self._team.from_leader(is_due):
                position.loss_sums = self._stepper.loss_sums(number)
                position.seconds, saved_at = time.time() - started_at, time.monotonic()
                self._save()
        sums = self._stepper.loss_sums(number)
        return {name: value / position.num_steps for name, value in sums.items()}

    def _save(self) -> None:
        self._checkpoint.save(
            self._position, lambda: self._stepper.state() | prefixed("best", self._best)
        )


def _improves(score: Score, best: Score | None, warm_start: bool) -> bool:
    """A small validation set saturates early, so a new model keeps the later epoch on a tie."""
    return not best or score.value > best.value or (score.value == best.value and not warm_start)


def _epoch(number: int, started_at: float, losses: dict[str, float], score: Score | None) -> Epoch:
    metrics = {f"loss/{name}": value for name, value in losses.items()}
    if score:
        metrics |= {f"validation/{name}": value for name, value in score.metrics.items()}
    now = time.time()
    return Epoch(
        number=number,
        ended_at=now,
        seconds=now - started_at,
        score=score.value if score else None,
        metrics=metrics,
    )
