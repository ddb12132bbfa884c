"""Models saved as a worker saves them, and the predict command in this process."""

import csv
import shutil
from dataclasses import dataclass
from pathlib import Path

from typer.testing import CliRunner

from orchestrator.chains.jobs import Assess
from orchestrator.cli import app
from orchestrator.record.store import RoundStore
from orchestrator.workers.worker import perform
from tests.support import ALONE, sets, train_chain
from trainables.rounds import Trained


@dataclass
class Saved:
    """Its rounds and prepared data are gone."""

    model: Path
    recorded: Path

    @classmethod
    def of(cls, setup, parent):
        links, _ = train_chain(setup, parent / "rounds")
        saved = cls(parent / "model", parent / "recorded")
        job = Assess((Trained(setup, tuple(links)),), (), saved.recorded, saved.model)
        perform(job, RoundStore(parent / "rounds"), ALONE, None)
        for folder in (parent / "rounds", setup.data.folder.parent):
            shutil.rmtree(folder)
        return saved

    def predict(self, data, *arguments, **asked):
        return predict(self.model, data, self.model.with_name("out.csv"), *arguments, **asked)

    def refusal(self, data, *arguments, **asked):
        return refusal(self.model, data, self.model.with_name("no.csv"), *arguments, **asked)


def invoke(model, data, out, *arguments, **asked):
    words = ["predict", model, "--data", data, "--out", out, *arguments, *sets(**asked)]
    return CliRunner().invoke(app, list(map(str, words)), catch_exceptions=False)


def predict(model, data, out, *arguments, **asked):
    result = invoke(model, data, out, *arguments, **asked)
    assert result.exit_code == 0, result.output
    return rows_of(out)


def refusal(model, data, out, *arguments, **asked):
    result = invoke(model, data, out, *arguments, **asked)
    assert result.exit_code == 2, result.output
    return result.stderr


def rows_of(path):
    return list(csv.DictReader(path.read_text().splitlines()))


def best(rows, kind="action"):
    return [row for row in rows if row["kind"] == kind and int(row["rank"]) == 1]


def by_frame(rows):
    """A dense forecast, as the lines of the field's file."""
    runs = [(row["label"], int(row["first_frame"]), int(row["last_frame"])) for row in best(rows)]
    return [label for label, first, last in runs for _ in range(first, last + 1)]
