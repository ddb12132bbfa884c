"""Carrying the backlog to MLflow, and trying again when that fails. Nothing here raises."""

import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

from orchestrator.record.run import Definition
from orchestrator.tracking.backlog import Backlog
from orchestrator.tracking.destination import Destination
from orchestrator.tracking.entries import RunPath
from orchestrator.tracking.problems import explain

if TYPE_CHECKING:
    from orchestrator.tracking.writer import Writer


class Courier:
    """`problem` is the first thing that went wrong since it last looked at MLflow afresh."""

    def __init__(
        self, destination: Destination, definition: Definition, run_name: str, backlog: Backlog
    ) -> None:
        self._destination, self._definition = destination, definition
        self._run_name, self._backlog = run_name, backlog
        self._writer: Writer | None = None
        self.problem: str | None = None
        self.model_uris: list[str] = []
        self.is_connected = False
        self.active_at = time.monotonic()

    @property
    def experiment_id(self) -> str | None:
        return self._writer.catalogue.experiment_id if self._writer else None

    def connect(self) -> None:
        """Look at what MLflow holds now, and compare all of the record with it."""
        self.problem, self.is_connected = None, False
        with self.noting_problems():
            from orchestrator.tracking.writer import Writer  # MLflow loads while Ray starts.

            self._writer = Writer(self._destination, self._definition, self._run_name, self._beat)
            self._backlog.forget_deliveries()
            self.is_connected = True

    def deliver(self, may_go_on: Callable[[], bool]) -> bool:
        """Whether everything arrived. It stops only between runs, when each status is true."""
        if not (self.is_connected and (writer := self._writer)):
            return False
        with self.noting_problems():
            while writer.catalogue.duplicates:
                with self._one_run(writer):
                    writer.catalogue.discard(writer.catalogue.duplicates.pop())
            for entry in self._backlog.entries(has_finished_sweep=writer.has_finished_sweep()):
                if not may_go_on():
                    return False
                with self._one_run(writer):
                    writer.write(entry)
                    writer.remove_other_children(entry)
            self.model_uris = []
            for folder, card in self._backlog.models:
                if not may_go_on():
                    return False
                with self._one_run(writer):
                    self.model_uris.append(writer.register(folder, card))
        return not self.problem

    def end_running(self) -> None:
        """Correct each run that shows as running, all at once: the process may soon be killed."""
        if not (writer := self._writer):
            return

        def end(path: RunPath) -> None:
            with self.noting_problems():
                writer.catalogue.set_status(path, self._backlog.ending_of(path))

        paths = writer.catalogue.running()
        threads = [threading.Thread(target=end, args=[path], daemon=True) for path in paths]
        for thread in threads:
            thread.start()
        for thread in threads:
            thread.join()

    def confirm(self) -> bool:
        """Whether nothing has changed in MLflow behind our back."""
        with self.noting_problems():
            return self._writer is not None and not self._writer.catalogue.is_outdated()
        return False

    @contextmanager
    def noting_problems(self) -> Iterator[None]:
        try:
            yield
        except Exception as error:  # Whatever goes wrong with MLflow, the sweep goes on.
            self._note(error)

    @contextmanager
    def _one_run(self, writer: "Writer") -> Iterator[None]:
        """If MLflow still answers after a failure, it refused this run alone."""
        try:
            yield
        except Exception as error:
            self._note(error)
            self.is_connected = False
            writer.check_connection()
            self.is_connected = True
        self._beat()

    def _note(self, error: Exception) -> None:
        experiment = self._definition.dataset_name
        self.problem = self.problem or explain(error, self._destination, experiment)

    def _beat(self) -> None:
        self.active_at = time.monotonic()
