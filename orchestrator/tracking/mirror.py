"""The thread that copies a run's record to MLflow. Training never waits for it."""

import math
import sys
import threading
import time

from orchestrator.commands.request import Experiment
from orchestrator.console import say
from orchestrator.record.records import State
from orchestrator.record.run import Definition, Run
from orchestrator.tracking.backlog import Backlog
from orchestrator.tracking.courier import Courier
from orchestrator.tracking.destination import Destination, configure_mlflow
from orchestrator.tracking.entries import Entry, sweep_entry
from orchestrator.tracking.receipt import Receipt

INTERVAL_S = 3
MAX_RETRY_INTERVAL_S = 300
PATIENCE_S = 45
"""How long a sweep that has ended waits for MLflow's next answer."""
HURRY_S = 2
"""How long an interrupted sweep goes on delivering. `ray job stop` may kill it after 3 s."""
INTERRUPTED_PATIENCE_S = 5
NOTICE_AFTER_S = 10
_LAST_ATTEMPTS = 3


class Mirror:
    def __init__(
        self, destination: Destination, run: Run, definition: Definition, experiment: Experiment
    ) -> None:
        configure_mlflow()
        self._destination, self._run = destination, run
        description = experiment.data.description
        sweep = sweep_entry(run.name, definition, description)
        self._backlog = Backlog(destination, run, sweep, description.metric)
        self._courier = Courier(destination, definition, run.name, self._backlog)
        self._receipt = Receipt.read(run, destination.file) if destination.file else None
        self._had_trouble = self._is_up_to_date = False
        self._stop_at = math.inf
        self._closing = threading.Event()
        self._thread = threading.Thread(target=self._follow, name="mlflow-mirror", daemon=True)
        self._thread.start()

    def add(self, entries: list[Entry]) -> None:
        """Deliver these too, each after its parent."""
        self._backlog.added += entries

    def close(self, state: State) -> None:
        """Deliver the rest: briefly if interrupted, and else for as long as MLflow answers."""
        now = self._courier.active_at = time.monotonic()
        self._closing.set()
        # A sweep is complete even if Ctrl-C stops its tables.
        is_hurried = state == State.INTERRUPTED or isinstance(sys.exception(), KeyboardInterrupt)
        if is_hurried:
            self._stop_at = now + HURRY_S
        # The first thread may be waiting for an answer, which must not delay the statuses.
        finishing = threading.Thread(target=self._finish, args=[state], daemon=True)
        finishing.start()
        try:
            if is_hurried:
                finishing.join(INTERRUPTED_PATIENCE_S)
            else:
                self._wait_for(finishing)
        finally:
            self._stop_at = -math.inf
            if not self._is_up_to_date:
                why = f": {problem}" if (problem := self._courier.problem) else "."
                say("MLflow", f"is not up to date{why} The same command delivers the rest")

    def say_where(self) -> None:
        for uri in (self._receipt or self._courier).model_uris:
            say("Registered", uri)
        if command := self._destination.ui_command:
            say("MLflow UI", command)
        if experiment_id := (self._receipt or self._courier).experiment_id:
            has_table = any(entry.tags.get("kind") == "table" for entry in self._backlog.added)
            kind = "table" if has_table else "trial"
            say("Open", self._destination.runs_page(experiment_id, kind))

    def _wait_for(self, finishing: threading.Thread) -> None:
        notice_at = time.monotonic() + NOTICE_AFTER_S
        while finishing.is_alive() and time.monotonic() - self._courier.active_at < PATIENCE_S:
            if time.monotonic() > notice_at:
                say("MLflow", "is catching up. After Ctrl-C, the same command delivers the rest")
                notice_at = math.inf
            finishing.join(timeout=0.5)

    def _follow(self) -> None:
        courier, retry_s, connect_at = self._courier, 0.0, 0.0
        with courier.noting_problems():
            while self._receipt and not self._backlog.has_changed():
                if self._closing.wait(INTERVAL_S):
                    return
        self._receipt = None
        while not self._closing.is_set():
            is_fresh = time.monotonic() >= connect_at
            if is_fresh:
                courier.connect()
                connect_at = math.inf
            has_arrived = courier.deliver(lambda: not self._closing.is_set())
            self._had_trouble |= bool(courier.problem)
            if self._closing.is_set():
                return
            if courier.problem and connect_at == math.inf:
                if is_fresh:  # Else it may be one lost reply, which is not worth a message.
                    if not retry_s:
                        say("MLflow", f"cannot be written to: {courier.problem} Training goes on")
                    retry_s = min(2 * retry_s or INTERVAL_S, MAX_RETRY_INTERVAL_S)
                connect_at = time.monotonic() + retry_s
            elif has_arrived and retry_s:
                say("MLflow", "is up to date again")
                retry_s = 0
            self._closing.wait(INTERVAL_S)

    def _finish(self, state: State) -> None:
        courier, backlog, store = self._courier, self._backlog, self._destination.file
        with courier.noting_problems():
            backlog.end(state)
            courier.end_running()
            self._thread.join()
            if self._receipt and self._receipt.record == backlog.digest():
                self._is_up_to_date = True
                return
            self._receipt = None
            self._is_up_to_date = self._deliver_the_rest()
            if self._is_up_to_date and state == State.COMPLETE and store:
                assert courier.experiment_id
                uris, record = courier.model_uris, backlog.digest()
                Receipt.of(courier.experiment_id, uris, store, record).write(self._run)

    def _deliver_the_rest(self) -> bool:
        """After any trouble it ends with a fresh look, as a failed call may have taken effect."""
        courier = self._courier

        def may_go_on() -> bool:
            return time.monotonic() < self._stop_at

        def attempt() -> bool:
            courier.end_running()
            return courier.deliver(may_go_on) and courier.confirm()

        if courier.is_connected and attempt() and not self._had_trouble:
            return True
        for _ in range(_LAST_ATTEMPTS):
            if not may_go_on():
                break
            courier.connect()
            if not courier.is_connected:
                break
            if attempt():
                return True
        return False
