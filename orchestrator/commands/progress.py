"""Showing a running sweep: a live block on a terminal, and plain lines in a job's log."""

import time
from collections import Counter
from datetime import timedelta
from statistics import fmean
from typing import Self

from rich.live import Live
from rich.text import Text

from orchestrator.commands.request import Experiment
from orchestrator.console import PLAIN_INTERVAL_S, console
from orchestrator.record.records import ChainRecord, State, winner


class Progress:
    def __init__(self, experiment: Experiment, records: list[ChainRecord]) -> None:
        self._experiment = experiment
        self._announced = {_attempt(record) for record in records if record.state.is_final}
        self._live = Live(console=console, transient=True, auto_refresh=False)
        self._printed_at = time.monotonic()

    def __enter__(self) -> Self:
        if console.is_terminal:
            self._live.start()
        return self

    def __exit__(self, *error: object) -> None:
        self._live.stop()

    def announce(self, records: list[ChainRecord]) -> None:
        """Print a line for each chain that has ended since the last call."""
        for record in records:
            if record.state.is_final and _attempt(record) not in self._announced:
                self._announced.add(_attempt(record))
                console.print(self._outcome(record))

    def show(
        self, records: list[ChainRecord], status: list[str], groups_up: int, left_s: float | None
    ) -> None:
        self.announce(records)
        running = [_activity(record) for record in records if record.state == State.RUNNING]
        left = [] if left_s is None else [f"about {timedelta(seconds=round(left_s))} left"]
        lines = [
            "[synthetic] " * self._experiment.synthetic + ", ".join([*status, *left]),
            *(running if groups_up else ["waiting for the workers to start"]),
        ]
        if console.is_terminal:
            self._live.update(Text("\n  ".join(lines), style="cyan"), refresh=True)
        elif time.monotonic() - self._printed_at >= PLAIN_INTERVAL_S:
            self._printed_at = time.monotonic()
            console.print(" | ".join(lines))

    def search_status(self, records: list[ChainRecord]) -> list[str]:
        experiment = self._experiment
        ended = Counter(r.state for r in records if r.state.is_final and not r.is_refit)
        parts = [f"trials {ended.total()}/{experiment.trials * len(experiment.splits)}"]
        parts += [
            f"{ended[state]} {state}" for state in (State.PRUNED, State.FAILED) if ended[state]
        ]
        if winners := [best for split in experiment.splits if (best := winner(records, split))]:
            score = fmean(best.score or 0 for best in winners)
            parts.append(f"best {experiment.data.description.metric} {score:.2f}")
        return parts

    def _outcome(self, record: ChainRecord) -> str:
        parts = []
        if record.assessment:
            metric = self._experiment.data.description.metric
            parts += [f"{subset} {m[metric]:.2f}" for subset, m in record.assessment.final.items()]
        elif record.state == State.COMPLETE:
            scores = ", ".join(f"{round_.score:.2f}" for round_ in record.action_rounds)
            parts.append(f"validation {scores}" if record.row else f"validation by cycle {scores}")
        elif record.state == State.PRUNED:
            parts.append(f"validation {record.score:.2f}")
        if record.reason:
            parts.append(record.reason)
        return f"{record.title} {record.state}: {'; '.join(parts)}"


def _attempt(record: ChainRecord) -> tuple[str, float]:
    """A chain that failed before is announced again when it is tried again."""
    return record.name, record.started_at


def _activity(record: ChainRecord) -> str:
    running = [round_ for round_ in record.rounds if round_.state == State.RUNNING]
    if not running:
        return f"{record.title}: {'predicting' if record.is_refit else 'between rounds'}"
    round_ = running[0]
    epoch = f", epoch {round_.epochs[-1].number} done" if round_.epochs else ""
    return f"{record.title}: {round_.step}{epoch}"
