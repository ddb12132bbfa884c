"""Batch normalisation over the whole batch of a group, however its workers divide it."""

from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor, distributed, nn
from torch.nn import functional


def share_batch_norms(module: nn.Module, device: torch.device) -> None:
    if device.type == "cuda":
        nn.SyncBatchNorm.convert_sync_batchnorm(module)
        return
    for parent in list(module.modules()):
        for name, own in list(parent.named_children()):
            if not isinstance(own, nn.BatchNorm1d | nn.BatchNorm2d | nn.BatchNorm3d):
                continue
            if own.affine and own.track_running_stats and own.momentum:
                shared = _SharedOnCpus(own.num_features, own.eps, own.momentum)
                shared.load_state_dict(own.state_dict())
                parent.add_module(name, shared)


class _SharedOnCpus(nn.BatchNorm2d):
    """As torch's SyncBatchNorm, which refuses CPUs. It takes any number of dimensions."""

    def forward(self, values: Tensor) -> Tensor:
        running = self.running_mean, self.running_var
        if not self.training:
            return functional.batch_norm(values, *running, self.weight, self.bias, eps=self.eps)
        others = (0, *range(2, values.ndim))
        count = _summed(torch.tensor(values.numel() // self.num_features))
        mean = _summed(values.sum(others, keepdim=True)) / count
        centred = values - mean
        variance = _summed(centred.square().sum(others, keepdim=True)) / count
        for kept, latest in zip(running, (mean, variance * count / (count - 1)), strict=True):
            assert kept is not None
            assert self.momentum
            kept.lerp_(latest.detach().flatten(), self.momentum)
        scale = self.weight.view_as(mean) * (variance + self.eps).rsqrt()
        return torch.addcmul(self.bias.view_as(mean), centred, scale)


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
