"""Tables of features as `.npy` files, written and copied without holding one in memory."""

import shutil
from collections.abc import Iterable
from pathlib import Path
from typing import BinaryIO

import numpy as np

from trainables.data.arrow import Floats


def write_rows(path: Path, blocks: Iterable[Floats]) -> None:
    """NumPy pads a header so that it can be written again as the number of rows grows."""
    with path.open("wb") as file:
        count = 0
        for block in blocks:
            if not count:
                _write_header(file, block.shape)
            file.write(block.tobytes())
            count += len(block)
        file.seek(0)
        _write_header(file, (count, *block.shape[1:]))


def copy_rows(source: Path, path: Path, *, transposed: bool) -> None:
    """Copy what `write_rows` wrote. Its bytes, read in Fortran's order, are its transpose."""
    with source.open("rb") as rows, path.open("wb") as file:
        np.lib.format.read_magic(rows)
        shape, *_ = np.lib.format.read_array_header_1_0(rows)
        _write_header(file, shape[::-1] if transposed else shape, fortran_order=transposed)
        shutil.copyfileobj(rows, file)


def _write_header(file: BinaryIO, shape: tuple[int, ...], *, fortran_order: bool = False) -> None:
    header = {"descr": np.dtype(np.float32).str, "fortran_order": fortran_order, "shape": shape}
    np.lib.format.write_array_header_1_0(file, header)
