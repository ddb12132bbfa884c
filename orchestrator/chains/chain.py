"""Running one trial or refit: base, annotations, action, ..., as the cycle rule says."""

import asyncio
from dataclasses import dataclass, field
from typing import Any
from weakref import WeakValueDictionary

from orchestrator.chains.cycle_rule import BASE, kept_cycle, next_steps
from orchestrator.chains.jobs import Assess, Failure, JobQueue, Train
from orchestrator.chains.milestones import BaseFinished, Ended, Gate, Rung
from orchestrator.chains.plan import Plan
from orchestrator.record.records import ChainRecord, RoundRecord, State
from orchestrator.record.retention import Keeper
from orchestrator.record.run import Run, code_version
from orchestrator.record.store import round_key
from orchestrator.tracking.credentials import without_credentials
from trainables.files import stamps
from trainables.rounds import Assessment, Epoch, Link, RoundResult, RoundSpec, Score, Step, Trained
from trainables.settings import ACTION


@dataclass(frozen=True)
class Workplace:
    """What a run's chains share. With a lock for each key, no two train the same round."""

    run: Run
    queue: JobQueue
    keeper: Keeper
    locks: WeakValueDictionary[str, asyncio.Lock] = field(default_factory=WeakValueDictionary)


class Chain:
    """Running a chain again passes through the same milestones, and trains only what is missing."""

    def __init__(self, plan: Plan, workplace: Workplace) -> None:
        self.gate = Gate()
        self._plan, self._workplace, self._store = plan, workplace, workplace.run.store
        self._records = workplace.run.open_records(of_rows=plan.row is not None)
        self._links: list[Link] = []
        self._scores: list[Score] = []
        self._rungs_ahead = set(plan.rungs)
        self._rounds_before: list[RoundRecord] = []
        first, *others = map(_decided_settings, plan.members or [plan])
        self._record = ChainRecord(
            split=plan.split,
            trial=plan.trial,
            seed=plan.setup.seed,
            row=plan.row,
            settings={k: v for k, v in first.items() if all(other[k] == v for other in others)},
            code_version=code_version(plan.setup.code),
        )

    async def run(self) -> ChainRecord:
        """Raises only if the record or the store fails, which is no fault of the trial's."""
        try:
            if before := self._records.get(self._plan.name):
                if before.is_trial and before.state.is_final:  # The search has yet to hear of it.
                    return before
                self._rounds_before = before.rounds
            state = await (self._fuse() if self._plan.members else self._run_alone())
            self._record.end(state)
            self._rounds_before = []
            self._write()
            self._workplace.keeper.tidy()
            return self._record
        finally:
            await self.gate.reach(Ended())

    async def _run_alone(self) -> State:
        state = await self._run_rounds()
        if state != State.COMPLETE or not self._plan.setup.refit:
            return state
        return await self._assess([Trained(self._plan.setup, tuple(self._links))])

    async def _fuse(self) -> State:
        members = self._plan.members
        rounds = await asyncio.gather(*(self._run_round(member, BASE) for member in members))
        self._record.score = None  # It would be one member's.
        if any(round_.state != State.COMPLETE for round_ in rounds):
            return State.FAILED
        links = [self._store.link(BASE, round_.key) for round_ in rounds]
        pairs = zip(members, links, strict=True)
        return await self._assess([Trained(member.setup, (link,)) for member, link in pairs])

    async def _run_rounds(self) -> State:
        settings = self._plan.setup.settings
        while steps := next_steps([link.step for link in self._links], self._scores, settings):
            starts_cycles = len(self._links) == 1 and self._plan.is_trial
            if starts_cycles and not await self.gate.reach(BaseFinished(self._scores[0].value)):
                self._record.reason = "its base round was not promising enough for cycles"
                break
            rounds = await asyncio.gather(*(self._run_round(self._plan, step) for step in steps))
            for round_ in rounds:
                if round_.state != State.COMPLETE:
                    return round_.state
            self._links += [self._store.link(round_.step, round_.key) for round_ in rounds]
        refit = self._plan.setup.refit
        self._record.best_cycle = settings.cycles if refit else kept_cycle(self._scores, settings)
        return State.COMPLETE

    async def _run_round(self, plan: Plan, step: Step) -> RoundRecord:
        stop_epoch = plan.stop_epochs.get(step)
        spec = RoundSpec(plan.setup, step, tuple(self._links), stop_epoch, plan.alternatives)
        key = round_key(spec)
        before = next((round_ for round_ in self._rounds_before if round_.key == key), None)
        round_ = RoundRecord(step=step, key=key, epochs=before.epochs if before else [])
        self._record.rounds.append(round_)
        self._write()

        async with self._workplace.locks.setdefault(key, asyncio.Lock()):
            if stored := await asyncio.to_thread(self._store.get, key):
                round_.reused = not before or before.reused
            await self._replay(round_, stored.result.epochs if stored else round_.epochs)
            if not stored and round_.state == State.RUNNING:
                await self._train(round_, spec)
        changes = {}
        if round_.state == State.RUNNING:
            result = (await asyncio.to_thread(self._store.require, key)).result
            self._complete(round_, result)
            changes = result.score.changes if result.score else {}
        if plan.alternatives.changes:
            self._plan = plan.decided(changes)
            self._record.settings = _decided_settings(self._plan)
        self._write()
        return round_

    async def _train(self, round_: RoundRecord, spec: RoundSpec) -> None:
        async def on_epoch(epoch: Epoch) -> bool:
            self._add_epoch(round_, epoch)
            self._write()
            return await self._may_go_on(round_)

        def progress() -> object:
            return stamps(self._store.checkpoints(round_.key).glob("[!.]*"))

        outcome = await self._workplace.queue.run(Train(spec, round_.key), on_epoch, progress)
        # A group that was given up for lost may have finished first, and removed the other's draft.
        if isinstance(outcome, Failure) and not await asyncio.to_thread(
            self._store.get, round_.key
        ):
            self._note(outcome, str(round_.step))
            round_.end(State.FAILED)

    async def _replay(self, round_: RoundRecord, epochs: list[Epoch]) -> None:
        """Show the search a known curve, so that it ranks this trial like any other."""
        for epoch in epochs:
            self._add_epoch(round_, epoch)
            if not await self._may_go_on(round_):
                return

    def _add_epoch(self, round_: RoundRecord, epoch: Epoch) -> None:
        # A round that continues from a checkpoint announces its epochs again.
        round_.epochs = [*(e for e in round_.epochs if e.number < epoch.number), epoch]
        round_.score = max((e.score for e in round_.epochs if e.score is not None), default=None)
        if round_.step == BASE:
            self._record.score = round_.score

    async def _may_go_on(self, round_: RoundRecord) -> bool:
        if round_.state == State.PRUNED:  # Its workers died before they heard.
            return False
        epoch = round_.epochs[-1].number
        if round_.step != BASE or epoch not in self._rungs_ahead or round_.score is None:
            return True
        self._rungs_ahead.remove(epoch)
        if await self.gate.reach(Rung(epoch, round_.score)):
            return True
        self._record.reason = f"behind other trials at epoch {epoch}"
        round_.end(State.PRUNED)
        return False

    def _complete(self, round_: RoundRecord, result: RoundResult) -> None:
        round_.kept_epoch, round_.diagnostics = result.kept_epoch, result.diagnostics
        round_.end(State.COMPLETE)
        if result.score and round_.step.module == ACTION:
            self._scores.append(result.score)
            kept = kept_cycle(self._scores, self._plan.setup.settings)
            self._record.score = self._scores[kept].value

    async def _assess(self, chains: list[Trained]) -> State:
        job = Assess(tuple(chains), self._plan.weights, self._plan.predictions, self._plan.model)
        outcome = await self._workplace.queue.run(job)
        if isinstance(outcome, Failure):
            self._note(outcome, "prediction")
            return State.FAILED
        assert isinstance(outcome, Assessment)
        self._record.assessment = outcome
        return State.COMPLETE

    def _note(self, failure: Failure, where: str) -> None:
        if failure.fatal:
            raise failure.fatal
        self._record.reason = without_credentials(f"{where}: {failure.reason}")
        self._record.traceback = failure.traceback and without_credentials(failure.traceback)

    def _write(self) -> None:
        """Rounds from before an interruption stay listed, so that they stay on disk."""
        reached = {round_.step for round_ in self._record.rounds}
        ahead = [round_ for round_ in self._rounds_before if round_.step not in reached]
        record = self._record.model_copy(update={"rounds": [*self._record.rounds, *ahead]})
        self._workplace.keeper.note(record)
        self._records.write(record)


def _decided_settings(plan: Plan) -> dict[str, Any]:
    """Those that may still change are recorded later, as MLflow cannot change a parameter."""
    return plan.setup.settings.model_dump(mode="json", exclude=plan.alternatives.names)
