"""The orchestrator actor: trials hand it plans, and worker groups pull rounds from it.

It keeps nothing that the run's folder does not hold too, and never imports torch.
"""

import asyncio
from collections import defaultdict
from typing import Literal

from orchestrator.chain import Chain, Plan
from orchestrator.jobs import Failure, Job, JobQueue, Outcome
from orchestrator.milestones import Milestone
from orchestrator.records import ChainRecord
from orchestrator.run import Run
from trainables.rounds import Epoch

POLL_S = 5.0


class Orchestrator:
    def __init__(self, run: Run) -> None:
        self._run = run
        self._queue = JobQueue()
        self._locks: dict[str, asyncio.Lock] = defaultdict(asyncio.Lock)
        self._chains: dict[str, tuple[Chain, asyncio.Task[ChainRecord]]] = {}
        self._devices: dict[int, str] = {}
        self._closed = False

    # For the search

    async def advance(self, plan: Plan, index: int) -> Milestone:
        """Run the plan's chain to its milestone of this number."""
        if plan.name not in self._chains:
            chain = Chain(plan, self._run, self._queue, self._locks)
            self._chains[plan.name] = chain, asyncio.create_task(chain.run())
        return await self._chains[plan.name][0].gate.advance_to(index)

    async def conclude(self, name: str) -> ChainRecord:
        """End a chain at the milestone where it stands."""
        chain, task = self._chains.pop(name)
        await chain.gate.close()
        return await task

    async def carry_out(self, plan: Plan) -> ChainRecord:
        """Run a chain that has no milestone before its end: a refit, or a table's row."""
        await self.advance(plan, 0)
        return await self.conclude(plan.name)

    # For worker groups

    async def greet(self, group: int, device: str) -> None:
        self._devices[group] = device

    async def next_job(self, group: int) -> Job | Literal["wait", "exit"]:
        job = None if self._closed else await self._queue.take(group, POLL_S)
        return "exit" if self._closed else job or "wait"

    async def report(self, group: int, epoch: Epoch) -> bool:
        """Whether the group's round should go on."""
        return not self._closed and await self._queue.report(group, epoch)

    async def finish(self, group: int, outcome: Outcome) -> None:
        if not self._closed:
            self._queue.finish(group, outcome)

    async def abandon(self, group: int, failure: Failure) -> None:
        """One rank has failed, and its group is about to restart."""
        self._queue.blame(group, failure)

    # For the driver

    async def groups_seen(self) -> dict[int, str]:
        """Each group that has started, with the kind of device that it trains on."""
        return self._devices

    async def group_lost(self, group: int) -> None:
        self._queue.release(group)

    async def close(self) -> None:
        """Leave unfinished chains as they are recorded, and let the groups exit."""
        self._closed = True
        for _, task in self._chains.values():
            task.cancel()
        self._queue.end_polls()
