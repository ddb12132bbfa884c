"""Arrow files that are written as a stream and read through a memory map.

All processes on a node that open one file share one copy of it, in the page cache.
"""

from collections.abc import Iterable, Iterator, Mapping
from itertools import chain
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from trainables.data.formats import Versioned
from trainables.errors import InputError

Floats = NDArray[np.float32]
Integers = NDArray[np.int64]

_CHUNK_BYTES = 4 << 20
_METADATA_KEY = b"cyclesweep"


def write_table(path: Path, columns: Mapping[str, NDArray[Any]]) -> None:
    """Store arrays of equal length as one table."""
    _write(path, iter([columns]))


def read_table(path: Path) -> dict[str, NDArray[Any]]:
    _, reader = _open(path)
    batch = reader.get_batch(0)
    return {name: _to_numpy(batch[name]) for name in batch.schema.names}


def write_array(path: Path, blocks: Iterable[Floats]) -> None:
    """Store one array that arrives in blocks of rows, and may be larger than memory."""
    _write(path, ({"values": chunk} for chunk in _chunks(blocks)))


class MappedArray:
    """The array that `write_array` stored. Index it with row numbers of any shape.

    Its chunks are evenly spaced in the file. So opening reads three of their headers, and any rows
    are fetched in one step, however many chunks there are.
    """

    def __init__(self, path: Path) -> None:
        file, reader = _open(path)
        count = reader.num_record_batches
        first, second, last = (
            _to_numpy(reader.get_batch(index)["values"])
            for index in (0, min(1, count - 1), count - 1)
        )
        self.row_shape: tuple[int, ...] = first.shape[1:]
        self._chunk_rows = len(first)
        self._length: int = len(first) * (count - 1) + len(last)
        start, spacing = first.ctypes.data - file.address, second.ctypes.data - first.ctypes.data
        if last.ctypes.data != first.ctypes.data + spacing * (count - 1):
            raise _damaged(path)
        self._spacing = spacing // first.itemsize
        numbers = np.frombuffer(file, np.float32, (file.size - start) // first.itemsize, start)
        self._row_from = sliding_window_view(numbers, first[0].size)

    def __len__(self) -> int:
        return self._length

    def __getitem__(self, rows: Integers) -> Floats:
        if rows.size and not 0 <= rows.min() <= rows.max() < len(self):
            raise IndexError(f"rows {rows.min()} to {rows.max()} of {len(self)}")
        chunks, within = np.divmod(rows.ravel().astype(np.int64), self._chunk_rows)
        values: Floats = self._row_from[chunks * self._spacing + within * self._row_from.shape[1]]
        return values.reshape(rows.shape + self.row_shape)


def _write(path: Path, tables: Iterator[Mapping[str, NDArray[Any]]]) -> None:
    metadata = {_METADATA_KEY: Versioned().model_dump_json()}
    batches = (
        pa.record_batch({name: _to_arrow(x) for name, x in table.items()}, metadata=metadata)
        for table in tables
    )
    first = next(batches)
    with pa.OSFile(str(path), "wb") as file, pa.ipc.new_file(file, first.schema) as writer:
        for batch in chain([first], batches):
            writer.write_batch(batch)


def _open(path: Path) -> tuple[pa.Buffer, pa.ipc.RecordBatchFileReader]:
    file = pa.memory_map(str(path)).read_buffer()
    try:
        reader = pa.ipc.open_file(file)
    except (pa.ArrowException, OSError):
        raise _damaged(path) from None
    if not Versioned.parse((reader.schema.metadata or {}).get(_METADATA_KEY, b""), path):
        raise _damaged(path)
    return file, reader


def _damaged(path: Path) -> InputError:
    return InputError(f"{path} is damaged. Run the command again, and it is made again.")


def _chunks(blocks: Iterable[Floats]) -> Iterator[Floats]:
    """All but the last are equally long. Each is valid until the next is asked for."""
    chunk, filled = np.empty(0, np.float32), 0
    for block in filter(len, blocks):
        if not chunk.size:
            num_rows = max(1, _CHUNK_BYTES // (block[0].size * chunk.itemsize))
            chunk = np.empty((num_rows, *block.shape[1:]), np.float32)
        if block.shape[1:] != chunk.shape[1:]:
            raise ValueError(f"rows of {block.shape[1:]} follow rows of {chunk.shape[1:]}")
        for piece in np.split(block, range(len(chunk) - filled, len(block), len(chunk))):
            chunk[filled : filled + len(piece)] = piece
            if not (filled := (filled + len(piece)) % len(chunk)):
                yield chunk
    if filled:
        yield chunk[:filled]


def _to_arrow(values: NDArray[Any]) -> pa.Array:
    if values.ndim == 1:
        return pa.array(values)
    return pa.FixedShapeTensorArray.from_numpy_ndarray(np.ascontiguousarray(values))


def _to_numpy(column: pa.Array) -> NDArray[Any]:
    if isinstance(column, pa.FixedShapeTensorArray):
        return np.asarray(column.to_numpy_ndarray())
    return np.asarray(column.to_numpy(zero_copy_only=False))
