"""Finding out, before any work is done there, whether a node sees the driver's folders."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryFile

from trainables.data.originals import differing_video
from trainables.data.prepared import PreparedData
from trainables.errors import InputError
from trainables.files import stamps


@dataclass(frozen=True)
class Probe:
    """`folder` is one with a new, random name, which the driver has just made in the home."""

    folder: Path

    def check(self, node: str) -> None:
        try:
            TemporaryFile(dir=self.folder).close()
        except (FileNotFoundError, NotADirectoryError):
            raise InputError(
                f"The node {node} does not see the driver's files in {self.folder.parent}. On "
                "several nodes, --home must be a filesystem that all share, at the same path."
            ) from None
        except PermissionError:
            raise InputError(
                f"The node {node} may not write to {self.folder.parent}. "
                "Run Ray as the same user on every node."
            ) from None


def sizes_of(paths: Iterable[Path]) -> dict[str, int]:
    """Unlike their times, these are the same in a node's own copy of the files."""
    return {path: size for path, (size, *_) in stamps(paths).items()}


def check_sizes(on_driver: Mapping[str, int], node: str) -> None:
    here = sizes_of(map(Path, on_driver))
    for path, size in on_driver.items():
        if here.get(path) != size:
            raise _differs(path, node)


def check_data(data: PreparedData, node: str) -> None:
    if not data.folder.is_dir():
        raise InputError(
            f"The node {node} does not find {data.folder}. "
            "If it was deleted, the same command prepares it again."
        )
    if video := differing_video(data):
        raise _differs(video, node)


def _differs(path: Path | str, node: str) -> InputError:
    return InputError(
        f"On the node {node}, {path} is missing or is not the file that the command began with. "
        "Every node needs the same data at the same path. Then the same command continues."
    )
