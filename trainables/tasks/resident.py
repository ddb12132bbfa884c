"""Features that stay on a device for as long as the process lives."""

import math
from functools import cache
from pathlib import Path

import numpy as np
import torch
from torch import Tensor

from trainables.data.arrow import Integers, MappedArray
from trainables.tensors import sent

FREE_SHARE = 0.5  # Of a GPU's memory, which is left for the models of all workers that share it.
ROWS_PER_COPY = 8192


class Resident:
    """A copy of a `MappedArray`, which is indexed in the same way."""

    def __init__(self, array: MappedArray, device: torch.device) -> None:
        self._values = torch.empty(len(array), *array.row_shape, device=device)
        for start in range(0, len(array), ROWS_PER_COPY):
            end = min(start + ROWS_PER_COPY, len(array))
            self._values[start:end] = torch.from_numpy(array[np.arange(start, end)])

    def __getitem__(self, rows: Integers) -> Tensor:
        # On a GPU, a row past the end would spoil the process, and row -1 would pass unnoticed.
        if rows.size and not 0 <= rows.min() <= rows.max() < len(self._values):
            raise IndexError(f"rows {rows.min()} to {rows.max()} of {len(self._values)}")
        return self._values[sent(torch.from_numpy(rows), self._values.device)]


@cache
def resident(path: Path, device: torch.device) -> Resident | None:
    """None if there is no room. A prepared file's path names its contents, so none goes stale."""
    array = MappedArray(path)
    if device.type == "cuda":
        free, total = torch.cuda.mem_get_info(device)
        size = len(array) * math.prod(array.row_shape) * torch.float32.itemsize
        if free - size < FREE_SHARE * total:
            return None
    return Resident(array, device)
