"""Ending a process whose work has stalled, with a note of where it stood.

Python's fault handler does that from a C thread, which works even if the GIL is never released.
"""

import faulthandler
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import TextIO

WINDINGS_PER_TIMEOUT = 100  # Each starts a thread, which is too slow for every step.


@dataclass
class _Watch:
    timeout_s: float
    stacks: TextIO
    due_at: float = 0

    def wind(self) -> None:
        if (now := time.monotonic()) >= self.due_at:
            slack_s = self.timeout_s / WINDINGS_PER_TIMEOUT
            faulthandler.dump_traceback_later(self.timeout_s + slack_s, file=self.stacks, exit=True)
            self.due_at = now + slack_s


_watches: list[_Watch] = []


@contextmanager
def watched(timeout_s: float, stacks: TextIO) -> Iterator[None]:
    """If `pulse` is not called for this long, write every thread's stack, and exit."""
    _watches.append(_Watch(timeout_s, stacks))
    pulse()
    try:
        yield
    finally:
        _watches.pop()
        faulthandler.cancel_dump_traceback_later()


def pulse() -> None:
    """Say that the work advances."""
    for watch in _watches:
        watch.wind()
