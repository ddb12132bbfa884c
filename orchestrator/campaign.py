"""The training that a run still needs: its trials, then its winners' refits."""

import time

import ray

from orchestrator.announcements import say
from orchestrator.errors import SweepError
from orchestrator.estimate import Estimate
from orchestrator.pool import PLACEMENT_PATIENCE_S, Pool, start_pool
from orchestrator.progress import Progress
from orchestrator.records import State, winner
from orchestrator.refit import clear_outdated, pending_refits
from orchestrator.request import Experiment, Request
from orchestrator.run import Run, code_version
from orchestrator.runtime import cluster_address
from orchestrator.study import Study
from orchestrator.tuning import search

BEAT_INTERVAL_S = 0.5


class Campaign:
    def __init__(self, experiment: Experiment, run: Run, request: Request) -> None:
        self._experiment, self._run, self._request = experiment, run, request
        self._records = run.open_records()
        self._progress = Progress(experiment, self._records.all())
        self._started_at = self._beaten_at = time.monotonic()

    def complete(self) -> None:
        experiment = self._experiment
        studies = [Study(experiment, split, self._run.journal) for split in experiment.splits]
        num_trials = sum(study.num_left for study in studies)
        if not num_trials and not pending_refits(experiment, self._run, self._records.all()):
            say("Training", "nothing is left to do; a larger --trials extends the sweep")
            return

        if any(record.code_version != code_version() for record in self._records.all()):
            say("Code", "has changed: finished trials keep their scores; --name starts afresh")
        say("Ray", cluster_address() or "embedded, on this machine alone")
        num_chains = max(num_trials, experiment.seeds * len(experiment.splits))
        with start_pool(self._run, self._request.resources, num_chains) as pool, self._progress:
            say("Workers", str(pool.layout))
            if not pool.layout.fits:
                minutes = PLACEMENT_PATIENCE_S // 60
                say("", f"the cluster is too small; waiting {minutes} minutes for it to grow")
            if num_trials:
                search(studies, pool, lambda: self._beat(pool), lambda s: self._has_time(pool, s))
            self._progress.announce(self._records.all())
            self._check_for_shared_fault(studies)
            if num_skipped := sum(study.num_left for study in studies):
                say("Time budget", f"leaves out {num_skipped} trial(s)")
            self._refit(pool)
            self._progress.announce(self._records.all())

    def _check_for_shared_fault(self, studies: list[Study]) -> None:
        if any(s.keeps_failing for s in studies) and any(s.num_left for s in studies):
            failed = [record for record in self._records.all() if record.state == State.FAILED]
            last = max(failed, key=lambda record: record.started_at)
            raise SweepError(
                f"Trials keep failing, lately {last.name} in {last.reason}. "
                "Once the cause is removed, the same command runs the remaining trials."
            )

    def _refit(self, pool: Pool) -> None:
        plans = pending_refits(self._experiment, self._run, self._records.all())
        clear_outdated(plans, self._run, self._records.all())
        running = [pool.actor.refit.remote(plan) for plan in plans]
        while running:
            done, running = ray.wait(running, timeout=BEAT_INTERVAL_S)
            ray.get(done)
            self._beat(pool)

    def _beat(self, pool: Pool) -> None:
        if time.monotonic() - self._beaten_at < BEAT_INTERVAL_S:
            return
        self._beaten_at = time.monotonic()
        records, groups_up = self._records.all(), pool.check()
        left_s = None
        if estimate := Estimate.of(self._experiment, records, max(1, groups_up)):
            left_s = estimate.trials_left_s + estimate.refits_left_s
            left_s = min(left_s, max(self._budget_left_s(), estimate.refits_left_s))
        self._progress.show(records, groups_up, left_s)

    def _has_time(self, pool: Pool, split: int) -> bool:
        """Whether another trial and the refits fit the budget. Each split gets one in any case."""
        if self._request.time_budget_s is None:
            return True
        records = self._records.all()
        if not winner(records, split):
            return True
        estimate = Estimate.of(self._experiment, records, max(1, pool.check()))
        return (
            not estimate or estimate.full_trial_s + estimate.refits_left_s < self._budget_left_s()
        )

    def _budget_left_s(self) -> float:
        return (self._request.time_budget_s or float("inf")) - (time.monotonic() - self._started_at)
