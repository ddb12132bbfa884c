"""The search under Ray Tune. A Tune trial is light: it only follows its chain's milestones.

Tune's own Optuna searcher records pruned trials as complete and cannot continue a stored study,
so a small searcher and scheduler connect Tune to `Study` instead.
"""

import os
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from tempfile import TemporaryDirectory
from typing import Any

import ray
from ray import tune
from ray.tune.schedulers import FIFOScheduler
from ray.tune.search import Searcher

from orchestrator.chains.milestones import Ended
from orchestrator.chains.plan import Plan
from orchestrator.errors import SweepError
from orchestrator.search.study import Study
from orchestrator.search.trial import ChainTrial, Order
from orchestrator.workers.pool import Pool

MAX_TRIAL_RESTARTS = 100
MAX_STARTING_TRIALS = 256


@dataclass
class _Running:
    """`index` is the number of the trial's latest milestone."""

    study: Study
    plan: Plan
    index: int = 0


class _Unsaved:
    """Tune pickles its plug-ins for `Tuner.restore`, but a run continues from its own record."""

    def __getstate__(self) -> dict[str, Any]:
        return {}


class _StudySearcher(_Unsaved, Searcher):
    def __init__(
        self, studies: Sequence[Study], pool: Pool, has_time: Callable[[int], bool]
    ) -> None:
        super().__init__()
        self._studies, self._pool, self._has_time = studies, pool, has_time
        self.running: dict[str, _Running] = {}
        self.error: Exception | None = None
        self._is_over = False

    @property
    def num_unfinished(self) -> int:
        num_to_come = 0 if self._is_over else sum(study.num_left for study in self._studies)
        return len(self.running) + num_to_come

    def suggest(self, trial_id: str) -> Any:
        if len(self.running) >= self._pool.size:
            return None
        open_studies = [s for s in self._studies if s.num_left and self._has_time(s.split)]
        if not open_studies or any(study.keeps_failing for study in self._studies):
            self._is_over = True
            return Searcher.FINISHED
        study = max(open_studies, key=lambda study: study.num_left)
        plan = study.propose()
        self.running[trial_id] = _Running(study, plan)
        return {"order": Order(self._pool.actor, plan)}

    def on_trial_complete(self, trial_id: str, result: Any = None, error: bool = False) -> None:
        trial = self.running.pop(trial_id)
        try:
            if error:
                raise SweepError(f"The process that follows {trial.plan.name} keeps failing.")
            trial.study.tell(ray.get(self._pool.actor.conclude.remote(trial.plan, trial.index)))
        except Exception as failure:  # Tune would blame the trial, and go on.
            self.error = failure

    def save(self, checkpoint_path: str) -> None:
        """The study's journal is already on disk."""


class _StudyScheduler(_Unsaved, FIFOScheduler):
    def __init__(self, searcher: _StudySearcher) -> None:
        super().__init__()  # type: ignore[no-untyped-call]
        self._searcher = searcher

    def on_trial_result(self, tune_controller: Any, trial: Any, result: dict[str, Any]) -> str:
        running = self._searcher.running[trial.trial_id]
        milestone, running.index = result["milestone"], result["index"]
        if isinstance(milestone, Ended):
            return self.STOP
        return (
            self.CONTINUE if running.study.lets_pass(running.plan.trial, milestone) else self.STOP
        )


class _Heartbeat(_Unsaved, tune.Callback):
    def __init__(self, searcher: _StudySearcher, beat: Callable[[int], None]) -> None:
        self._searcher, self._beat = searcher, beat

    def on_step_end(self, iteration: int, trials: list[Any], **info: Any) -> None:
        if self._searcher.error:
            raise self._searcher.error
        self._beat(self._searcher.num_unfinished)


def search(
    studies: Sequence[Study],
    pool: Pool,
    beat: Callable[[int], None],
    has_time: Callable[[int], bool],
) -> None:
    """Run the studies' trials, as many at once as the pool has groups.

    `beat` often hears how many are unfinished, and `has_time(split)` is asked before each.
    """
    os.environ.update(
        RAY_AIR_NEW_OUTPUT="0",  # The new reporter prints its tables at any verbosity.
        TUNE_DISABLE_AUTO_CALLBACK_LOGGERS="1",
        TUNE_DISABLE_SIGINT_HANDLER="1",
        TUNE_GLOBAL_CHECKPOINT_S="1000000000",
        TUNE_MAX_PENDING_TRIALS_PG=str(MAX_STARTING_TRIALS),
    )
    searcher = _StudySearcher(studies, pool, has_time)
    with TemporaryDirectory(prefix="cyclesweep-") as scratch:
        tune.Tuner(
            ChainTrial,
            tune_config=tune.TuneConfig(
                search_alg=searcher,
                scheduler=_StudyScheduler(searcher),
                num_samples=sum(study.num_left for study in studies),
                reuse_actors=True,
                trial_dirname_creator=lambda trial: trial.trial_id,
            ),
            run_config=tune.RunConfig(
                storage_path=scratch,
                verbose=0,
                callbacks=[_Heartbeat(searcher, beat)],
                failure_config=tune.FailureConfig(max_failures=MAX_TRIAL_RESTARTS),
                checkpoint_config=tune.CheckpointConfig(checkpoint_at_end=False),
            ),
        ).fit()
