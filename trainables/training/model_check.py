"""Trying a user's model on a few samples, so that a mistake is named before any trial starts."""

import torch
from safetensors.torch import save
from torch import Tensor, nn

from trainables.errors import InputError
from trainables.models.base import Model, build_model
from trainables.rounds import Setup
from trainables.tasks import open_task

NUM_SAMPLES = 3


def check_model(setup: Setup) -> None:
    kind = setup.settings.model_source
    assert setup.code
    assert isinstance(kind, type)
    task = open_task(setup)
    views = task.views("train")[:NUM_SAMPLES]
    observation, targets = task.observe(views), task.targets(views)
    subject = f"{setup.code.place_of(kind.__name__)}: {kind.__name__}"
    if not issubclass(kind, Model):
        raise InputError(f"{subject} must be a subclass of trainables.models.base.Model.")
    try:
        with setup.code.blamed():
            model = build_model(task.shape, setup.settings)
            model.start(lambda: observation)
            losses = model.train()(observation, targets)
            with torch.no_grad():
                representation = model.eval().represent(observation)
            classifier = model.classifier
    except (TypeError, AttributeError, RuntimeError) as error:  # As when a method is missing.
        raise InputError(f"{subject} does not work as a model: {error}") from None
    wanted = (*task.labels(views).shape, task.num_classes)
    if fault := (
        _fault_of_losses(losses, len(views))
        or _fault_of_prediction(representation, classifier, wanted)
        or _fault_of_weights(model, losses["total"])
    ):
        raise InputError(subject + fault)


def _fault_of_losses(losses: object, num_samples: int) -> str | None:
    if not isinstance(losses, dict) or "total" not in losses:
        return '.forward must return a dict of loss terms, with the one to minimise as "total".'
    for name, term in losses.items():
        if _shape(term) != [num_samples]:
            return (
                f".forward gives {name!r} as {_shape(term)} for {num_samples} samples. "
                f"Give one value for each sample: [{num_samples}]."
            )
        if not term.isfinite().all():
            return f".forward gives {name!r} as NaN or infinity, before any training."
    return None


def _fault_of_prediction(given: object, classifier: object, wanted: tuple[int, ...]) -> str | None:
    *batch, num_classes = wanted
    if not isinstance(classifier, nn.Linear) or classifier.bias is None:
        return ".classifier must be an nn.Linear with a bias."
    if classifier.out_features != num_classes:
        return f".classifier has {classifier.out_features} outputs. Give it shape.num_classes."
    if _shape(given) != [*batch, classifier.in_features]:
        return (
            f".represent gives {_shape(given)}. Give {[*batch, classifier.in_features]}: samples, "
            "labels to predict for each, and the classifier's inputs."
        )
    return None


def _fault_of_weights(model: Model, total: Tensor) -> str | None:
    try:
        total.sum().backward()
        save({name: tensor.contiguous() for name, tensor in model.state_dict().items()})
    except RuntimeError as error:
        return f" cannot be trained and saved: {' '.join(str(error).split())}"
    if model.classifier.weight.grad is None:
        return '.classifier plays no part in the loss "total", so it would never learn.'
    return None


def _shape(value: object) -> list[int] | str:
    return list(value.shape) if isinstance(value, Tensor) else f"a {type(value).__name__}"
