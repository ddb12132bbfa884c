"""The base round: train the whole model, and cache its representations for the cycles."""

from collections import deque
from pathlib import Path
from typing import Any

import numpy as np
import torch
from safetensors.torch import save_file

from trainables.data.arrow import Floats, write_array
from trainables.models.base import Model, build_model
from trainables.rounds import WEIGHTS_FILE, RoundSpec, Score
from trainables.tasks.base import EVALUATION_BATCH_SIZE, Subset, Views, in_batches
from trainables.training.evaluation import evaluate
from trainables.training.loop import Lesson, Schedule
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
        self.module.standardise.fit(self.task.observe(sample[: 4 * EVALUATION_BATCH_SIZE]).frames)
        self.module.to(team.device)

    def draw(self, rng: np.random.Generator) -> Views:
        return self.task.epoch_views(rng)

    def batch(self, views: Views) -> tuple[Any, ...]:
        device = self.team.device
        return self.task.observe(views).to(device), self.task.targets(views).to(device)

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
