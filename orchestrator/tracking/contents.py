"""What one MLflow run holds, or should hold, within MLflow's limits."""

import json
import math
import re
from dataclasses import dataclass, field
from functools import lru_cache
from typing import TYPE_CHECKING, Self

from orchestrator.tracking.entries import Entry, Point
from trainables.files import digest

if TYPE_CHECKING:
    from mlflow import MlflowClient

MAX_NAME_LENGTH = 250
_MAX_VALUE_LENGTH = 5000
_FILES = "cyclesweep.files"


@dataclass
class Contents:
    """`points` are by name and step. An empty tag is one that the run should not have."""

    params: dict[str, str] = field(default_factory=dict)
    tags: dict[str, str] = field(default_factory=dict)
    points: dict[tuple[str, int], Point] = field(default_factory=dict)

    @classmethod
    def wanted(cls, entry: Entry) -> Self:
        record, points = entry.record, entry.curves
        if record.state.is_final and (time := record.ended_at):
            results = [Point(n, v, 0, time) for n, v in entry.results.items() if v is not None]
            points = points + results
        files = [*entry.artifacts, *(path.name for path in entry.files)]
        tags = {**entry.tags, "state": record.state.value}
        return cls(
            _legal_texts(entry.params),
            _legal_texts({**tags, _FILES: json.dumps(files)} if files else tags),
            {(_legal_name(p.name), p.step): p for p in points if math.isfinite(p.value)},
        )

    @classmethod
    def held(cls, client: "MlflowClient", run_id: str) -> Self:
        data = client.get_run(run_id).data
        history = [m for name in data.metrics for m in client.get_metric_history(run_id, name)]
        points = {
            (metric.key, metric.step): Point(metric.key, metric.value, metric.step, 0)
            for metric in sorted(history, key=lambda metric: metric.timestamp)
        }
        return cls(data.params, data.tags, points)

    def beyond(self, held: "Contents") -> "Contents":
        """What is left to send. An epoch that is trained again to the same values is not new."""
        return Contents(
            {name: value for name, value in self.params.items() if name not in held.params},
            {name: value for name, value in self.tags.items() if held.tags.get(name, "") != value},
            {
                place: point
                for place, point in self.points.items()
                if place not in held.points or held.points[place].value != point.value
            },
        )

    def contradicts(self, held: "Contents", *, is_final: bool) -> bool:
        """Whether `held` has something untrue that MLflow can neither change nor remove.

        A chain that continues is recorded afresh from its start, so until its end it may lack
        what it had before.
        """
        if any(held.params.get(name, value) != value for name, value in self.params.items()):
            return True
        if any(held.points.get(place, p).value != p.value for place, p in self.points.items()):
            return True
        return is_final and not (
            held.points.keys() <= self.points.keys() and held._files() <= self._files()
        )

    def add(self, sent: "Contents") -> None:
        self.params |= sent.params
        self.tags |= sent.tags
        self.points |= sent.points

    def _files(self) -> set[str]:
        return set(json.loads(self.tags.get(_FILES, "[]")))


def _legal_texts(texts: dict[str, str]) -> dict[str, str]:
    """PostgreSQL stores no NUL."""
    return {_legal_name(k): v.replace("\0", "")[:_MAX_VALUE_LENGTH] for k, v in texts.items()}


@lru_cache(maxsize=1024)
def _legal_name(name: str) -> str:
    """Names come from users' tables too. One that must change gets a hash, to stay apart."""
    parts = (re.sub(r"[^\w. -]|^\.+|^$", "_", part) for part in name.split("/"))
    legal = "/".join(parts)[: MAX_NAME_LENGTH - 10]
    return name if legal == name else f"{legal}-{digest(name)[:6]}"
