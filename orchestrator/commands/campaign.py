"""The training that a run still needs: trials, the winners' refits, then the rows of tables."""

import time
from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import replace
from datetime import timedelta
from functools import partial
from pathlib import Path
from typing import Any

import ray

from orchestrator.ablation.roster import Roster
from orchestrator.chains.plan import Plan
from orchestrator.commands.footprint import peak_bytes, shortage, size_of
from orchestrator.commands.progress import Progress
from orchestrator.commands.request import Experiment, Request
from orchestrator.console import say
from orchestrator.errors import SweepError
from orchestrator.record.records import ChainRecord, State
from orchestrator.record.run import Run, code_version
from orchestrator.search.budget import Budget
from orchestrator.search.estimate import Estimate
from orchestrator.search.refit import clear_outdated, pending_refits
from orchestrator.search.study import Study
from orchestrator.search.tuning import search
from orchestrator.workers.pool import Pool, start_pool
from orchestrator.workers.runtime import cluster_address

BEAT_INTERVAL_S = 0.5
CHAINS_PER_GROUP = 2  # One works and one waits. More would only fill the progress display.


class Campaign(ExitStack):
    """Starts Ray when there is first something to train, and keeps it until the block ends.

    `num_row_chains` is how many of the tables' chains could run side by side.
    """

    def __init__(
        self, experiment: Experiment, run: Run, request: Request, num_row_chains: int
    ) -> None:
        super().__init__()
        self._experiment, self._run, self._request = experiment, run, request
        self._num_row_chains = num_row_chains
        self._records = run.open_records()
        rows = run.open_records(of_rows=True)
        self._progress = Progress(experiment, [*self._records.all(), *rows.all()])
        self._pool: Pool | None = None
        self._budget, self._has_checked_disk = Budget(experiment, request), False
        self._beaten_at = time.monotonic()

    def complete_sweep(self) -> None:
        experiment = self._experiment
        studies = [Study(experiment, split, self._run.journal) for split in experiment.splits]
        for study in studies:
            study.check_against(self._records.all())
        num_trials = sum(study.num_left for study in studies)
        if not num_trials and not pending_refits(experiment, self._run, self._records.all()):
            say("Training", "nothing is left to do; a larger --trials extends the sweep")
            return

        if records := self._records.all():
            num_ended = sum(record.is_trial and record.state.is_final for record in records)
            say("Continuing", f"after {num_ended} finished trial(s), with {num_trials} left")
        if any(record.code_version != code_version(experiment.code) for record in records):
            say("Code", "has changed: finished trials keep their scores; --name starts afresh")
        pool = self._start(max(num_trials, experiment.seeds * len(experiment.splits)))
        has_time = partial(self._has_time, studies, pool)
        # A search ends when the budget first says no, which later timings or a failure may undo.
        while any(s.num_left and has_time(s.split) for s in studies):
            search(studies, pool, partial(self._beat, pool), has_time)
            self._progress.announce(self._records.all())
            self._check_for_shared_fault(studies)
        self._describe_budget(studies, pool)
        plans = pending_refits(experiment, self._run, self._records.all())
        clear_outdated(plans, self._run, self._records.all())
        _carry_out(plans, pool, partial(self._beat, pool))
        self._progress.announce(self._records.all())

    def complete_rows(self, roster: Roster) -> None:
        """Each chain is tried once, so that one that fails holds up no other."""
        if not (num_left := len(roster) - len(roster.finished())):
            say("Rows", "nothing is left to train")
            return
        say("Rows", f"{num_left} of {len(roster)} chain(s) to run; stored rounds are reused")
        pool, began_at = self._start(0), time.time()

        def beat(num_chains_left: int) -> None:
            if self._is_due():
                records = [r for r in roster.records.all() if r.started_at >= began_at]
                num_ended = sum(record.state.is_final for record in records)
                status = [f"chains {num_ended}/{num_left}"]
                each_s = (time.time() - began_at) / num_ended if num_ended else None
                left_s = each_s and each_s * (num_left - num_ended)
                pool.tend(num_chains_left)
                self._progress.show(records, status, pool.num_up, left_s)

        tried: set[str] = set()
        while plans := [plan for plan in roster.pending() if plan.name not in tried]:
            tried |= {plan.name for plan in plans}
            _carry_out(plans, pool, beat)
        self._progress.announce(roster.records.all())

    def _start(self, num_chains: int) -> Pool:
        if not self._pool:
            say("Ray", cluster_address() or "embedded, on this machine alone")
            num_chains = max(num_chains, self._num_row_chains)
            resources = self._request.resources
            self._pool = self.enter_context(start_pool(self._run, resources, num_chains))
            self.enter_context(self._progress)
            say("Workers", str(self._pool.layout))
            if not self._pool.layout.room:
                wait = timedelta(seconds=round(resources.wait_for_workers_s))
                say("", f"the cluster has no room for one; waiting {wait} for it to grow")
        return self._pool

    def _check_for_shared_fault(self, studies: list[Study]) -> None:
        if any(s.keeps_failing for s in studies) and any(s.num_left for s in studies):
            failed = [record for record in self._records.all() if record.state == State.FAILED]
            last = max(failed, key=lambda record: record.started_at)
            raise SweepError(
                f"Trials keep failing, lately {last.name} in {last.reason}. "
                "Once the cause is removed, the same command runs the remaining trials."
            )

    def _is_due(self) -> bool:
        if is_due := time.monotonic() - self._beaten_at >= BEAT_INTERVAL_S:
            self._beaten_at = time.monotonic()
        return is_due

    def _beat(self, pool: Pool, num_chains_left: int) -> None:
        if not self._is_due():
            return
        pool.tend(num_chains_left)
        records, groups_up = self._records.all(), pool.num_up
        self._check_disk(records, pool.size)
        left_s = None
        if estimate := Estimate.of(self._experiment, records, max(1, groups_up)):
            left_s = estimate.trials_left_s + estimate.refits_left_s
            left_s = min(left_s, max(self._budget.training_left_s, estimate.refits_left_s))
        self._progress.show(records, self._progress.search_status(records), groups_up, left_s)

    def _has_time(self, studies: list[Study], pool: Pool, split: int) -> bool:
        if not self._request.time_budget_s:
            return True
        busy = [study.split for study in studies if study.is_busy]
        return self._budget.allows_trial(split, busy, self._records.all(), max(1, pool.num_up))

    def _describe_budget(self, studies: list[Study], pool: Pool) -> None:
        if num_skipped := sum(study.num_left for study in studies):
            say("Time budget", f"leaves out {num_skipped} trial(s)")
        if self._request.time_budget_s:
            refitting = replace(self._experiment, trials=0)
            estimate = Estimate.of(refitting, self._records.all(), max(1, pool.num_up))
            if estimate and estimate.refits_left_s > self._budget.training_left_s:
                say("Time budget", "may be overrun, as each split needs a trial and its refits")

    def _check_disk(self, records: list[ChainRecord], groups: int) -> None:
        """Once a round shows its size. A full disk loses nothing, so this only warns."""
        bases = (self._run.store.folder / r.key for c in records for r in c.action_rounds[:1])
        if self._has_checked_disk or not (folder := next(filter(Path.is_dir, bases), None)):
            return
        self._has_checked_disk, experiment = True, self._experiment
        needed = peak_bytes(experiment, size_of(folder), groups, experiment.likely_cycles)
        if lack := shortage(self._run, needed):
            say("Disk", f"is too small: {lack}")


def _carry_out(plans: list[Plan], pool: Pool, beat: Callable[[int], None]) -> None:
    waiting = list(plans)
    running: list[Any] = []
    while waiting or running:
        while waiting and len(running) < CHAINS_PER_GROUP * pool.size:
            running.append(pool.actor.conclude.remote(waiting.pop(0)))
        done, running = ray.wait(running, timeout=BEAT_INTERVAL_S)
        ray.get(done)
        beat(len(waiting) + len(running))
