"""Running the troubled sweep as a real command, and checking what it leaves."""

import json
import math
import os
import signal
import subprocess
import sys
from contextlib import suppress
from itertools import count

import psutil
import pytest

from orchestrator.commands.request import Request, resolve
from orchestrator.record.home import Home
from orchestrator.record.records import State
from orchestrator.record.run import Run
from orchestrator.search.refit import pending_refits
from orchestrator.search.study import Study
from orchestrator.space import load_sweep
from tests.drills import troubled
from tests.support import ROOT, mlflow_runs, summary_of, wait_until
from tests.without_ray import orchestrate
from trainables.datasets.mstcn import demo as mstcn_demo

STATUS = {State.COMPLETE: "FINISHED", State.PRUNED: "KILLED", State.FAILED: "FAILED"}
PROCESSES = {
    "worker": "ray::RayTrainWorker",
    "trial": "ray::ChainTrial",
    "actor": "ray::Orchestrator",
    "controller": "ray::TrainController",
}


class Drill:
    def __init__(self, folder):
        self.folder, self.data, self.home = folder, folder / "data", folder / "home"
        self.run = Run(self.home / "sweeps" / "troubled")
        self.variables = {"DRILL_FOLDER": str(folder), "PYTHONPATH": str(ROOT)}
        self._logs = (folder / f"driver{number}.log" for number in count())
        self.data.mkdir(parents=True)
        mstcn_demo.write_demo(self.data)
        (folder / "ledger").touch()
        self.order()

    def order(self, step_s=0.05, faults=(), held_step=math.inf):
        """`faults` are those of the trials from 1 on."""
        draft = self.folder / "draft"
        orders = {"step_s": step_s, "faults": dict(enumerate(faults, 1)), "held_step": held_step}
        draft.write_text(json.dumps(orders))
        draft.replace(self.folder / "orders.json")

    def command(self, *options):
        sweep = [sys.executable, "-m", "orchestrator.sweep", troubled.__file__, "--seeds=1"]
        return [*sweep, f"--data={self.data}", f"--home={self.home}", *options]

    def start(self, command, environment):
        signal.signal(signal.SIGINT, signal.default_int_handler)  # A background job ignores it.
        self.log = next(self._logs)
        with self.log.open("w") as output:
            variables = {**environment, **self.variables, "PYTHONUNBUFFERED": "1"}
            self.driver = subprocess.Popen(command, env=variables, stdout=output, stderr=output)

    def end(self, status=0):
        """What the command printed."""
        assert self.driver.wait(timeout=400) == status, self.log.read_text()
        assert "Traceback" not in self.log.read_text(), self.log.read_text()
        return self.log.read_text()

    def ledger(self):
        """One entry for each step that a worker has begun in a base round."""
        return list(map(json.loads, (self.folder / "ledger").read_text().split("\n")[:-1]))

    def wait_for(self, condition):
        wait_until(lambda: condition() or self.driver.poll() is not None)
        assert condition(), self.log.read_text()

    def wait_for_steps(self, number):
        goal = len(self.ledger()) + number
        self.wait_for(lambda: len(self.ledger()) >= goal)

    def hold_after(self, num_steps):
        """Leaves the worker inside a step until the next orders, so that a trial is running."""
        goal = len(self.ledger()) + num_steps
        self.order(step_s=0.4, held_step=goal)  # Slow steps give a checkpoint time to be written.
        self.wait_for(lambda: len(self.ledger()) >= goal)

    def records(self):
        return self.run.open_records().all()

    def uninterrupted(self, *sizes):
        """The same sweep, extended to each number of trials, with no failure and no Ray."""
        twin = Drill(self.folder / "twin")
        twin.order(step_s=0)
        twin.run.folder.mkdir(parents=True)
        with pytest.MonkeyPatch.context() as patch:
            patch.setenv("DRILL_FOLDER", str(twin.folder))
            for trials in sizes:
                request = Request(troubled.__file__, self.data, trials=trials, seeds=1)
                experiment = resolve(request, load_sweep(request.sweep), Home(twin.home))
                study = Study(experiment, 1, twin.run.journal)
                while study.num_left:
                    study.tell(*orchestrate(twin.run, study.propose(), judge=study.lets_pass)[0])
                orchestrate(twin.run, *pending_refits(experiment, twin.run, twin.records()))
        return twin

    def check_is_close_to(self, twin):
        """Two workers add up their gradients in another order than one does."""
        for together, alone in zip(self.records()[0].rounds, twin.records()[0].rounds, strict=True):
            for ours, theirs in zip(together.epochs, alone.epochs, strict=True):
                assert ours.metrics == pytest.approx(theirs.metrics, rel=1e-3)

    def check_mlflow(self, trials):
        """The count is exact, and each chain has one run, with its status and each point once."""
        assert sum(summary_of(self.run.folder)["trials"].values()) == trials
        client, runs = mlflow_runs(self.home, "troubled-data")
        assert [found.info.status for found in runs["sweep"]] == ["FINISHED"]
        assert "RUNNING" not in {found.info.status for found in runs["round"]}
        chains = sorted(runs["trial"] + runs["refit"], key=lambda found: found.info.run_name)
        records = sorted(self.records(), key=lambda record: record.name)
        assert [(found.info.run_name, found.info.status) for found in chains] == [
            (record.name, STATUS[record.state]) for record in records
        ]
        for found, record in zip(chains, records, strict=True):
            points = client.get_metric_history(found.info.run_id, "loss/total")
            assert sorted((point.step, point.value) for point in points) == [
                (epoch.number, epoch.metrics["loss/total"]) for epoch in record.rounds[0].epochs
            ]


def outcome(run):
    """All that a run has found, down to the bytes of its weights, but no times."""
    times = {"started_at": True, "ended_at": True}
    epochs = {"epochs": {"__all__": {"ended_at", "seconds"}}}
    timeless = {**times, "rounds": {"__all__": {**times, **epochs}}}
    weights = {
        path.name: run.store.require(path.name).digest for path in run.store.folder.iterdir()
    }
    return [record.model_dump(exclude=timeless) for record in run.open_records().all()], weights


def kill(parent_pid, title):
    """`kill -9` each process with this title below one that the test started. Returns how many."""
    victims = []
    for process in psutil.Process(parent_pid).children(recursive=True):
        with suppress(psutil.Error):
            if os.path.basename("".join(process.cmdline()[:1])).startswith(title):  # noqa: PTH119
                process.kill()
                victims.append(process)
    return len(victims)
