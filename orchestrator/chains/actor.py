"""The orchestrator actor: trials hand it plans, and worker groups pull rounds from it.

It keeps nothing that the run's folder does not hold too, so Ray can restart it and repeat any call.
It never imports torch.
"""

import asyncio
import time
from collections import defaultdict
from dataclasses import dataclass
from typing import Literal

from orchestrator.chains.chain import Chain, Workplace
from orchestrator.chains.jobs import Failure, Job, JobQueue, Outcome
from orchestrator.chains.milestones import Milestone
from orchestrator.chains.plan import Plan
from orchestrator.record.records import ChainRecord
from orchestrator.record.retention import Keeper
from orchestrator.record.run import Run
from trainables.rounds import Epoch

POLL_S = 5.0


@dataclass
class GroupState:
    """A group is up while it has a `device`. A false start is a failure before it was."""

    device: str | None = None
    idle_since: float | None = None
    failure: Failure | None = None
    num_false_starts: int = 0
    is_dismissed: bool = False


@dataclass(frozen=True)
class Status:
    groups: dict[int, GroupState]
    num_jobs: int


class Orchestrator:
    def __init__(self, run: Run) -> None:
        self._lock = run.lock_record()
        self._queue = JobQueue()
        self._workplace = Workplace(run, self._queue, Keeper(run))
        self._chains: dict[str, tuple[Chain, asyncio.Task[ChainRecord]]] = {}
        self._groups: dict[int, GroupState] = defaultdict(GroupState)
        self._closed = False

    # For the search

    async def advance(self, plan: Plan, index: int) -> Milestone:
        """Run the plan's chain to its milestone of this number."""
        if plan.name not in self._chains:
            chain = Chain(plan, self._workplace)
            self._chains[plan.name] = chain, asyncio.create_task(chain.run())
        return await self._chains[plan.name][0].gate.advance_to(index)

    async def conclude(self, plan: Plan, index: int = 0) -> ChainRecord:
        """End the plan's chain at that milestone. A refit or a table's row has only its end."""
        await self.advance(plan, index)
        chain, task = self._chains.pop(plan.name)
        await chain.gate.close()
        return await task

    # For worker groups

    async def next_job(self, group: int, device: str) -> Job | Literal["wait", "exit"]:
        state = self._groups[group]
        state.device, state.failure, state.num_false_starts = device, None, 0
        state.idle_since = state.idle_since or time.time()
        if not self._ends(group) and (job := await self._queue.take(group, POLL_S)):
            state.idle_since = None
            return job
        return "exit" if self._ends(group) else "wait"

    async def report(self, group: int, epoch: Epoch) -> bool:
        """Whether the group's round should go on."""
        return not self._closed and await self._queue.report(group, epoch)

    async def finish(self, group: int, outcome: Outcome) -> None:
        self._queue.finish(group, outcome)

    async def group_lost(self, group: int, failure: Failure) -> None:
        state = self._groups[group]
        state.num_false_starts += not state.device
        state.device, state.idle_since, state.failure = None, None, failure
        self._queue.release(group, failure)

    # For the driver

    async def status(self) -> Status:
        return Status(dict(self._groups), len(self._queue))

    async def dismiss(self, group: int) -> None:
        """Let a group exit once it has no job."""
        self._groups[group].is_dismissed = True
        self._queue.end_poll(group)

    async def close(self) -> None:
        """Leave unfinished chains as they are recorded, and answer every call that waits."""
        self._closed = True
        tasks = [task for _, task in self._chains.values()]
        for task in tasks:
            task.cancel()
        for group in self._groups:
            self._queue.end_poll(group)
        await asyncio.gather(*tasks, asyncio.sleep(0.01), return_exceptions=True)
        self._lock.release()

    def _ends(self, group: int) -> bool:
        return self._closed or self._groups[group].is_dismissed
