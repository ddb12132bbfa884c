"""The orchestrator in a plain event loop, with real training in a thread as its worker group."""

import asyncio
from itertools import count

from orchestrator.chains.actor import Orchestrator
from orchestrator.chains.jobs import Failure, Train
from orchestrator.chains.milestones import Ended
from orchestrator.workers.worker import perform
from tests.support import ALONE
from trainables.errors import DivergedError


async def work(actor, run, trained):
    loop = asyncio.get_running_loop()

    def report(epoch):
        return asyncio.run_coroutine_threadsafe(actor.report(0, epoch), loop).result()

    while (job := await actor.next_job(0, "cpu")) != "exit":
        if job != "wait":
            if isinstance(job, Train):
                trained.append(job.spec)
            try:
                outcome = await asyncio.to_thread(perform, job, run.store, ALONE, report)
            except DivergedError as error:
                outcome = Failure(str(error))
            await actor.finish(0, outcome)


async def follow(actor, plan, judge):
    for index in count():
        milestone = await actor.advance(plan, index)
        if isinstance(milestone, Ended) or not judge(plan.trial, milestone):
            break
    return await actor.conclude(plan, index)


def orchestrate(run, *plans, judge=lambda trial, milestone: True):
    """The plans' records, and the rounds that were trained for them."""

    async def main():
        actor, trained = Orchestrator(run), []
        async with asyncio.timeout(60), asyncio.TaskGroup() as tasks:
            tasks.create_task(work(actor, run, trained))
            records = await asyncio.gather(*(follow(actor, plan, judge) for plan in plans))
            await actor.close()
        return records, trained

    return asyncio.run(main())
