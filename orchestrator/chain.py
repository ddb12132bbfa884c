"""Running one trial or refit: base, annotations, action, ..., as the cycle rule says."""

import asyncio
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path

from orchestrator.cycle_rule import BASE, kept_cycle, next_steps
from orchestrator.jobs import Assess, Failure, JobQueue, Train
from orchestrator.milestones import BaseFinished, Ended, Gate, Rung
from orchestrator.records import ChainRecord, RoundRecord, RowName, State, chain_name
from orchestrator.run import Run, code_version
from orchestrator.store import StoredRound, round_key
from trainables.rounds import Assessment, Epoch, Link, RoundSpec, Score, Setup, Step, Trained
from trainables.settings import ACTION


@dataclass(frozen=True)
class Plan:
    """A trial waits at its `rungs`. A refit stops each round where the trial's was best.

    A table's `row` varies the trial. A plan with `members` fuses their base models: seed 0 fits
    the `weights`, and refits are given them.
    """

    setup: Setup
    split: int
    trial: int
    rungs: tuple[int, ...] = ()
    stop_epochs: Mapping[Step, int] = field(default_factory=dict)
    predictions: Path | None = None
    row: RowName | None = None
    members: tuple["Plan", ...] = ()
    weights: tuple[float, ...] = ()

    @property
    def is_trial(self) -> bool:
        return not self.setup.refit and not self.row

    def replaying(self, chooser: ChainRecord) -> "Plan":
        """This refit, with the cycles and epochs that `chooser` kept."""
        settings = self.setup.settings.updated({"cycles": chooser.best_cycle})
        kept = {r.step: r.kept_epoch for r in chooser.kept_rounds if r.kept_epoch is not None}
        return replace(self, setup=replace(self.setup, settings=settings), stop_epochs=kept)

    @property
    def name(self) -> str:
        return chain_name(self.split, self.trial, self.setup.seed, self.row)


class Chain:
    """`locks` has one lock for each round key, so that two chains never train the same round."""

    def __init__(
        self, plan: Plan, run: Run, queue: JobQueue, locks: Mapping[str, asyncio.Lock]
    ) -> None:
        self.gate = Gate()
        self._plan, self._run, self._queue, self._locks = plan, run, queue, locks
        self._records = run.open_records(of_rows=plan.row is not None)
        self._links: list[Link] = []
        self._scores: list[Score] = []
        first, *others = (p.setup.settings.model_dump(mode="json") for p in plan.members or [plan])
        self._record = ChainRecord(
            split=plan.split,
            trial=plan.trial,
            seed=plan.setup.seed,
            row=plan.row,
            settings={k: v for k, v in first.items() if all(other[k] == v for other in others)},
            code_version=code_version(),
        )
        before = self._records.get(plan.name) or self._record
        self._trained_before = {round_.key for round_ in before.rounds if not round_.reused}

    async def run(self) -> ChainRecord:
        """Raises only if the record or the store fails, which is no fault of the trial's."""
        try:
            state = await (self._fuse() if self._plan.members else self._run_alone())
            self._record.end(state)
            self._records.write(self._record)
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
        links = [self._run.store.link(BASE, round_.key) for round_ in rounds]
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
            self._links += [self._run.store.link(round_.step, round_.key) for round_ in rounds]
        refit = self._plan.setup.refit
        self._record.best_cycle = settings.cycles if refit else kept_cycle(self._scores, settings)
        return State.COMPLETE

    async def _run_round(self, plan: Plan, step: Step) -> RoundRecord:
        spec = RoundSpec(plan.setup, step, tuple(self._links), plan.stop_epochs.get(step))
        round_ = RoundRecord(step=step, key=round_key(spec))
        self._record.rounds.append(round_)
        self._records.write(self._record)

        async with self._locks[round_.key]:
            if stored := self._run.store.get(round_.key):
                round_.reused = round_.key not in self._trained_before
                await self._replay(round_, stored)
            else:
                await self._train(round_, spec)
        if round_.state == State.RUNNING and (stored := self._run.store.get(round_.key)):
            self._complete(round_, stored)
        self._records.write(self._record)
        return round_

    async def _train(self, round_: RoundRecord, spec: RoundSpec) -> None:
        async def on_epoch(epoch: Epoch) -> bool:
            self._add_epoch(round_, epoch)
            self._records.write(self._record)
            return await self._may_go_on(round_)

        outcome = await self._queue.run(Train(spec, round_.key), on_epoch)
        if isinstance(outcome, Failure):
            self._note(outcome, str(round_.step))
            round_.end(State.FAILED)

    async def _replay(self, round_: RoundRecord, stored: StoredRound) -> None:
        """Show the search a stored curve, so that it ranks this trial like any other."""
        for epoch in stored.result.epochs:
            self._add_epoch(round_, epoch)
            if not await self._may_go_on(round_):
                return

    def _add_epoch(self, round_: RoundRecord, epoch: Epoch) -> None:
        # A round whose workers died starts again, and repeats its numbers.
        round_.epochs = [*(e for e in round_.epochs if e.number < epoch.number), epoch]
        round_.score = max((e.score for e in round_.epochs if e.score is not None), default=None)
        if round_.step == BASE:
            self._record.score = round_.score

    async def _may_go_on(self, round_: RoundRecord) -> bool:
        epoch = round_.epochs[-1].number
        if round_.step != BASE or epoch not in self._plan.rungs or round_.score is None:
            return True
        if await self.gate.reach(Rung(epoch, round_.score)):
            return True
        self._record.reason = f"behind other trials at epoch {epoch}"
        round_.end(State.PRUNED)
        return False

    def _complete(self, round_: RoundRecord, stored: StoredRound) -> None:
        result = stored.result
        round_.kept_epoch, round_.diagnostics = result.kept_epoch, result.diagnostics
        round_.end(State.COMPLETE)
        if result.score and round_.step.module == ACTION:
            self._scores.append(result.score)
            kept = kept_cycle(self._scores, self._plan.setup.settings)
            self._record.score = self._scores[kept].value

    async def _assess(self, chains: list[Trained]) -> State:
        job = Assess(tuple(chains), self._plan.weights, self._plan.predictions)
        outcome = await self._queue.run(job)
        if isinstance(outcome, Failure):
            self._note(outcome, "prediction")
            return State.FAILED
        assert isinstance(outcome, Assessment)
        self._record.assessment = outcome
        return State.COMPLETE

    def _note(self, failure: Failure, where: str) -> None:
        self._record.reason = f"{where}: {failure.reason}"
        self._record.traceback = failure.traceback
