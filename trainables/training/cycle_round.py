"""A round of a cycle: train one head on cached representations and on other modules' hints."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
import torch
from safetensors.torch import load_file, save_file
from torch import Tensor

from trainables.data.arrow import Floats, Integers, MappedArray, write_array
from trainables.models.cycle_head import CycleHead
from trainables.rounds import WEIGHTS_FILE, RoundSpec, Score
from trainables.settings import ACTION
from trainables.tasks.base import Subset, Views, in_batches
from trainables.training.base_round import cached_subsets, representations_file
from trainables.training.evaluation import evaluate
from trainables.training.loop import Lesson, Schedule
from trainables.training.predictor import Heads
from trainables.training.team import Team


@dataclass(frozen=True)
class _Inputs:
    representations: MappedArray  # [n, P, H]
    hints: MappedArray  # [n, P, hints]
    labels: Integers  # [n, P], in the module's classes
    weights: Floats  # [n, P]


class CycleLesson(Lesson):
    """Its samples are row numbers in the task's fixed views, for which the cache was made."""

    module: CycleHead

    def __init__(self, spec: RoundSpec, team: Team) -> None:
        super().__init__(spec, team)
        settings = spec.setup.settings
        self._name = spec.step.module
        self._earlier = Heads(spec.earlier, settings, team.device)
        self._inputs = {subset: self._read(subset) for subset in cached_subsets(spec)}
        self.schedule = Schedule(settings.cycle_epochs, settings.cycle_learning_rate)
        self.warm_start = self._name == ACTION or spec.step.cycle > 1
        self.module = self._starting_head().to(team.device)

    def draw(self, rng: np.random.Generator) -> Views:
        return np.arange(len(self._inputs["train"].labels))

    def batch(self, samples: Views) -> tuple[Any, ...]:
        inputs = self._inputs["train"]
        arrays = inputs.representations, inputs.hints, inputs.labels, inputs.weights
        return *self._tensors(samples, *arrays), self.spec.setup.settings.label_smoothing

    def validate(self) -> Score:
        inputs = self._inputs["validation"]

        def logits_of(rows: Integers) -> Tensor:
            return self.module.logits(*self._tensors(rows, inputs.representations, inputs.hints))

        if self._name == ACTION:
            return evaluate(self.task, self.task.views("validation"), logits_of, self.team)
        batches = in_batches(np.arange(len(inputs.labels)))
        hits = self.team.map(lambda rows: _hits(logits_of(rows), inputs.labels[rows]), batches)
        accuracy = np.concatenate(list(hits))
        return Score(
            value=accuracy.mean(),
            metrics={"accuracy": accuracy.mean()},
            contributions=accuracy.tolist(),
        )

    def save(self, folder: Path) -> None:
        if self.team.leads:
            save_file(self.module.state_dict(), folder / WEIGHTS_FILE)

    def _read(self, subset: Subset) -> _Inputs:
        representations = MappedArray(self.spec.earlier[0].folder / representations_file(subset))
        actions = self.task.labels(self.task.views(subset))
        accuracy = []

        def hints() -> Iterator[Floats]:
            for rows in in_batches(np.arange(len(actions))):
                logits = self._earlier.logits(*self._tensors(rows, representations))
                accuracy.append(_hits(logits[ACTION], actions[rows]))
                yield self._earlier.hints(self._name, logits).cpu().numpy()

        with TemporaryDirectory() as scratch:  # The memory map outlives the file's name.
            write_array(Path(scratch, "hints.arrow"), hints())
            mapped_hints = MappedArray(Path(scratch, "hints.arrow"))
        self.diagnostics[f"hint_accuracy/{subset}"] = float(np.concatenate(accuracy).mean())
        labels = actions
        if self._name != ACTION:
            labels = np.array(self.task.data.description.annotations[self._name].of_action)[actions]
        return _Inputs(representations, mapped_hints, labels, self.task.class_weights[actions])

    def _starting_head(self) -> CycleHead:
        """The module's weights of the last cycle; in the first, the base classifier or zeros."""
        dropout = self.spec.setup.settings.cycle_dropout
        for link in reversed(self.spec.earlier[1:]):
            if link.step.module == self._name:
                return CycleHead(load_file(link.folder / WEIGHTS_FILE), dropout)
        weight, bias = self._earlier.classifier["weight"], self._earlier.classifier["bias"]
        if self._name != ACTION:
            size = len(self.task.data.description.annotations[self._name].names)
            weight, bias = torch.zeros(size, weight.shape[1]), torch.zeros(size)
        return CycleHead.extending(weight, bias, self._inputs["train"].hints.row_shape[-1], dropout)

    def _tensors(
        self, rows: Integers, *arrays: MappedArray | Integers | Floats
    ) -> tuple[Tensor, ...]:
        return tuple(torch.from_numpy(array[rows]).to(self.team.device) for array in arrays)


def _hits(logits: Tensor, labels: Integers) -> np.ndarray:
    """For each sample, the percentage of its labels that have the highest logit."""
    return np.asarray(100 * (logits.argmax(dim=-1).cpu().numpy() == labels).mean(axis=1))
