"""The two kinds of loss term. Each gives [B] values, so that a batch can be split over workers.

They are computed in float32, also of the bfloat16 logits that autocast gives.
"""

from torch import Tensor
from torch.nn import functional

from trainables.tensors import NO_LABEL


def cross_entropy(
    logits: Tensor, labels: Tensor, smoothing: float = 0, weights: Tensor | float = 1
) -> Tensor:
    """[B, P, C] logits against [B, P] labels and weights. A missing label costs nothing."""
    losses = functional.cross_entropy(
        logits.flatten(0, 1).float(),
        labels.flatten(),
        ignore_index=NO_LABEL,
        reduction="none",
        label_smoothing=smoothing,
    )
    return (losses.view_as(labels) * weights).mean(dim=1)


def soft_cross_entropy(logits: Tensor, teacher_logits: Tensor) -> Tensor:
    """[B, P, C] logits against a teacher's distribution. No gradient reaches the teacher."""
    teacher = teacher_logits.detach().float().softmax(dim=-1)
    return -(teacher * logits.float().log_softmax(dim=-1)).sum(dim=-1).mean(dim=1)


def squared_error(generated: Tensor, true: Tensor, counted: Tensor) -> Tensor:
    """The mean squared error of [B, frames, d] features, over the [B, frames] that are counted."""
    errors = functional.mse_loss(generated, true, reduction="none").mean(dim=2)
    return (errors * counted).sum(dim=1) / counted.sum(dim=1).clamp(min=1)
