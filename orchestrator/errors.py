"""The failures of a sweep as a whole."""

import errno
import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from pydantic import ValidationError

from trainables.data.formats import FORMAT, later_format
from trainables.errors import InputError

_DISK_FAULTS = (errno.ENOSPC, errno.EDQUOT, errno.EROFS, errno.EIO, errno.ESTALE)
STOPS = (KeyboardInterrupt, SystemExit)  # Once Ray has started, SIGTERM raises the second.


class SweepError(Exception):
    """The input was fine, but the sweep has no result. The message says why."""


def damaged(path: Path, error: Exception | None = None) -> InputError:
    """For a part of a run's record, which cannot be computed again."""
    if isinstance(error, ValidationError) and (first := error.errors()[0])["loc"] == ("format",):
        found = first["input"]
        if isinstance(found, int) and found > FORMAT:
            return later_format(path, found)
    return InputError(f"{path} is damaged. Restore it, or start another run with --name.")


def disk_fault(error: BaseException) -> str | None:
    """What to tell the user, if the disk is to blame and no trial is."""
    if not isinstance(error, OSError) or error.errno not in _DISK_FAULTS:
        return None
    return (
        f"The disk failed at {error.filename or 'a file of the run'}: {os.strerror(error.errno)}. "
        "Nothing is lost. Make room or repair it, and the same command continues."
    )


@contextmanager
def stops_unmasked() -> Iterator[None]:
    """Ctrl-C can land anywhere in a library, whose clean-up may then fail. It is still a stop."""
    try:
        yield
    except InputError:  # Such as a sweep file's own `sys.exit`.
        raise
    except Exception as error:
        earlier = error.__context__
        while isinstance(earlier, Exception):
            earlier = earlier.__context__
        if isinstance(earlier, STOPS):
            raise KeyboardInterrupt from error
        raise
