"""The queue from which worker groups pull their jobs. It lives in the actor's event loop."""

import asyncio
from collections.abc import Awaitable, Callable
from dataclasses import dataclass, field
from pathlib import Path

from trainables.rounds import Assessment, Epoch, RoundSpec, Trained

MAX_ATTEMPTS = 3


@dataclass(frozen=True)
class Train:
    """Train a round, and commit it to the store as `key`."""

    spec: RoundSpec
    key: str


@dataclass(frozen=True)
class Assess:
    """Score a chain, or the fusion of several, and publish test predictions as any `folder`."""

    chains: tuple[Trained, ...]
    weights: tuple[float, ...]
    folder: Path | None


@dataclass(frozen=True)
class Failure:
    reason: str
    traceback: str | None = None


Job = Train | Assess
Outcome = Assessment | Failure | None
Listener = Callable[[Epoch], Awaitable[bool]]


@dataclass
class _Ticket:
    job: Job
    on_epoch: Listener | None
    outcome: asyncio.Future[Outcome] = field(default_factory=asyncio.Future)
    attempts: int = 0
    first_failure: Failure | None = None


class JobQueue:
    """Each group holds at most one job."""

    def __init__(self) -> None:
        self._waiting: asyncio.Queue[_Ticket] = asyncio.Queue()
        self._held: dict[int, _Ticket] = {}
        self._polls: dict[int, asyncio.Task[_Ticket]] = {}

    async def run(self, job: Job, on_epoch: Listener | None = None) -> Outcome:
        ticket = _Ticket(job, on_epoch)
        self._waiting.put_nowait(ticket)
        return await asyncio.shield(ticket.outcome)

    async def take(self, group: int, timeout_s: float) -> Job | None:
        """The next job, or None after a while. A group that still holds a job has restarted."""
        self.release(group)
        poll = self._polls[group] = asyncio.create_task(self._next_for(group))
        await asyncio.wait([poll], timeout=timeout_s)
        if poll.done() and not poll.cancelled():
            return poll.result().job
        poll.cancel()
        return None

    async def report(self, group: int, epoch: Epoch) -> bool:
        on_epoch = self._held[group].on_epoch
        return on_epoch is None or await on_epoch(epoch)

    def finish(self, group: int, outcome: Outcome) -> None:
        self._held.pop(group).outcome.set_result(outcome)

    def blame(self, group: int, failure: Failure) -> None:
        """Note an error that may be the job's own, or only the echo of another rank's death."""
        if ticket := self._held.get(group):
            ticket.first_failure = ticket.first_failure or failure

    def release(self, group: int) -> None:
        """Take back whatever a dead group held or was waiting for."""
        if group in self._polls:
            self._polls[group].cancel()
        if ticket := self._held.pop(group, None):
            if ticket.attempts < MAX_ATTEMPTS:
                self._waiting.put_nowait(ticket)
            else:
                reason = f"its workers died {MAX_ATTEMPTS} times, perhaps for lack of memory"
                ticket.outcome.set_result(ticket.first_failure or Failure(reason))

    def end_polls(self) -> None:
        for poll in self._polls.values():
            poll.cancel()

    async def _next_for(self, group: int) -> _Ticket:
        ticket = self._held[group] = await self._waiting.get()
        ticket.attempts += 1
        return ticket
