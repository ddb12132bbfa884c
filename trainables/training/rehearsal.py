"""A few real steps of a base round, and what they suggest of whole rounds."""

import math
import time
from collections.abc import Callable
from dataclasses import replace
from itertools import chain, count

import numpy as np
import torch

from trainables.models.cycle_head import CycleHead
from trainables.rounds import Rehearsal, RoundResult, RoundSize, RoundSpec, Setup, Step
from trainables.settings import ACTION
from trainables.tasks.base import in_batches
from trainables.training.base_round import BaseLesson
from trainables.training.checkpoint import Position
from trainables.training.networks import represent
from trainables.training.replay import WARM_UP_STEPS
from trainables.training.stepper import Stepper
from trainables.training.team import Team

MAX_REPEATS = 20
PATIENCE_S = 2


def rehearse(setup: Setup, workers: int, device: torch.device) -> Rehearsal:
    """As one of a group's `workers`, which has its part of each batch and of each epoch."""
    batch_size = math.ceil(setup.settings.batch_size / workers)
    setup = replace(setup, settings=setup.settings.updated({"batch_size": batch_size}))
    began_at = time.monotonic()
    lesson = BaseLesson(RoundSpec(setup, Step(0, ACTION)), Team(device))
    start_s, task, model = time.monotonic() - began_at, lesson.task, lesson.module
    stepper, result = Stepper(lesson), RoundResult(epochs=[], kept_epoch=0, score=None)
    steps = chain.from_iterable(stepper.steps(1, Position(result=result)) for _ in count())
    for _ in range(WARM_UP_STEPS if lesson.levers.allowed_by(model).graph else 0):
        next(steps)
    step_s = _seconds(lambda: next(steps), device)
    stepper.loss_sums(1)  # It raises if the loss has diverged.

    train, validation, test = (task.views(name) for name in ("train", "validation", "test"))
    views = in_batches(train)[0][: batch_size if task.decodes else None]
    with torch.no_grad():
        features = represent(model.eval(), task, views, device)

        def look() -> None:
            task.tally(views, model.classifier(represent(model, task, views, device)).cpu())

        view_s = _seconds(look, device) / len(views)

    def steps_for(num_samples: int) -> int:
        return math.ceil(num_samples / workers / batch_size)

    validation_s = view_s * len(validation) / workers
    num_drawn = len(task.epoch_views(np.random.default_rng(0)))
    cycle_step_s = step_s
    if setup.settings.trunk == "frozen":
        cycle_step_s = _head_step_s(lesson, features[np.arange(batch_size) % len(views)])
    return Rehearsal(
        device=device.type,
        step_s=step_s,
        epoch_s=step_s * steps_for(num_drawn) + validation_s,
        cycle_epoch_s=cycle_step_s * (steps_for(len(train)) + steps_for(len(validation)) / 3),
        start_and_save_s=start_s + view_s * len(train) / workers + validation_s,
        assessment_s=view_s * (len(validation) + len(test)),
        size=RoundSize(
            network=sum(tensor.nbytes for tensor in model.state_dict().values()),
            representations=features[0].nbytes * (len(train) + len(validation)),
            head=2 * model.classifier.weight.nbytes,
        ),
    )


def _head_step_s(lesson: BaseLesson, features: torch.Tensor) -> float:
    """Of the action module on a frozen trunk, with as many hints as classes."""
    classifier, device = lesson.module.classifier, features.device
    num_hints = classifier.out_features
    head = CycleHead.extending(classifier.weight.detach(), classifier.bias.detach(), num_hints, 0.5)
    optimiser = lesson.schedule.optimiser([{"params": head.to(device).parameters()}])
    hints = torch.rand(*features.shape[:2], num_hints, device=device)
    labels = torch.zeros(features.shape[:2], dtype=torch.long, device=device)

    def step() -> None:
        head(features, hints, labels, 1, 0)["total"].sum().backward()
        torch.nn.utils.clip_grad_norm_(head.parameters(), 1)
        optimiser.step()

    return _seconds(step, device)


def _seconds(work: Callable[[], object], device: torch.device) -> float:
    """The mean of some repeats. The first, which is slower, does not count."""
    ends: list[float] = []
    while len(ends) < 2 or (len(ends) <= MAX_REPEATS and ends[-1] - ends[0] < PATIENCE_S):
        work()
        torch.get_device_module(device).synchronize()
        ends.append(time.monotonic())
    return (ends[-1] - ends[0]) / (len(ends) - 1)
