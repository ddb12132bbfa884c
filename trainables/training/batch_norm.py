"""Batch normalisation over the whole batch of a group, however its workers divide it."""

from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor, distributed, nn


def share_batch_norms(module: nn.Module) -> None:
    for parent in list(module.modules()):
        for name, own in list(parent.named_children()):
            if isinstance(own, nn.BatchNorm2d | nn.BatchNorm3d):
                shared = _Shared(own.num_features, own.eps, own.momentum, device=own.weight.device)
                shared.load_state_dict(own.state_dict())
                parent.add_module(name, shared)


class _Shared(nn.SyncBatchNorm):
    """torch's own, which refuses to train on CPUs, with the same arithmetic for them."""

    def forward(self, values: Tensor) -> Tensor:
        if values.is_cuda or not self.training:
            return super().forward(values)
        others = (0, *range(2, values.ndim))
        count = _summed(torch.tensor(values.numel() // self.num_features))
        mean = _summed(values.sum(others, keepdim=True)) / count
        centred = values - mean
        variance = _summed(centred.square().sum(others, keepdim=True)) / count
        self._remember(mean.detach(), variance.detach() * count / (count - 1))
        scale = self.weight.view_as(mean) * (variance + self.eps).rsqrt()
        return torch.addcmul(self.bias.view_as(mean), centred, scale)

    def _remember(self, mean: Tensor, variance: Tensor) -> None:
        for running, latest in ((self.running_mean, mean), (self.running_var, variance)):
            assert running is not None
            assert self.momentum
            running.lerp_(latest.flatten(), self.momentum)


class _Sum(torch.autograd.Function):
    """The sum over all workers. Its gradient is the sum of theirs."""

    @staticmethod
    def forward(context: Any, values: Tensor) -> Tensor:
        total = values.clone(memory_format=torch.contiguous_format)
        distributed.all_reduce(total)
        return total

    @staticmethod
    def backward(context: Any, *gradients: Tensor) -> Tensor:
        return _Sum.forward(context, *gradients)


_summed: Callable[[Tensor], Tensor] = _Sum.apply
