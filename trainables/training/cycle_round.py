"""A round of a cycle: train one module on what it sees and on the other modules' hints."""

from dataclasses import dataclass
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
import torch
from safetensors.torch import load_file, save_file
from torch import Tensor

from trainables.data.arrow import Floats, Integers, MappedArray, write_array
from trainables.models.cycle_head import CycleHead
from trainables.rounds import HEAD_FILE, Link, RoundSpec, Score
from trainables.settings import ACTION
from trainables.tasks.base import Subset, Views, in_batches
from trainables.tensors import sent
from trainables.training.evaluation import evaluate, hits
from trainables.training.lesson import Lesson
from trainables.training.networks import cached_subsets, representations_file
from trainables.training.predictor import Heads
from trainables.training.schedule import Schedule
from trainables.training.team import Team
from trainables.training.watchdog import pulse


@dataclass(frozen=True)
class _Inputs:
    representations: MappedArray  # [n, P, H], the base model's
    hints: MappedArray  # [n, P, hints]
    labels: Integers  # [n, P], in the module's classes
    weights: Floats  # [n, P]


class CycleLesson(Lesson):
    """On a frozen trunk, the module is a head alone.

    Its samples are row numbers in the task's fixed views, for which representations are cached.
    """

    def __init__(self, spec: RoundSpec, team: Team) -> None:
        super().__init__(spec, team)
        settings = spec.setup.settings
        self._name = spec.step.module
        self._earlier = Heads(spec.earlier, settings, team.device)
        self._inputs = {subset: self._read(subset) for subset in cached_subsets(spec)}
        self.schedule = Schedule.of_cycle(settings)
        self.warm_start = not settings.force_cycles and (
            self._name == ACTION or spec.step.cycle > 1
        )
        own = [link for link in spec.earlier if link.step.module == self._name]
        self.predecessor = (own or spec.earlier[:1])[-1]
        self.module = self.head = self._starting_head().to(team.device)

    def draw(self, rng: np.random.Generator) -> Views:
        return np.arange(len(self._inputs["train"].labels))

    def batch(self, samples: Views) -> tuple[Any, ...]:
        representations = self._tensor(self._inputs["train"].representations[samples])
        return representations, *self.hints_and_targets(samples)

    def hints_and_targets(self, rows: Integers) -> tuple[Any, ...]:
        inputs = self._inputs["train"]
        arrays: list[Any] = [inputs.hints, inputs.labels, inputs.weights]
        return *(
            self._tensor(array[rows]) for array in arrays
        ), self.spec.setup.settings.label_smoothing

    def represent_validation(self, rows: Integers) -> Tensor:
        return self._tensor(self._inputs["validation"].representations[rows])

    def validate(self) -> Score:
        inputs = self._inputs["validation"]

        def logits_of(rows: Integers) -> Tensor:
            hints = self._tensor(inputs.hints[rows])
            return self.head.logits(self.represent_validation(rows), hints)

        if self._name == ACTION:
            views = self.task.views("validation")
            return evaluate(self.task, views, logits_of, self.team, on_device=self.levers.tallies)
        batches = in_batches(np.arange(len(inputs.labels)))
        found = self.team.map(lambda rows: hits(logits_of(rows), inputs.labels[rows]), batches)
        accuracy = np.concatenate(list(found))
        return Score(
            value=accuracy.mean(),
            metrics={"accuracy": accuracy.mean()},
            contributions=accuracy.tolist(),
        )

    def save(self, folder: Path) -> None:
        if self.team.leads:
            save_file(self.head.state_dict(), folder / HEAD_FILE)

    def _read(self, subset: Subset) -> _Inputs:
        actions, accuracy = self.task.labels(self.task.views(subset)), []

        @cache
        def stored(link: Link) -> MappedArray:
            return MappedArray(link.folder / representations_file(subset))

        def hints_of(rows: Integers) -> Floats:
            logits = self._earlier.logits(lambda link: self._tensor(stored(link)[rows]))
            pulse()
            accuracy.append(hits(logits[ACTION], actions[rows]))
            return self._earlier.hints(self._name, logits).cpu().numpy()

        with TemporaryDirectory() as scratch:  # The memory map outlives the file's name.
            path = Path(scratch, "hints.arrow")
            write_array(path, map(hints_of, in_batches(np.arange(len(actions)))))
            hints = MappedArray(path)
        self.diagnostics[f"hint_accuracy/{subset}"] = float(np.concatenate(accuracy).mean())
        labels = actions if self._name == ACTION else self.spec.setup.groups(self._name)[actions]
        weights = self.task.class_weights[actions]
        return _Inputs(stored(self.spec.earlier[0]), hints, labels, weights)

    def _starting_head(self) -> CycleHead:
        """The module's weights of the last cycle; in the first, the base classifier or zeros."""
        dropout = self.spec.setup.settings.cycle_dropout
        if self.predecessor.step.cycle:
            return CycleHead(load_file(self.predecessor.folder / HEAD_FILE), dropout)
        weight, bias = self._earlier.classifier["weight"], self._earlier.classifier["bias"]
        if self._name != ACTION:
            size = len(self.task.data.description.annotations[self._name].names)
            weight, bias = torch.zeros(size, weight.shape[1]), torch.zeros(size)
        return CycleHead.extending(weight, bias, self._inputs["train"].hints.row_shape[-1], dropout)

    def _tensor(self, array: Integers | Floats) -> Tensor:
        return sent(torch.from_numpy(array), self.team.device)
