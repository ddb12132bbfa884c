"""Scoring a finished chain, and writing its test predictions."""

from collections.abc import Sequence
from contextlib import AbstractContextManager
from pathlib import Path
from typing import Any

import numpy as np
import torch

from trainables.files import draft_folder
from trainables.rounds import Assessment, Link, Metrics, Setup, Trained
from trainables.tasks import open_task
from trainables.tasks.base import Predict, Subset, Task, in_batches
from trainables.training.evaluation import hits
from trainables.training.fusion import fit_weights, fused
from trainables.training.predictor import Predictor


def assess(
    setup: Setup, links: Sequence[Link], folder: Path | None, device: torch.device
) -> Assessment:
    """Write a chain's test predictions into `folder`, and score it by class and beside baselines.

    Without a folder, only the chain itself is scored.
    """
    task = open_task(setup)
    with _memo_beside(links) as memo:
        chain, start = (Predictor(part, task, device, memo) for part in (links, links[:1]))
        final = base = _report(task, chain.predict)
        if folder:
            task.write_predictions(chain.predict, folder)
        breakdown = task.breakdown(_unseen(task)[-1], chain.predict) if folder else None
        if links[1:]:
            base = _report(task, start.predict)
            for subset in _unseen(task):
                final[subset] |= _annotation_accuracies(setup, task, chain, subset)
    baselines = {subset: task.baselines(subset) for subset in _unseen(task) if folder}
    return Assessment(final=final, base=base, baselines=baselines, breakdown=breakdown)


def assess_fusion(
    members: Sequence[Trained], weights: Sequence[float], folder: Path | None, device: torch.device
) -> Assessment:
    """Score refits together, and write their test predictions into `folder` if there is one.

    Members that are not refits have not trained on the validation data, and fit the weights there.
    """
    task, *others = tasks = [open_task(member.setup) for member in members]
    for subset in _unseen(task):
        if not all(np.array_equal(task.views(subset), other.views(subset)) for other in others):
            raise ValueError(f"the models to fuse have different {subset} samples")
    with _memo_beside(members[0].links) as memo:
        pairs = zip(members, tasks, strict=True)
        models = [Predictor(m.links, own, device, memo).predict for m, own in pairs]
        if not task.refit:
            weights = fit_weights(task, models)
        final = _report(task, fused(models, weights))
        if folder:
            task.write_predictions(fused(models, weights), folder)
    return Assessment(final=final, base=final, baselines={}, fusion_weights=tuple(weights))


def _memo_beside(links: Sequence[Link]) -> AbstractContextManager[Path]:
    """On video it takes gigabytes, for which a node's temporary folder may have no room."""
    return draft_folder(links[0].folder.parent)


def _report(task: Task[Any], predict: Predict) -> dict[str, Metrics]:
    return {subset: task.report(subset, predict) for subset in _unseen(task)}


def _annotation_accuracies(
    setup: Setup, task: Task[Any], chain: Predictor, subset: Subset
) -> Metrics:
    views, names = task.views(subset), setup.settings.annotation_modules
    totals = dict.fromkeys(names, 0.0)
    for batch in in_batches(views) if names else ():
        logits, actions = chain.logits(batch), task.labels(batch)
        for name in names:
            totals[name] += float(hits(logits[name], setup.groups(name)[actions]).sum())
    return {f"accuracy/{name}": total / len(views) for name, total in totals.items()}


def _unseen(task: Task[Any]) -> list[Subset]:
    """The subsets that have labels and were not trained on. Only refits meet test data."""
    subsets: list[Subset] = ["validation", "test"] if task.refit else ["validation"]
    return [subset for subset in subsets if len(task.views(subset))]
