"""Bringing MLflow's runs up to date with entries. Writing an entry twice changes nothing."""

from collections.abc import Callable
from pathlib import Path

from mlflow.entities import Metric, Param, RunTag

from orchestrator.record.run import Definition
from orchestrator.tracking.catalogue import STAMP, UNFINISHED, Catalogue, in_ms
from orchestrator.tracking.connection import open_client, open_experiment
from orchestrator.tracking.contents import MAX_NAME_LENGTH, Contents
from orchestrator.tracking.destination import Destination
from orchestrator.tracking.entries import SWEEP, Entry, RunPath
from orchestrator.tracking.registry import Registry
from trainables.inference.card import Card

# MLflow divides a larger batch among several requests, and sends the tags first.
_BATCH_POINTS, _BATCH_TEXTS = 800, 99


class Writer:
    """Looks at MLflow once, and from then on knows what it has sent.

    A call that fails may have taken effect, or may yet. That run's contents are therefore left to
    the next writer, which looks again.
    """

    def __init__(
        self,
        destination: Destination,
        definition: Definition,
        run_name: str,
        on_progress: Callable[[], None],
    ) -> None:
        self._client = open_client(destination)
        name = definition.dataset_name[:MAX_NAME_LENGTH]
        experiment_id = open_experiment(self._client, name, destination.artifact_location)
        # A copy of a run's folder has the same id, and is another sweep.
        self.catalogue = Catalogue(self._client, experiment_id, f"{definition.id}/{run_name}")
        self.catalogue.load(on_progress)
        self._shared_tags = {
            "data_fingerprint": definition.data_fingerprint,
            "synthetic": str(definition.synthetic).lower(),
        }
        self._on_progress = on_progress
        # With the id, no other sweep of this name can become the model's latest version.
        self._model_name = f"{run_name}-{definition.id[:6]}"
        self._held: dict[RunPath, Contents] = {}  # Of running runs alone, so memory stays flat.
        self._in_doubt: set[RunPath] = set()

    def check_connection(self) -> None:
        self._client.get_experiment(self.catalogue.experiment_id)

    def has_finished_sweep(self) -> bool:
        sweep = self.catalogue.runs.get(SWEEP)
        return sweep is not None and sweep.ending[0] == "FINISHED"

    def write(self, entry: Entry) -> None:
        """The status goes first, so that it is true even if the rest is refused."""
        path, runs = entry.path, self.catalogue.runs
        if path in runs:
            self.catalogue.set_status(path, entry.record)
        if path in self._in_doubt or (path != SWEEP and path[:-1] not in runs):
            return
        self._in_doubt.add(path)
        stamp = entry.digest() if entry.record.ended_at else UNFINISHED
        if stamp == UNFINISHED or path not in runs or runs[path].stamp != stamp:
            self._fill(entry, stamp)
        self.catalogue.nest(path)
        self._in_doubt.remove(path)

    def _fill(self, entry: Entry, stamp: str) -> None:
        path, wanted = entry.path, Contents.wanted(entry)
        wanted.tags |= {**self._shared_tags, STAMP: UNFINISHED}
        held = self._open_run(entry, wanted)
        run, new = self.catalogue.runs[path], wanted.beyond(held)
        is_one_request = (
            len(new.points) <= _BATCH_POINTS
            and len(new.params) + len(new.tags) <= _BATCH_TEXTS
            and not (entry.artifacts or entry.files)
        )
        if is_one_request and stamp != UNFINISHED:
            new.tags[STAMP] = stamp
        self._log(run.run_id, new)
        if stamp == UNFINISHED:
            held.add(new)
            self._held[path] = held
        elif not is_one_request:
            for name, text in entry.artifacts.items():
                self._client.log_text(run.run_id, text, name)
            for file in entry.files:
                self._client.log_artifact(run.run_id, str(file))
            self._client.set_tag(run.run_id, STAMP, stamp, synchronous=True)
        run.stamp = stamp

    def _open_run(self, entry: Entry, wanted: Contents) -> Contents:
        """Find or create a run that can come to hold what is wanted, and say what it holds now."""
        path, record, held = entry.path, entry.record, self._held.pop(entry.path, None)
        if run := self.catalogue.runs.get(path):
            held = held or Contents.held(self._client, run.run_id)
            # An extended sweep keeps its run, in which the newest results count.
            if path == SWEEP or not wanted.contradicts(held, is_final=record.state.is_final):
                return held
            self.catalogue.remove(path)
        tags = {name: value for name, value in wanted.tags.items() if value}
        self.catalogue.create(path, entry.name[:MAX_NAME_LENGTH], record, tags)
        self.catalogue.set_status(path, record)
        return Contents(tags=tags)

    def _log(self, run_id: str, new: Contents) -> None:
        for name in (name for name, value in new.tags.items() if not value):
            self._client.delete_tag(run_id, name)
        self._client.log_batch(
            run_id,
            [Metric(name, p.value, in_ms(p.time), p.step) for (name, _), p in new.points.items()],
            [Param(*pair) for pair in new.params.items()],
            [RunTag(name, value) for name, value in new.tags.items() if value],
            synchronous=True,
        )

    def register(self, folder: Path, card: Card) -> str:
        """As an output of the sweep's run. Returns the model's URI."""
        catalogue, name = self.catalogue, f"{self._model_name}-{folder.name}"
        run_id = catalogue.runs[SWEEP].run_id
        registry = Registry(self._client, catalogue.experiment_id, run_id, self._on_progress)
        return registry.register(name, folder, card, self._shared_tags)

    def remove_other_children(self, entry: Entry) -> None:
        """A chain that was continued may have ended without a round that it had before."""
        if entry.children is not None and entry.record.state.is_final:
            for path in self.catalogue.children.get(entry.path, set()) - entry.children:
                self.catalogue.remove(path)
                self._held.pop(path, None)
