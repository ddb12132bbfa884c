"""The thread that copies a run's record to MLflow. Training never waits for it."""

import logging
import os
import threading
import time
from typing import TYPE_CHECKING

from orchestrator.console import say
from orchestrator.records import ChainRecord, Record, State
from orchestrator.request import Experiment
from orchestrator.run import Definition, Run, code_version
from orchestrator.summary import Summary
from orchestrator.tracking.destination import Destination, without_credentials
from orchestrator.tracking.entries import Entry, add_summary, chain_entries, rows_entry

if TYPE_CHECKING:
    from orchestrator.tracking.writer import Writer

INTERVAL_S = 3
PATIENCE_S = 45


class Mirror:
    def __init__(
        self, destination: Destination, run: Run, definition: Definition, experiment: Experiment
    ) -> None:
        # With MLflow's defaults, one call to a server that is down blocks for four minutes.
        os.environ.setdefault("MLFLOW_HTTP_REQUEST_MAX_RETRIES", "0")
        os.environ.setdefault("MLFLOW_HTTP_REQUEST_TIMEOUT", "20")
        os.environ.setdefault("MLFLOW_LOGGING_LEVEL", logging.getLevelName(logging.ERROR))
        os.environ.setdefault("MLFLOW_SUPPRESS_PRINTING_URL_TO_STDOUT", "true")
        self._destination, self._definition = destination, definition
        self._metric = experiment.data.description.metric
        self._run, self._records = run, run.open_records()
        self._rows = run.open_records(of_rows=True)
        self._tables: list[Entry] = []
        self._records_before = self._records.all()
        self._final_state = State.INTERRUPTED
        self._sweep = Entry(
            path=(),
            name=run.name + " (synthetic)" * definition.synthetic,
            record=Record(),
            params=definition.settings,
            tags={
                "kind": "sweep",
                "metric": self._metric,
                "code_version": code_version(),
                **{f"data.{name}": f for name, f in experiment.data.description.facts.items()},
            },
        )
        self._writer: Writer | None = None
        self._written: dict[str, ChainRecord] = {}
        self._problem: str | None = None
        self._active_at = time.monotonic()
        self._closing = threading.Event()
        self._thread = threading.Thread(target=self._loop, name="mlflow-mirror", daemon=True)
        self._thread.start()

    def add(self, entries: list[Entry]) -> None:
        """Deliver these too, each after its parent."""
        self._tables = [*self._tables, *entries]

    def close(self, state: State) -> None:
        """Deliver the rest, for as long as MLflow keeps answering."""
        self._final_state = state
        self._active_at = time.monotonic()
        self._closing.set()
        while self._thread.is_alive() and time.monotonic() - self._active_at < PATIENCE_S:
            self._thread.join(timeout=1)
        if self._thread.is_alive() or self._problem:
            say(
                "MLflow",
                "is not up to date. Once it works, the same command delivers the rest",
            )

    def say_where(self) -> None:
        if command := self._destination.ui_command:
            say("MLflow UI", command)
        if self._writer:
            kind = "table" if self._tables else "trial"
            say("Open", self._destination.runs_page(self._writer.experiment_id, kind))

    def _loop(self) -> None:
        while not self._closing.is_set():
            self._try_to_write()
            self._closing.wait(INTERVAL_S)
        self._sweep.record.end(self._final_state)
        if self._final_state == State.COMPLETE:
            self._sweep.record.ended_at = self._run.summary.stat().st_mtime
            add_summary(self._sweep, Summary.model_validate_json(self._run.summary.read_bytes()))
        self._try_to_write()

    def _try_to_write(self) -> None:
        try:
            self._write()
            self._problem = None
        except Exception as error:  # Whatever goes wrong with MLflow, the sweep goes on.
            # A lost reply may have created a run, so the next attempt asks what exists.
            self._writer, self._written = None, {}
            problem = without_credentials(str(error)).strip().partition("\n")[0][:300]
            if not self._problem:
                say("MLflow", f"cannot be written to, and will be tried again: {problem}")
            self._problem = problem or type(error).__name__

    def _write(self) -> None:
        from orchestrator.tracking.writer import Writer  # MLflow loads while Ray starts.

        writer = self._writer = self._writer or Writer(self._destination, self._definition)
        records, is_complete = self._records.all(), self._sweep.record.state == State.COMPLETE
        # A command that trains nothing, perhaps for bad input, leaves an ended sweep as it was.
        if is_complete or records != self._records_before or not writer.has_ended(self._sweep):
            writer.write(self._sweep)

        def write(entries: list[Entry]) -> None:
            for entry in entries:
                writer.write(entry)
                self._active_at = time.monotonic()

        if rows := self._rows.all():
            write([rows_entry(rows)])
        for record in [*records, *rows]:
            if self._written.get(record.name) is not record:
                write(chain_entries(record, self._metric))
                self._written[record.name] = record
        write(self._tables)
