"""A sweep's MLflow runs: one for each path, found again by its tags, nested, and with a status."""

from collections import defaultdict
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from urllib.parse import quote, unquote

from mlflow import MlflowClient, MlflowException
from mlflow.entities import Run, RunTag, ViewType

from orchestrator.record.records import Record, State
from orchestrator.tracking.entries import RunPath

STAMP = "cyclesweep.stamp"
"""The hash of all that an ended run holds. It is set last, so a run that has it lacks nothing."""
UNFINISHED = "unfinished"

_OWNER = "cyclesweep.run"
_PATH = "cyclesweep.path"
_PARENT = "mlflow.parentRunId"
_RUNNING = "RUNNING"
_STATUS = {
    State.RUNNING: _RUNNING,
    State.COMPLETE: "FINISHED",
    State.PRUNED: "KILLED",
    State.INTERRUPTED: "KILLED",
    State.FAILED: "FAILED",
}
_PAGE_SIZE = 250


@dataclass(slots=True)
class Listing:
    """The little that stays in memory of every run."""

    run_id: str
    parent_id: str | None
    ending: tuple[str, int]
    stamp: str
    size: int

    @classmethod
    def of(cls, run: Run) -> "Listing":
        info, data = run.info, run.data
        ending, size = (info.status, info.end_time or 0), len(data.params) + len(data.metrics)
        return cls(info.run_id, data.tags.get(_PARENT), ending, data.tags.get(STAMP, ""), size)


class Catalogue:
    def __init__(self, client: MlflowClient, experiment_id: str, owner: str) -> None:
        self.client, self.experiment_id, self._owner = client, experiment_id, owner
        self.runs: dict[RunPath, Listing] = {}
        self.children: dict[RunPath, set[RunPath]] = defaultdict(set)
        self.duplicates: list[str] = []

    def load(self, on_progress: Callable[[], None]) -> None:
        """A request that timed out may still have made a run, so the fullest of a path counts."""
        found: dict[RunPath, dict[str, Listing]] = defaultdict(dict)
        for run in self._search():
            path = tuple(map(unquote, run.data.tags.get(_PATH, "/?").split("/")[1:]))
            found[path][run.info.run_id] = Listing.of(run)
            on_progress()
        for path, listings in found.items():
            *others, fullest = sorted(listings.values(), key=lambda listing: listing.size)
            self._list(path, fullest)
            self.duplicates += [other.run_id for other in others]

    def running(self) -> list[RunPath]:
        return [path for path, run in self.runs.copy().items() if run.ending[0] == _RUNNING]

    def is_outdated(self) -> bool:
        """Whether, with every run ended, a user has deleted one or a late request has made one."""
        deleted = {run.info.run_id for run in self._search(view=ViewType.DELETED_ONLY)}
        return any(run.run_id in deleted for run in self.runs.values()) or any(
            self._search(f" and attributes.status = '{_RUNNING}'")
        )

    def create(self, path: RunPath, name: str, record: Record, tags: dict[str, str]) -> None:
        tags = {**tags, _OWNER: self._owner, _PATH: "/".join(["", *(quote(p, " ") for p in path)])}
        if path:
            tags[_PARENT] = self.runs[path[:-1]].run_id
        run = self.client.create_run(self.experiment_id, in_ms(record.started_at), tags, name)
        self._list(path, Listing.of(run))

    def set_status(self, path: RunPath, record: Record) -> None:
        """An end time cannot be removed from a run that continues, but 0 reads as none."""
        run, ending = self.runs[path], (_STATUS[record.state], in_ms(record.ended_at or 0))
        if run.ending != ending:
            self.client.set_terminated(run.run_id, *ending)
            run.ending = ending

    def nest(self, path: RunPath) -> None:
        """Follow a parent that was made again."""
        run = self.runs[path]
        if path and run.parent_id != (parent_id := self.runs[path[:-1]].run_id):
            self.client.set_tag(run.run_id, _PARENT, parent_id, synchronous=True)
            run.parent_id = parent_id

    def remove(self, path: RunPath) -> None:
        self.discard(self.runs[path].run_id)
        del self.runs[path]
        self.children[path[:-1]].discard(path)

    def discard(self, run_id: str) -> None:
        try:
            self.client.delete_run(run_id)
        except MlflowException as error:
            if error.error_code != "PERMISSION_DENIED":
                raise
            # Those who may edit an experiment need not be allowed to delete from it.
            self.client.set_terminated(run_id, "KILLED")
            tags = {"kind": "discarded", "state": "discarded", _OWNER: "none", _PARENT: ""}
            self.client.log_batch(run_id, tags=[RunTag(*t) for t in tags.items()], synchronous=True)

    def _list(self, path: RunPath, listing: Listing) -> None:
        self.runs[path] = listing
        if path:
            self.children[path[:-1]].add(path)

    def _search(self, condition: str = "", view: int = ViewType.ACTIVE_ONLY) -> Iterator[Run]:
        query, token = f"tags.`{_OWNER}` = '{self._owner}'{condition}", None
        while True:
            page = self.client.search_runs(
                [self.experiment_id], query, view, _PAGE_SIZE, page_token=token
            )
            yield from page
            if not (token := page.token):
                return


def in_ms(seconds: float) -> int:
    return int(seconds * 1000)
