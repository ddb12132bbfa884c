"""Which parts of a run's record MLflow has yet to get."""

from collections.abc import Iterator
from pathlib import Path

from orchestrator.record.records import ChainRecord, Record, State
from orchestrator.record.run import Run
from orchestrator.record.summary import Summary
from orchestrator.tracking.destination import Destination
from orchestrator.tracking.entries import (
    ROWS,
    SWEEP,
    Entry,
    RunPath,
    add_summary,
    chain_entries,
    rows_entry,
)
from trainables.files import digest
from trainables.inference.card import Card, intact_card


class Backlog:
    def __init__(self, destination: Destination, run: Run, sweep: Entry, metric: str) -> None:
        self.added: list[Entry] = []
        self.models: list[tuple[Path, Card]] = []
        self._destination, self._run, self._sweep, self._metric = destination, run, sweep, metric
        self._chains, self._rows = run.open_records(), run.open_records(of_rows=True)
        self._chains_before, self._rows_before = self._chains.all(), self._rows.all()
        starts = [chain.started_at for chain in self._chains_before]
        sweep.record.started_at = min([sweep.record.started_at, *starts])
        self._delivered: dict[str | RunPath, ChainRecord | Entry] = {}

    @property
    def state(self) -> State:
        return self._sweep.record.state

    def end(self, state: State) -> None:
        sweep = self._sweep.copy()
        sweep.record.end(state)
        sweep.files = [path for path in [self._run.report] if path.is_file()]
        if state == State.COMPLETE:
            sweep.record.ended_at = self._run.summary.stat().st_mtime
            summary = Summary.model_validate_json(self._run.summary.read_bytes())
            add_summary(sweep, summary)
            folders = (self._run.folder / split.model for split in summary.splits)
            self.models = [(folder, card) for folder in folders if (card := intact_card(folder))]
        self._sweep = sweep

    def has_changed(self) -> bool:
        """Whether this command has recorded anything."""
        return self._chains.all() != self._chains_before or self._rows.all() != self._rows_before

    def digest(self) -> str:
        """A hash of everything that there is to deliver."""
        chains = [(c.name, c.state, c.ended_at) for c in [*self._chains.all(), *self._rows.all()]]
        models = [card.checksum for _, card in self.models]
        return digest([chains, models, [entry.digest() for entry in [self._sweep, *self.added]]])

    def forget_deliveries(self) -> None:
        self._delivered.clear()

    def entries(self, *, has_finished_sweep: bool) -> Iterator[Entry]:
        """Parents come first. An entry counts as delivered once the next is asked for."""
        sweep, chains, rows = self._sweep, self._chains.all(), self._rows.all()
        # A command that trains nothing, perhaps for bad input, leaves a finished sweep as it was.
        if self.state == State.COMPLETE or not has_finished_sweep or chains != self._chains_before:
            yield from self._unless_delivered([sweep])
        if any(map(self._is_due, rows)):
            yield self._parent_of(rows)
        for chain in filter(self._is_due, [*chains, *rows]):
            yield from chain_entries(self._as_shown(chain), self._metric)
            self._delivered[chain.name] = chain
        yield from self._unless_delivered(self.added)

    def ending_of(self, path: RunPath) -> Record:
        """How a run that MLflow shows as running has ended, once the sweep has."""
        if path == SWEEP:
            return self._sweep.record
        if path == (ROWS,) and (rows := self._rows.all()):
            return self._parent_of(rows).record
        chain = self._rows.get(path[-1]) if path[0] == ROWS else self._chains.get(path[0])
        entries = chain_entries(self._as_shown(chain), self._metric) if chain else self.added
        cut_off = Record()
        cut_off.end(State.INTERRUPTED)
        return next((entry.record for entry in entries if entry.path == path), cut_off)

    def _unless_delivered(self, entries: list[Entry]) -> Iterator[Entry]:
        for entry in entries:
            if self._delivered.get(entry.path) is not entry:
                yield entry
                self._delivered[entry.path] = entry

    def _is_due(self, chain: ChainRecord) -> bool:
        return self._delivered.get(chain.name) is not chain or self._is_cut_off(chain)

    def _is_cut_off(self, chain: ChainRecord) -> bool:
        """A full disk can keep a record from saying that it was interrupted."""
        return chain.state == State.RUNNING and self.state != State.RUNNING

    def _parent_of(self, rows: list[ChainRecord]) -> Entry:
        return rows_entry([self._as_shown(row) for row in rows])

    def _as_shown(self, chain: ChainRecord) -> ChainRecord:
        if self._is_cut_off(chain):
            chain = chain.model_copy(deep=True)
            chain.end(State.INTERRUPTED)
        if not (chain.reason or chain.traceback):
            return chain
        hide = self._destination.without_credentials
        texts = {"reason": hide(chain.reason or ""), "traceback": hide(chain.traceback or "")}
        return chain.model_copy(update=texts)
