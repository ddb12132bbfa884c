"""Arrow files that are written as a stream and read through a memory map.

All processes on a node that open one file share one copy of it, in the page cache.
"""

from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

Floats = NDArray[np.float32]
Integers = NDArray[np.int64]

_CHUNK_BYTES = 128 << 20


def write_table(path: Path, columns: Mapping[str, NDArray[Any]]) -> None:
    """Store arrays of equal length as one table."""
    batch = pa.record_batch({name: _to_arrow(values) for name, values in columns.items()})
    with pa.ipc.new_file(str(path), batch.schema) as writer:
        writer.write_batch(batch)


def read_table(path: Path) -> dict[str, NDArray[Any]]:
    batch = pa.ipc.open_file(pa.memory_map(str(path))).get_batch(0)
    return {name: _to_numpy(batch[name]) for name in batch.schema.names}


def write_array(path: Path, blocks: Iterable[Floats]) -> None:
    """Store one array that arrives in blocks of rows, and may be larger than memory."""
    batches = (pa.record_batch({"values": _to_arrow(chunk)}) for chunk in _chunks(blocks))
    batch = next(batches)
    with pa.ipc.new_file(str(path), batch.schema) as writer:
        writer.write_batch(batch)
        for batch in batches:
            writer.write_batch(batch)


class MappedArray:
    """The array that `write_array` stored. Index it with row numbers of any shape."""

    def __init__(self, path: Path) -> None:
        reader = pa.ipc.open_file(pa.memory_map(str(path)))
        self._chunks = [
            _to_numpy(reader.get_batch(index)["values"])
            for index in range(reader.num_record_batches)
        ]
        self._starts = np.cumsum([0, *map(len, self._chunks)])
        self.row_shape: tuple[int, ...] = self._chunks[0].shape[1:]

    def __len__(self) -> int:
        return int(self._starts[-1])

    def __getitem__(self, rows: Integers) -> Floats:
        if len(self._chunks) == 1:
            return self._chunks[0][rows]
        values = np.empty((*rows.shape, *self.row_shape), np.float32)
        chunk_of = np.searchsorted(self._starts, rows, side="right") - 1
        for chunk in np.unique(chunk_of):
            inside = chunk_of == chunk
            values[inside] = self._chunks[chunk][rows[inside] - self._starts[chunk]]
        return values


def _chunks(blocks: Iterable[Floats]) -> Iterator[Floats]:
    waiting, size = [], 0
    for block in blocks:
        waiting.append(block)
        size += block.nbytes
        if size >= _CHUNK_BYTES:
            yield np.concatenate(waiting)
            waiting, size = [], 0
    if waiting:
        yield np.concatenate(waiting)


def _to_arrow(values: NDArray[Any]) -> pa.Array:
    if values.ndim == 1:
        return pa.array(values)
    return pa.FixedShapeTensorArray.from_numpy_ndarray(np.ascontiguousarray(values))


def _to_numpy(column: pa.Array) -> NDArray[Any]:
    if isinstance(column, pa.FixedShapeTensorArray):
        return np.asarray(column.to_numpy_ndarray())
    return np.asarray(column.to_numpy(zero_copy_only=False))
