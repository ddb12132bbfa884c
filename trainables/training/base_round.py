"""The base round: train the whole model, and cache its representations for the cycles."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import torch
from safetensors.torch import save_file
from torch import Tensor

from trainables.data.arrow import Integers
from trainables.models.base import Model, build_model
from trainables.rounds import HEAD_FILE, RoundSpec, Score
from trainables.tasks.base import EVALUATION_BATCH_SIZE, Task, Views, side_by_side
from trainables.tensors import Observation, sent
from trainables.training.evaluation import evaluate
from trainables.training.lesson import Lesson
from trainables.training.loop import fit
from trainables.training.networks import represent, save_network
from trainables.training.schedule import Schedule
from trainables.training.team import Team


class BaseLesson(Lesson):
    module: Model

    def __init__(self, spec: RoundSpec, team: Team) -> None:
        super().__init__(spec, team)
        settings = spec.setup.settings
        self.schedule = Schedule.of_base(settings)
        self.warm_start = settings.starts_trained
        torch.manual_seed(spec.setup.seed)
        self.module = build_model(self.task.shape, settings)
        self.module.start(self._sample)
        self.module.to(team.device)
        if self.levers.allowed_by(self.module).bfloat16:
            self.diagnostics["bfloat16"] = 1

    @property
    def has_idle_parameters(self) -> bool:
        settings = self.spec.setup.settings
        return settings.model in settings.own_models or self.module.has_idle_parameters

    def pretrain(self, checkpoint_file: Path | None) -> None:
        """Do any training that the settings put before the round's own."""
        if pretraining := self.spec.setup.settings.pretraining():
            settings, terms = pretraining
            setup = replace(self.spec.setup, settings=settings)
            spec = replace(self.spec, setup=setup, stop_epoch=settings.epochs)
            lesson = BaseLesson(spec, self.team)
            lesson.module.terms = terms
            fit(lesson, lambda epoch: True, checkpoint_file)
            self.module.load_state_dict(lesson.module.state_dict())

    def draw(self, rng: np.random.Generator) -> Views:
        """Views, each with a partner and the weight with which mixup blends that in.

        Keeping the view's own targets, with weights from Beta(α, α + 1), has the same expected
        gradient as blending the targets too, with weights from Beta(α, α).
        """
        views, alpha = self.task.epoch_views(rng), self.spec.setup.settings.mixup
        weights = rng.beta(alpha, alpha + 1, len(views)) if alpha else np.zeros(len(views))
        return side_by_side(view=views, partner=rng.permutation(views), weight=weights)

    def batch(self, samples: Views) -> tuple[Any, ...]:
        device = self.team.device
        observation = self.task.observe(samples["view"]).to(device)
        if self.spec.setup.settings.mixup:
            partner = self.task.observe(samples["partner"]).to(device)
            weights = sent(torch.tensor(samples["weight"].tolist()), device)
            observation = observation.mixed(partner, weights)
        return observation, self.task.targets(samples["view"]).to(device)

    def validate(self) -> Score:
        return self._score(self.task, self._logits)

    def scores(self, epoch: int) -> Iterator[Score]:
        """The alternatives share one pass of the model."""
        if epoch <= self.spec.alternatives.after_epoch or not self.spec.alternatives.changes:
            yield self.validate()
            return
        kept: dict[bytes, Tensor] = {}

        def logits_of(rows: Integers) -> Tensor:
            if (key := rows.tobytes()) not in kept:
                kept[key] = self._logits(rows)
            return kept[key]

        for changes in ({}, *self.spec.alternatives.changes):
            score = self._score(self.task.deciding_by(changes) if changes else self.task, logits_of)
            yield score.model_copy(update={"changes": changes})

    def save(self, folder: Path) -> None:
        save_network(self.module, self.task, self.spec, self.team, folder)
        if self.team.leads:
            save_file(self.module.classifier.state_dict(), folder / HEAD_FILE)

    @cached_property
    def _validation_views(self) -> Views:
        return self.task.views("validation")

    def _logits(self, rows: Integers) -> Tensor:
        features = represent(self.module, self.task, self._validation_views[rows], self.team.device)
        logits: Tensor = self.module.classifier(features)
        return logits

    def _score(self, task: Task[Any], logits_of: Callable[[Integers], Tensor]) -> Score:
        views = self._validation_views
        return evaluate(task, views, logits_of, self.team, on_device=self.levers.tallies)

    def _sample(self) -> Observation:
        views = np.random.default_rng(0).permutation(self.task.views("train"))
        return self.task.observe(views[: 4 * EVALUATION_BATCH_SIZE]).to(torch.device("cpu"))
