"""The queue from which worker groups pull their jobs. It lives in the actor's event loop."""

import asyncio
import re
from collections.abc import Awaitable, Callable
from dataclasses import dataclass, field, replace
from pathlib import Path
from traceback import format_exception
from typing import Self

from orchestrator.errors import SweepError, disk_fault
from trainables.errors import InputError
from trainables.rounds import Assessment, Epoch, Link, RoundSpec, Setup, Trained

MAX_ATTEMPTS = 3  # In a row, without progress. Pre-emption alone never fails a job that advances.


@dataclass(frozen=True)
class Train:
    """Train a round, and commit it to the store as `key`."""

    spec: RoundSpec
    key: str

    @property
    def inputs(self) -> tuple[Link, ...]:
        return self.spec.earlier

    @property
    def setups(self) -> tuple[Setup, ...]:
        return (self.spec.setup,)


@dataclass(frozen=True)
class Assess:
    """Score a chain, or the fusion of several, and publish test predictions as any `folder`.

    The chain itself is saved as any `model`.
    """

    chains: tuple[Trained, ...]
    weights: tuple[float, ...]
    folder: Path | None
    model: Path | None = None

    @property
    def inputs(self) -> tuple[Link, ...]:
        return tuple(link for chain in self.chains for link in chain.links)

    @property
    def setups(self) -> tuple[Setup, ...]:
        return tuple(chain.setup for chain in self.chains)


@dataclass(frozen=True)
class Failure:
    """With a `fatal` error, such as a full disk or a lost video, no trial is blamed: all stop."""

    reason: str
    traceback: str | None = None
    fatal: Exception | None = None

    @classmethod
    def of(cls, error: Exception) -> Self:
        fatal = error if isinstance(error, SweepError | InputError) else None
        if fault := disk_fault(_with_errno(error)):
            fatal = SweepError(fault)
        reason = f"{type(error).__name__}: {error}".removesuffix(": ")
        return cls(reason, "".join(format_exception(error)), fatal)


def _with_errno(error: Exception) -> Exception:
    """Libraries in Rust, such as safetensors, give the system's error number only as text."""
    found = re.search(r"\(os error (\d+)\)", str(error))
    return OSError(int(found[1]), str(error)) if found else error


Job = Train | Assess
Outcome = Assessment | Failure | None
Listener = Callable[[Epoch], Awaitable[bool]]
Progress = Callable[[], object]
"""Gives something that changes whenever a job has saved work."""


@dataclass(eq=False)
class _Ticket:
    job: Job
    on_epoch: Listener | None
    progress: Progress
    progress_before: object
    outcome: asyncio.Future[Outcome] = field(default_factory=asyncio.Future)
    num_fruitless: int = 0
    is_wanted: bool = True


class JobQueue:
    """Each group holds at most one job. After a restart of the actor, none holds any."""

    def __init__(self) -> None:
        self._waiting: asyncio.Queue[_Ticket] = asyncio.Queue()
        self._held: dict[int, _Ticket] = {}
        self._polls: dict[int, asyncio.Task[_Ticket]] = {}

    def __len__(self) -> int:
        return self._waiting.qsize() + len(self._held)

    async def run(
        self, job: Job, on_epoch: Listener | None = None, progress: Progress = lambda: None
    ) -> Outcome:
        ticket = _Ticket(job, on_epoch, progress, progress())
        self._waiting.put_nowait(ticket)
        return await asyncio.shield(ticket.outcome)

    async def take(self, group: int, timeout_s: float) -> Job | None:
        """The next job, or None after a while. A group that still holds a job has restarted."""
        self.release(group, Failure("its workers were restarted"))
        poll = self._polls[group] = asyncio.create_task(self._next_for(group))
        await asyncio.wait([poll], timeout=timeout_s)
        if poll.done() and not poll.cancelled():
            return poll.result().job
        poll.cancel()
        return None

    async def report(self, group: int, epoch: Epoch) -> bool:
        """A job that its listener ends never waits for another group: the search waits for it."""
        if not (ticket := self._held.get(group)):
            return False
        if not ticket.on_epoch or await ticket.on_epoch(epoch):
            return True
        ticket.is_wanted = False
        if ticket not in self._held.values() and not ticket.outcome.done():
            ticket.outcome.set_result(None)
        return False

    def finish(self, group: int, outcome: Outcome) -> None:
        if ticket := self._held.pop(group, None):
            ticket.outcome.set_result(outcome)

    def release(self, group: int, failure: Failure) -> None:
        """Take back whatever a dead group held or was waiting for."""
        self.end_poll(group)
        if not (ticket := self._held.pop(group, None)):
            return
        before, ticket.progress_before = ticket.progress_before, ticket.progress()
        ticket.num_fruitless = ticket.num_fruitless + 1 if before == ticket.progress_before else 0
        if not ticket.is_wanted and not failure.fatal:
            ticket.outcome.set_result(None)
        elif ticket.num_fruitless < MAX_ATTEMPTS and not failure.fatal:
            self._waiting.put_nowait(ticket)
        else:
            reason = f"{failure.reason} ({MAX_ATTEMPTS} times in a row)"
            ticket.outcome.set_result(replace(failure, reason=reason))

    def end_poll(self, group: int) -> None:
        if group in self._polls:
            self._polls.pop(group).cancel()

    async def _next_for(self, group: int) -> _Ticket:
        while not (ticket := await self._waiting.get()).is_wanted:
            pass
        self._held[group] = ticket
        return ticket
