"""Replaying a chain of stored rounds, which is how a trial or a refit predicts."""

from collections.abc import Mapping, Sequence
from typing import Any

import torch
from safetensors.torch import load_file
from torch import Tensor
from torch.nn import functional

from trainables.errors import DivergedError
from trainables.models.base import build_model
from trainables.models.cycle_head import CycleHead
from trainables.rounds import WEIGHTS_FILE, Link
from trainables.settings import ACTION, Settings
from trainables.tasks.base import Task, Views
from trainables.training.base_round import CLASSIFIER_FILE


class Heads:
    """Everything in a chain that follows the base model's representation."""

    def __init__(self, links: Sequence[Link], settings: Settings, device: torch.device) -> None:
        base, *later = links
        self._settings = settings
        self.classifier = load_file(base.folder / CLASSIFIER_FILE, str(device))
        self._heads = [
            (link.step.module, CycleHead(load_file(link.folder / WEIGHTS_FILE, str(device))))
            for link in later
        ]

    @torch.no_grad()
    def logits(self, representation: Tensor) -> dict[str, Tensor]:
        """Each module's latest [B, P, classes] logits."""
        weight, bias = self.classifier["weight"], self.classifier["bias"]
        logits = {ACTION: functional.linear(representation, weight, bias)}
        for module, head in self._heads:
            logits[module] = head.logits(representation, self.hints(module, logits))
        return logits

    def hints(self, module: str, logits: Mapping[str, Tensor]) -> Tensor:
        """The action module reads the chosen annotations, and each annotation reads the action."""
        sources = self._settings.annotations if module == ACTION else (ACTION,)
        return torch.cat([logits[source].softmax(dim=-1) for source in sources], dim=-1)


class Predictor:
    """Predicts from features, through the base model and every cycle in `links`."""

    def __init__(self, links: Sequence[Link], task: Task[Any], device: torch.device) -> None:
        self._task, self._device = task, device
        self._model = build_model(task.shape, task.settings).to(device).eval()
        self._model.load_state_dict(load_file(links[0].folder / WEIGHTS_FILE))
        self._heads = Heads(links, task.settings, device)

    @torch.no_grad()
    def predict(self, views: Views) -> Tensor:
        """The [B, P, C] action logits, on the CPU."""
        representation = self._model.represent(self._task.observe(views).to(self._device))
        logits = self._heads.logits(representation)[ACTION].cpu()
        if not logits.isfinite().all():
            raise DivergedError("a prediction became NaN or infinite")
        return logits
