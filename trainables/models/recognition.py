"""The three one-network models of the Cycle-Reasoning paper (its Figures 5-7), on any trunk."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from pkgutil import resolve_name

import torch
from safetensors.torch import load_file
from torch import Tensor, nn

from trainables.data.clips import CHECKPOINT_FILE
from trainables.models.base import Losses, Model
from trainables.models.layers import SharedDropout
from trainables.models.losses import cross_entropy
from trainables.settings import RecognitionSettings
from trainables.tensors import Labels, Observation, RecognitionShape

AUXILIARY_WEIGHT = 0.5


class Trunk(nn.Module, ABC):
    """From the frames of a view to `width` visual features."""

    width: int

    def start(self, sample: Callable[[], Observation]) -> None:
        """As `Model.start`."""

    @abstractmethod
    def forward(self, frames: Tensor, *, auxiliary: bool) -> tuple[Tensor, Tensor | None]:
        """[n, T, ...] to [n, width], and to the [n, C] logits of any auxiliary head if asked."""


def new_classifier(num_inputs: int, num_classes: int) -> nn.Linear:
    layer = nn.Linear(num_inputs, num_classes)
    nn.init.normal_(layer.weight, std=0.01)
    nn.init.zeros_(layer.bias)
    return layer


class _Recogniser(Model):
    effect_of_action: Tensor

    def __init__(self, shape: RecognitionShape, settings: RecognitionSettings) -> None:
        super().__init__()
        self.shape, self.settings = shape, settings
        self.trunk: Trunk = resolve_name(shape.trunk)(shape, settings)
        self.dropout = SharedDropout(settings.dropout)
        self.num_effects = len(set(shape.effect_of_action))
        effects = torch.tensor(shape.effect_of_action)
        self.register_buffer("effect_of_action", effects, persistent=False)

    def start(self, sample: Callable[[], Observation]) -> None:
        if self.settings.starts_trained:  # Preparation checked that it holds a whole ActionOnly.
            self.load_state_dict(load_file(self.shape.data_folder / CHECKPOINT_FILE), strict=False)
        else:
            self.trunk.start(sample)

    def represent(self, observation: Observation) -> Tensor:
        return self._look(observation, auxiliary=False)[0]

    def forward(self, observation: Observation, targets: Labels) -> Losses:
        features, auxiliary_logits = self._look(observation, auxiliary=True)
        terms = self.own_terms(features, targets)
        total = torch.stack(list(terms.values())).sum(dim=0)
        if auxiliary_logits is not None:
            terms["auxiliary"] = self.action_loss(auxiliary_logits, targets)
            total = total + AUXILIARY_WEIGHT * terms["auxiliary"]
        return {**terms, "total": total}

    @abstractmethod
    def own_terms(self, features: Tensor, targets: Labels) -> Losses:
        """The loss terms on the trunk's [B, P, width] features. Each has the weight 1."""

    def action_loss(self, logits: Tensor, targets: Labels) -> Tensor:
        smoothing = self.settings.label_smoothing
        return cross_entropy(logits, targets.actions, smoothing, targets.weights)

    def effect_loss(self, logits: Tensor, targets: Labels) -> Tensor:
        effects = self.effect_of_action[targets.actions]
        return cross_entropy(logits, effects, self.settings.label_smoothing, targets.weights)

    def _look(self, observation: Observation, *, auxiliary: bool) -> tuple[Tensor, Tensor | None]:
        views = observation.frames.shape[:2]
        features, logits = self.trunk(observation.frames.flatten(0, 1), auxiliary=auxiliary)
        features = self.dropout(features.unflatten(0, views))
        return features, None if logits is None else logits.unflatten(0, views)


class ActionOnly(_Recogniser):
    """Figure 5. On video it is TPN."""

    allows = ("bfloat16",)

    def __init__(self, shape: RecognitionShape, settings: RecognitionSettings) -> None:
        super().__init__(shape, settings)
        self.actions = new_classifier(self.trunk.width, shape.num_classes)

    @property
    def classifier(self) -> nn.Linear:
        return self.actions

    def own_terms(self, features: Tensor, targets: Labels) -> Losses:
        return {"action": self.action_loss(self.actions(features), targets)}


class ActionEffectJoint(ActionOnly):
    """Figure 6: a second classifier, for the effect, on the same features."""

    allows = ("bfloat16",)

    def __init__(self, shape: RecognitionShape, settings: RecognitionSettings) -> None:
        super().__init__(shape, settings)
        self.effects = new_classifier(self.trunk.width, self.num_effects)

    def own_terms(self, features: Tensor, targets: Labels) -> Losses:
        effect = self.effect_loss(self.effects(features), targets)
        return {**super().own_terms(features, targets), "effect": effect}


class EffectToAction(_Recogniser):
    """Figure 7: the action is read from the rectified logits of the effect, and nothing else."""

    allows = ("bfloat16",)

    def __init__(self, shape: RecognitionShape, settings: RecognitionSettings) -> None:
        super().__init__(shape, settings)
        self.effects = new_classifier(self.trunk.width, self.num_effects)
        self.actions_of_effects = nn.Linear(self.num_effects, shape.num_classes)

    @property
    def classifier(self) -> nn.Linear:
        return self.actions_of_effects

    def represent(self, observation: Observation) -> Tensor:
        return torch.relu(self.effects(super().represent(observation)))

    def own_terms(self, features: Tensor, targets: Labels) -> Losses:
        effect_logits = self.effects(features)
        return {
            "action": self.action_loss(self.actions_of_effects(effect_logits.relu()), targets),
            "effect": self.effect_loss(effect_logits, targets),
        }
