"""Replaying a chain of stored rounds, which is how a trial or a refit predicts."""

import hashlib
from collections.abc import Callable, Mapping, Sequence
from functools import cache
from pathlib import Path
from typing import Any

import torch
from safetensors.torch import load_file, save_file
from torch import Tensor
from torch.nn import functional

from trainables.errors import DivergedError
from trainables.models.base import Model
from trainables.models.cycle_head import CycleHead
from trainables.rounds import HEAD_FILE, Link
from trainables.settings import ACTION, NOTHING, Settings
from trainables.tasks.base import Task, Views
from trainables.training.networks import load_network, represent
from trainables.training.watchdog import pulse


class Heads:
    """Everything in a chain that follows its networks' representations."""

    def __init__(self, links: Sequence[Link], settings: Settings, device: torch.device) -> None:
        self._base, *later = links
        self._settings = settings
        self.classifier = load_file(self._base.folder / HEAD_FILE, str(device))
        self._heads = {
            link: CycleHead(load_file(link.folder / HEAD_FILE, str(device))) for link in later
        }

    @torch.no_grad()
    def logits(self, representation_by: Callable[[Link], Tensor]) -> dict[str, Tensor]:
        """Each module's latest [B, P, classes] logits. On a frozen trunk, one network is asked."""
        shared = representation_by(self._base)
        weight, bias = self.classifier["weight"], self.classifier["bias"]
        logits = {ACTION: functional.linear(shared, weight, bias)}
        for link, head in self._heads.items():
            seen = shared if self._settings.trunk == "frozen" else representation_by(link)
            logits[link.step.module] = head.logits(seen, self.hints(link.step.module, logits))
        return logits

    def hints(self, module: str, logits: Mapping[str, Tensor]) -> Tensor:
        """The action module reads the chosen annotations, and each annotation reads the action."""
        sources = self._settings.annotations if module == ACTION else (ACTION,)
        if NOTHING in sources:
            return torch.zeros_like(logits[ACTION][..., :1])
        return torch.cat([logits[source].softmax(dim=-1) for source in sources], dim=-1)


class Predictor:
    """Predicts from observations, through the base model and every cycle in `links`.

    Predictors that share a `memo` folder run each network once on each batch of views.
    """

    def __init__(
        self, links: Sequence[Link], task: Task[Any], device: torch.device, memo: Path
    ) -> None:
        self._task, self._device, self._memo = task, device, memo
        self._heads = Heads(links, task.settings, device)
        self._network: Callable[[Link], Model] = cache(
            lambda link: load_network(link, task).to(device).eval()
        )

    def predict(self, views: Views) -> Tensor:
        """The [B, P, C] action logits, on the CPU."""
        logits = self.logits(views)[ACTION].cpu()
        if not logits.isfinite().all():
            raise DivergedError("a prediction became NaN or infinite")
        return logits

    def logits(self, views: Views) -> dict[str, Tensor]:
        pulse()
        return self._heads.logits(lambda link: self._represent(link, views))

    def _represent(self, link: Link, views: Views) -> Tensor:
        path = self._memo / f"{link.digest}-{hashlib.sha256(views.tobytes()).hexdigest()}"
        if not path.exists():
            values = represent(self._network(link), self._task, views, self._device)
            save_file({"values": values}, path)
        return load_file(path, str(self._device))["values"]
