"""The two things that a worker group is asked to do."""

from collections.abc import Sequence
from pathlib import Path

import torch

from trainables.rounds import Assessment, Link, RoundResult, RoundSpec, Setup
from trainables.tasks import open_task
from trainables.tasks.base import Predict, Subset
from trainables.training.base_round import BaseLesson
from trainables.training.cycle_round import CycleLesson
from trainables.training.evaluation import evaluate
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
    """Write a chain's test predictions into `folder`, and score it beside two references."""
    task = open_task(setup)
    subsets: tuple[Subset, ...] = ("validation", "test")

    def scores(predict: Predict) -> dict[str, dict[str, float]]:
        def on(subset: Subset) -> dict[str, float]:
            views = task.views(subset)
            return evaluate(task, views, lambda rows: predict(views[rows]), Team(device)).metrics

        return {subset: on(subset) for subset in subsets if len(task.views(subset))}

    predict = Predictor(links, task, device).predict
    final = scores(predict)
    task.write_predictions(predict, folder)
    prior = task.class_prior_logits().expand(task.shape.num_future_labels, -1)
    return Assessment(
        final=final,
        base=scores(Predictor(links[:1], task, device).predict) if links[1:] else final,
        class_prior=scores(lambda views: prior.expand(len(views), -1, -1)),
    )
