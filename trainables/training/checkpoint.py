"""The state of an unfinished round, from which it goes on as if it had never stopped."""

import zlib
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from pathlib import Path
from typing import Literal, Self

import torch
from pydantic import BaseModel
from safetensors import SafetensorError, safe_open
from safetensors.torch import save
from torch import Tensor

from trainables.files import digest, replace_bytes
from trainables.rounds import RoundResult

Tensors = dict[str, Tensor]


class Position(BaseModel):
    """`result` has the finished epochs. The rest describes the epoch under way."""

    format: Literal[1] = 1
    result: RoundResult
    num_steps: int = 0
    seconds: float = 0
    loss_sums: dict[str, float] = {}


class Checkpoint:
    """One file, which a thread writes while training goes on. Without a path, nothing is kept."""

    def __init__(self, path: Path | None) -> None:
        self._path = path
        self._thread = ThreadPoolExecutor(1)
        self._writing: Future[None] | None = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        self._thread.shutdown()
        if self._writing:
            self._writing.result()

    def load(self) -> tuple[Position, Tensors] | None:
        """None if there is nothing, or nothing intact. The round then starts again."""
        if not self._path:
            return None
        try:
            with safe_open(self._path, "pt") as file:
                notes, names = file.metadata() or {}, file.keys()
                tensors = {name: file.get_tensor(name).clone() for name in names}
        except (FileNotFoundError, SafetensorError):
            return None
        if notes.get("checksum") != _checksum(notes.get("position", ""), tensors):
            return None
        return Position.model_validate_json(notes["position"]), tensors

    def save(self, position: Position, state: Callable[[], Tensors]) -> None:
        """Skipped while the last one is being written, so that a slow disk never stalls a GPU."""
        if not self._path or (self._writing and not self._writing.done()):
            return
        if self._writing:
            self._writing.result()
        layout = torch.contiguous_format
        copies = {name: t.detach().clone(memory_format=layout) for name, t in state().items()}
        self._writing = self._thread.submit(_write, self._path, position.model_dump_json(), copies)


def _write(path: Path, position: str, tensors: Tensors) -> None:
    tensors = {name: tensor.cpu() for name, tensor in tensors.items()}
    notes = {"position": position, "checksum": _checksum(position, tensors)}
    replace_bytes(path, save(tensors, notes))


def _checksum(position: str, tensors: Tensors) -> str:
    def of(tensor: Tensor) -> list[object]:
        content = tensor.reshape(-1).view(torch.uint8).numpy()
        return [str(tensor.dtype), tensor.shape, zlib.crc32(content.data)]

    return digest([position, {name: of(tensor) for name, tensor in tensors.items()}])
