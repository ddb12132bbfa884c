"""RU-LSTM's LMDB feature stores: one float32 vector for each frame of each video."""

import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path

import lmdb
import numpy as np

from trainables.data import limits
from trainables.data.arrow import Floats
from trainables.errors import InputError

STORE_FILE = "data.mdb"

_BLOCK_FRAMES = 256
_LOOKUPS_PER_OPENING = 1024
# What pickle, numpy.save and torch.save write, which could pass for floats.
_SERIALISED = re.compile(rb"\x80[\x02-\x05].*\.\Z|\x93NUMPY|PK\x03\x04", re.DOTALL)


def egtea_store(split: int, modality: str) -> str:
    """The features of a network that was trained on this split's training list."""
    return f"TSN-C_3_egtea_action_CE_s{split}_{modality}_model_best_fcfull_hd"


def frame_key(video: str, frame: int) -> bytes:
    return f"{video}_frame_{frame:010d}.jpg".encode()


class FeatureStore:
    """LMDB maps its file, and every page that is looked at stays in the process's memory.

    So the store is closed and opened again after every few lookups.
    """

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self._opened, self._num_lookups = ExitStack(), 0

    def close(self) -> None:
        self._opened.close()

    def __contains__(self, key: bytes) -> bool:
        return self._next_cursor().set_key(key)

    def read(self, keys: Sequence[bytes]) -> Iterator[Floats]:
        """The vectors of keys that exist, in blocks."""
        size = self._vector_bytes(keys[0])
        for start in range(0, len(keys), _BLOCK_FRAMES):
            names = keys[start : start + _BLOCK_FRAMES]
            values = [self._value(key) for key in names]
            for key, value in zip(names, values, strict=True):
                if len(value) != size or size % 4 or not size:
                    raise _damaged(
                        self.folder,
                        f"{key.decode()} has {len(value)} bytes and {keys[0].decode()} has "
                        f"{size}, but all must be float32 vectors of one length",
                    )
            block = np.frombuffer(b"".join(values), np.float32).reshape(len(names), -1)
            if not (finite := np.isfinite(block).all(axis=1)).all():
                raise _damaged(self.folder, f"{names[int(finite.argmin())].decode()} is not finite")
            yield block

    def _vector_bytes(self, key: bytes) -> int:
        if _SERIALISED.match(value := self._value(key)):
            raise InputError(
                f"{self.folder / STORE_FILE} holds pickles or saved arrays, which are not opened. "
                "Store each vector's bare float32 bytes, as RU-LSTM does."
            )
        limits.FEATURES.check(self.folder / STORE_FILE, len(value) // 4)
        return len(value)

    def _value(self, key: bytes) -> bytes:
        return self._next_cursor().get(key, b"")

    def _next_cursor(self) -> "lmdb.Cursor[bytes]":
        if self._num_lookups % _LOOKUPS_PER_OPENING == 0:
            self.close()
            self._cursor = self._opened.enter_context(_cursor_in(self.folder))
        self._num_lookups += 1
        return self._cursor


@contextmanager
def open_store(folder: Path) -> Iterator[FeatureStore]:
    try:
        with closing(FeatureStore(folder)) as store:
            yield store
    except lmdb.Error as error:
        raise _damaged(folder, str(error).removeprefix(f"{folder}: ")) from None


@contextmanager
def _cursor_in(folder: Path) -> Iterator["lmdb.Cursor[bytes]"]:
    with lmdb.open(str(folder), readonly=True, lock=False) as environment:
        # Reading past the end of a half-downloaded store would kill the process (SIGBUS).
        needed = (environment.info()["last_pgno"] + 1) * environment.stat()["psize"]
        if (size := (folder / STORE_FILE).stat().st_size) < needed:
            raise _damaged(folder, f"it ends after {size:,} of {needed:,} bytes")
        with environment.begin() as transaction:
            yield transaction.cursor()


def read_frames(keys_by_store: Mapping[Path, Sequence[bytes]]) -> Iterator[Floats]:
    """The vectors of keys that exist, in blocks, one store after another."""
    lengths: dict[int, Path] = {}
    for folder, keys in keys_by_store.items():
        with open_store(folder) as store:
            for block in store.read(keys):
                lengths.setdefault(block.shape[1], folder)
                if len(lengths) > 1:
                    found = " and ".join(f"{size} in {path}" for size, path in lengths.items())
                    raise InputError(f"A frame's features number {found}. Use stores of one kind.")
                yield block


def _damaged(folder: Path, problem: str) -> InputError:
    return InputError(f"{folder / STORE_FILE} is damaged: {problem}. Download or extract it again.")
