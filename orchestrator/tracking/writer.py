"""Bringing MLflow's runs up to date with entries. Writing an entry twice changes nothing."""

from dataclasses import dataclass, field

from filelock import FileLock
from mlflow import MlflowClient
from mlflow.entities import LifecycleStage, Metric, Param, Run, RunTag

from orchestrator.records import State
from orchestrator.run import Definition
from orchestrator.tracking.destination import Destination
from orchestrator.tracking.entries import Entry, Point

_STATUS = {
    State.RUNNING: "RUNNING",
    State.COMPLETE: "FINISHED",
    State.PRUNED: "KILLED",
    State.INTERRUPTED: "KILLED",
    State.FAILED: "FAILED",
}
_MAX_TAG_LENGTH = 5000
_PATH = "cyclesweep.path"
_WRITTEN = "cyclesweep.written"  # Set last, so a run that has it lacks nothing.


@dataclass
class _Known:
    """What MLflow already holds of a run."""

    run_id: str
    status: str = "RUNNING"
    tags: dict[str, str] = field(default_factory=dict)
    is_new: bool = False
    has_params: bool = False
    last_steps: dict[str, int] = field(default_factory=dict)


class Writer:
    def __init__(self, destination: Destination, definition: Definition) -> None:
        # Processes that create one SQLite store together crash, and so do two new experiments.
        with FileLock(destination.home.path / ".mlflow.lock"):
            self._client = MlflowClient(destination.uri)
            self.experiment_id = self._experiment(definition.dataset_name, destination)
        self._shared_tags = {
            "cyclesweep.run": definition.id,
            "data_fingerprint": definition.data_fingerprint,
            "synthetic": str(definition.synthetic).lower(),
        }
        self._known = {
            run.data.tags[_PATH]: _Known(run.info.run_id, run.info.status, run.data.tags)
            for run in self._existing_runs(definition)
        }

    def has_ended(self, entry: Entry) -> bool:
        known = self._known.get(_joined(entry.path))
        return known is not None and known.status != "RUNNING"

    def write(self, entry: Entry) -> None:
        known = self._known.get(_joined(entry.path)) or self._create(entry)
        record, status = entry.record, _STATUS[entry.record.state]
        stamp = f"{record.state} at {record.ended_at}"
        if known.status == status and known.tags.get(_WRITTEN) == stamp:
            return
        self._log(entry, known)
        for name, text in entry.artifacts.items():
            self._client.log_text(known.run_id, text, name)
        for path in entry.files:
            self._client.log_artifact(known.run_id, str(path))
        if record.ended_at:
            self._client.set_terminated(known.run_id, status, _milliseconds(record.ended_at))
            self._client.set_tag(known.run_id, _WRITTEN, stamp, synchronous=True)
            known.tags[_WRITTEN] = stamp
        elif known.status != status:
            self._client.update_run(known.run_id, status)
        known.status = status

    def _log(self, entry: Entry, known: _Known) -> None:
        """Send what is new, in one batch."""
        points = [p for p in entry.curves if p.step > self._last_step(known, p.name)]
        if entry.record.state.is_final and (ended_at := entry.record.ended_at):
            results = entry.results.items()
            points += [Point(name, v, 0, ended_at) for name, v in results if v is not None]
        params = [] if known.has_params else [Param(*pair) for pair in entry.params.items()]
        tags = {
            name: value[:_MAX_TAG_LENGTH]
            for name, value in {**entry.tags, "state": entry.record.state.value}.items()
            if known.tags.get(name, "") != value
        }
        if points or params or tags:
            self._client.log_batch(
                known.run_id,
                [Metric(p.name, p.value, _milliseconds(p.time), p.step) for p in points],
                params,
                [RunTag(*pair) for pair in tags.items()],
                synchronous=True,
            )
        known.has_params = True
        known.tags |= tags
        known.last_steps |= {point.name: point.step for point in points}

    def _last_step(self, known: _Known, name: str) -> int:
        if name not in known.last_steps:
            history = [] if known.is_new else self._client.get_metric_history(known.run_id, name)
            known.last_steps[name] = max((metric.step for metric in history), default=-1)
        return known.last_steps[name]

    def _create(self, entry: Entry) -> _Known:
        tags = {**self._shared_tags, _PATH: _joined(entry.path)}
        if entry.path:
            tags["mlflow.parentRunId"] = self._known[_joined(entry.path[:-1])].run_id
        run = self._client.create_run(
            self.experiment_id, _milliseconds(entry.record.started_at), tags, entry.name
        )
        known = self._known[_joined(entry.path)] = _Known(run.info.run_id, is_new=True)
        return known

    def _experiment(self, name: str, destination: Destination) -> str:
        if not (experiment := self._client.get_experiment_by_name(name)):
            kind = {"mlflow.experimentKind": "custom_model_development"}
            return self._client.create_experiment(name, destination.artifact_location, kind)
        if experiment.lifecycle_stage == LifecycleStage.DELETED:
            self._client.restore_experiment(experiment.experiment_id)
        return str(experiment.experiment_id)

    def _existing_runs(self, definition: Definition) -> list[Run]:
        runs: list[Run] = []
        token = None
        while True:
            page = self._client.search_runs(
                [self.experiment_id],
                f"tags.`cyclesweep.run` = '{definition.id}'",
                page_token=token,
            )
            runs += page
            if not (token := page.token):
                return runs


def _joined(path: tuple[str, ...]) -> str:
    return "/" + "/".join(path)


def _milliseconds(seconds: float) -> int:
    return int(seconds * 1000)
