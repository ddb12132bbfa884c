"""Helpers that several test files use."""

import json
import os
import shutil
import socket
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import torch
from mlflow import MlflowClient

from orchestrator.chains.cycle_rule import next_steps
from orchestrator.record.store import RoundStore, round_key
from orchestrator.space import load_sweep
from trainables.data.prepared import prepare
from trainables.datasets.mstcn.folder import MsTcnFolder
from trainables.datasets.rulstm.published import Epic55
from trainables.rounds import RoundSpec, Setup
from trainables.settings import DenseSettings, NextActionSettings
from trainables.training.predictor import Predictor
from trainables.training.team import Team
from trainables.training.train import train_round

ROOT = Path(__file__).parent.parent
EXAMPLE = ROOT / "examples" / "my_sweep.py"
SWEEP = [sys.executable, "-m", "orchestrator.sweep"]
CPU = torch.device("cpu")
ALONE = Team(CPU)
SMALL = {"width": 16, "epochs": 2, "batch_size": 32, "learning_rate": 0.01, "cycle_epochs": 2}


def setup_of(folder, seed=0, refit=False, **changes):
    """Prepare a data folder of either layout, with settings that train in a moment."""
    if (folder / "actions.csv").exists():
        dataset, defaults = Epic55(), NextActionSettings()
    else:
        dataset, defaults = MsTcnFolder(), DenseSettings(cuts_per_epoch=64)
    settings = defaults.updated({**SMALL, "split": 1, "annotations": "action,effect", **changes})
    data = prepare(dataset, folder, settings, folder.parent / "prepared")
    return Setup(data, settings, seed, refit)


def recognition_setup(name, folder, seed=0, refit=False, **changes):
    """Prepare a folder for the sweep of that name, with its demo's small settings."""
    sweep = load_sweep(name)
    quick = {"split": 1, "epochs": 1, "cycle_epochs": 1, "annotations": "action"}
    settings = sweep.defaults.updated({**sweep.demo, **quick, **changes})
    data = prepare(sweep.dataset, folder, settings, folder.parent / "prepared")
    return Setup(data, settings, seed, refit)


def train_chain(setup, folder, team=ALONE):
    """Train every cycle without Ray. Returns the links and the results of the rounds."""
    store, links, results = RoundStore(folder), [], []
    while steps := next_steps([link.step for link in links], [], setup.settings):
        earlier = tuple(links)
        for step in steps:
            spec = RoundSpec(setup, step, earlier, stop_epoch=2 if setup.refit else None)
            with store.draft(round_key(spec)) as draft:
                results.append(train_round(spec, draft, team, lambda epoch: True))
                if team.leads:
                    store.commit(round_key(spec), draft, results[-1])
            links.append(team.from_leader(lambda s=spec: store.link(s.step, round_key(s))))
    return links, results


def predictor(links, task):
    return Predictor(links, task, CPU, Path(tempfile.mkdtemp(dir=links[0].folder.parent.parent)))


def edit(path, old, new):
    text = path.read_text()
    assert old in text
    path.write_text(text.replace(old, new, 1))


def contents(folder):
    return {str(p.relative_to(folder)): p.read_bytes() for p in folder.rglob("*") if p.is_file()}


def sets(**settings):
    return [f"--set={name}={value}" for name, value in settings.items()]


def run(command, status=0, **options):
    """Run a command to its end, and return all that it printed."""
    done = subprocess.run(
        list(map(str, command)), capture_output=True, text=True, timeout=420, **options
    )
    assert done.returncode == status, done.stdout + done.stderr
    return done.stdout + done.stderr


def summary_of(run_folder):
    return json.loads((run_folder / "summary.json").read_text())


def mlflow_runs(home, experiment):
    """The client, and the experiment's runs by kind."""
    client = MlflowClient(f"sqlite:///{home}/mlflow.db")
    runs = {"sweep": [], "trial": [], "refit": [], "round": []}
    for found in client.search_runs([client.get_experiment_by_name(experiment).experiment_id]):
        runs[found.data.tags["kind"]].append(found)
    return client, runs


def wait_until(condition, timeout_s=180):
    deadline = time.monotonic() + timeout_s
    while not (result := condition()):
        assert time.monotonic() < deadline, "the condition never came true"
        time.sleep(0.1)
    return result


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


class Head:
    """The `head` command, for a user whose home is `folder`, on ports that are free."""

    def __init__(self, folder, cpus=2, python=sys.executable, **variables):
        self._python = python
        self.home = folder / "cyclesweep"
        self._folder, self._port, self._dashboard_port = folder, free_port(), free_port()
        self._user, self._cpus = {**os.environ, **variables, "HOME": str(folder)}, cpus

    def __enter__(self):
        self._temp = tempfile.mkdtemp()  # Ray's socket paths must be short.
        log = self._folder / "head.log"
        options = [f"--port={self._port}", f"--dashboard-port={self._dashboard_port}"]
        options += [f"--temp-dir={self._temp}", f"--num-cpus={self._cpus}", "--num-gpus=0"]
        options += ["--min-worker-port=0", "--max-worker-port=0"]  # Other heads may be running.
        options += [
            f"--{n}-port={free_port()}" for n in ("dashboard-agent-listen", "ray-client-server")
        ]
        with log.open("w") as output:
            self._process = subprocess.Popen(
                [Path(self._python).with_name("cyclesweep"), "head", *options],
                env={**self._user, "PYTHONUNBUFFERED": "1"},
                cwd=self._folder,
                stdout=output,
                stderr=output,
            )
        wait_until(lambda: "runtime started" in log.read_text() or self._process.poll() is not None)
        assert self._process.poll() is None, log.read_text()
        self.pid = self._process.pid
        return self

    def __exit__(self, *error):
        self._process.terminate()
        self._process.wait(timeout=60)
        shutil.rmtree(self._temp, ignore_errors=True)

    @property
    def environment(self):
        """For a sweep that joins this cluster directly."""
        local = {"RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0"}
        return {**self._user, **local, "RAY_ADDRESS": f"127.0.0.1:{self._port}"}

    @property
    def job_environment(self):
        return {**self._user, "RAY_API_SERVER_ADDRESS": f"http://127.0.0.1:{self._dashboard_port}"}

    def job(self, *arguments):
        return [Path(sys.executable).with_name("ray"), "job", *arguments]

    def submit(self, arguments, **options):
        return run(self.job("submit", *arguments.split()), env=self.job_environment, **options)
