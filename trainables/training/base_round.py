"""The base round: train the whole model, and cache its representations for the cycles."""

from collections import deque
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import torch
from safetensors.torch import save_file

from trainables.data.arrow import Floats, write_array
from trainables.models import MODELS
from trainables.models.base import Model, build_model
from trainables.rounds import WEIGHTS_FILE, RoundSpec, Score
from trainables.tasks.base import EVALUATION_BATCH_SIZE, Subset, Views, in_batches
from trainables.training.evaluation import evaluate
from trainables.training.loop import Lesson, Schedule, fit
from trainables.training.team import Team

CLASSIFIER_FILE = "classifier.safetensors"


def representations_file(subset: Subset) -> str:
    return f"{subset}.arrow"


def cached_subsets(spec: RoundSpec) -> list[Subset]:
    return ["train", "validation"] if spec.stop_epoch is None else ["train"]


class BaseLesson(Lesson):
    module: Model
    warm_start = False

    def __init__(self, spec: RoundSpec, team: Team) -> None:
        super().__init__(spec, team)
        settings = spec.setup.settings
        self.schedule = Schedule(settings.epochs, settings.learning_rate)
        torch.manual_seed(spec.setup.seed)
        self.module = build_model(self.task.shape, settings)
        sample = np.random.default_rng(0).permutation(self.task.views("train"))
        observation = self.task.observe(sample[: 4 * EVALUATION_BATCH_SIZE])
        self.module.standardise.fit(observation.frames[observation.visible])
        self.module.to(team.device)
        if settings.pretrain_epochs:
            self.module.load_state_dict(_pretrained(spec, team).state_dict())

    def draw(self, rng: np.random.Generator) -> Views:
        """Views, each with a partner and the weight with which mixup blends that in.

        Keeping the view's own targets, with weights from Beta(α, α + 1), has the same expected
        gradient as blending the targets too, with weights from Beta(α, α).
        """
        views, alpha = self.task.epoch_views(rng), self.spec.setup.settings.mixup
        weights = rng.beta(alpha, alpha + 1, len(views)) if alpha else np.zeros(len(views))
        columns = {"view": views, "partner": rng.permutation(views), "weight": weights}
        samples = np.empty(len(views), [(name, c.dtype) for name, c in columns.items()])
        for name, column in columns.items():
            samples[name] = column
        return samples

    def batch(self, samples: Views) -> tuple[Any, ...]:
        observation, device = self.task.observe(samples["view"]), self.team.device
        if self.spec.setup.settings.mixup:
            weights = torch.tensor(samples["weight"].tolist())
            observation = observation.mixed(self.task.observe(samples["partner"]), weights)
        return observation.to(device), self.task.targets(samples["view"]).to(device)

    def validate(self) -> Score:
        views, classifier = self.task.views("validation"), self.module.classifier
        return evaluate(
            self.task, views, lambda rows: classifier(self._represent(views[rows])), self.team
        )

    @torch.no_grad()
    def save(self, folder: Path) -> None:
        def represent(views: Views) -> Floats:
            return self._represent(views).cpu().numpy()

        for subset in cached_subsets(self.spec):
            blocks = self.team.map(represent, in_batches(self.task.views(subset)))
            if self.team.leads:
                write_array(folder / representations_file(subset), blocks)
            else:
                deque(blocks, maxlen=0)
        if self.team.leads:
            save_file(self.module.state_dict(), folder / WEIGHTS_FILE)
            save_file(self.module.classifier.state_dict(), folder / CLASSIFIER_FILE)

    def _represent(self, views: Views) -> torch.Tensor:
        return self.module.represent(self.task.observe(views).to(self.team.device))


def _pretrained(spec: RoundSpec, team: Team) -> Model:
    """The model after training on all the training data with the terms that need no label."""
    settings = spec.setup.settings
    epochs = settings.pretrain_epochs
    unlabelled = settings.updated({"epochs": epochs, "pretrain_epochs": 0, "data_share": 1})
    setup = replace(spec.setup, settings=unlabelled)
    lesson = BaseLesson(replace(spec, setup=setup, stop_epoch=epochs), team)
    lesson.module.terms = list(MODELS[settings.model].label_free_terms)
    fit(lesson, lambda epoch: True)
    return lesson.module
