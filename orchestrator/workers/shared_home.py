"""Finding out, before any work is done there, whether a node sees the driver's folders."""

from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryFile

from trainables.errors import InputError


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
