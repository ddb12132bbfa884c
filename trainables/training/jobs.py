"""The two things that a worker group is asked to do."""

from collections.abc import Sequence
from pathlib import Path

import torch

from trainables.rounds import Assessment, Link, Metrics, RoundResult, RoundSpec, Setup
from trainables.tasks import open_task
from trainables.tasks.base import Predict, Subset
from trainables.training.base_round import BaseLesson
from trainables.training.cycle_round import CycleLesson
from trainables.training.loop import OnEpoch, fit
from trainables.training.predictor import Predictor
from trainables.training.team import Team


def train_round(spec: RoundSpec, folder: Path, team: Team, on_epoch: OnEpoch) -> RoundResult | None:
    """Train a round into `folder`. If `on_epoch` ends it, nothing is written or returned."""
    lesson = CycleLesson(spec, team) if spec.step.cycle else BaseLesson(spec, team)
    result = fit(lesson, on_epoch)
    if result:
        lesson.save(folder)
    return result


def assess(setup: Setup, links: Sequence[Link], folder: Path, device: torch.device) -> Assessment:
    """Write a chain's test predictions into `folder`, and score it beside simpler ways."""
    task = open_task(setup)
    unseen: tuple[Subset, ...] = ("validation", "test")
    subsets = [subset for subset in unseen if len(task.views(subset))]

    def report(predict: Predict) -> dict[str, Metrics]:
        return {subset: task.report(subset, predict) for subset in subsets}

    predict = Predictor(links, task, device).predict
    final = report(predict)
    task.write_predictions(predict, folder)
    return Assessment(
        final=final,
        base=report(Predictor(links[:1], task, device).predict) if links[1:] else final,
        baselines={subset: task.baselines(subset) for subset in subsets},
    )
