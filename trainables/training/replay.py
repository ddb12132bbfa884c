"""Running a step as a CUDA graph, as in "Whole-network capture" in torch's CUDA semantics."""

import warnings
from collections.abc import Callable, Iterator
from copy import deepcopy
from functools import cache
from typing import Any

import torch
from torch import Tensor

WARM_UP_STEPS = 3

Batch = tuple[Any, ...]


class Replay:
    """Stands in for `step`, and has the same effects. Its result lasts until the next call.

    The first calls run `step` itself, which lets the optimiser make its state. Later ones repeat
    its kernels without Python, so only the values in the batch's tensors may differ between calls.
    """

    def __init__(self, step: Callable[[Batch], Tensor], device: torch.device) -> None:
        self._step, self._device = step, device
        self._num_calls = 0

    def __call__(self, batch: Batch) -> Tensor:
        self._num_calls += 1
        if self._num_calls <= WARM_UP_STEPS:
            return self._warm_up(batch)
        if self._num_calls == WARM_UP_STEPS + 1:
            self._capture(batch)
        for place, values in zip(_tensors(self._batch), _tensors(batch), strict=True):
            place.copy_(values)
        self._graph.replay()
        return self._result

    def _warm_up(self, batch: Batch) -> Tensor:
        backend, side = torch.get_device_module(self._device), _side_stream(self._device)
        side.wait_stream(backend.current_stream())
        with backend.stream(side), warnings.catch_warnings():
            warnings.filterwarnings("ignore", "This instance was constructed with capturable=True")
            result = self._step(batch)
        backend.current_stream().wait_stream(side)
        return result

    def _capture(self, batch: Batch) -> None:
        """This runs no kernel. Meanwhile another thread may be copying a checkpoint to the host."""
        self._batch, self._graph = deepcopy(batch), torch.cuda.CUDAGraph()
        side = _side_stream(self._device)
        with torch.cuda.graph(self._graph, stream=side, capture_error_mode="thread_local"):
            self._result = self._step(self._batch)


@cache
def _side_stream(device: torch.device) -> Any:
    """One for all rounds, as cuBLAS keeps a workspace for every stream that it has seen."""
    return torch.get_device_module(device).Stream()


def _tensors(value: object) -> Iterator[Tensor]:
    if isinstance(value, Tensor):
        yield value
    elif isinstance(value, tuple):
        for part in value:
            yield from _tensors(part)
