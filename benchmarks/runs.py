"""Running a request as a timed process: our real command, or a rival."""

import math
import os
import pickle
import shlex
import shutil
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Literal

import psutil

from orchestrator.commands.request import Request, resolve
from orchestrator.record.home import Home
from orchestrator.record.records import ChainRecord
from orchestrator.record.run import Run
from orchestrator.record.summary import Summary
from orchestrator.space import load_sweep
from trainables.files import digest

ROOT = Path(__file__).parents[1]
POLL_S = 1.0


@dataclass(frozen=True)
class Contest:
    """What a rival is given. One that searches against the clock does so for `seconds`."""

    request: Request
    seconds: float | None = None


@dataclass(frozen=True)
class Memory:
    """Bytes at one moment: the resident sets of the driver and the actor, and the workers' PSS."""

    at: float
    driver: int
    workers: int


@dataclass
class Timed:
    run: Run
    began_at: float = field(default_factory=time.time)
    seconds: float = math.nan
    memory: list[Memory] = field(default_factory=list)

    @property
    def chains(self) -> list[ChainRecord]:
        return self.run.open_records().all()

    @property
    def trials(self) -> list[ChainRecord]:
        return [chain for chain in self.chains if chain.is_trial]

    @property
    def summary(self) -> Summary:
        return Summary.model_validate_json(self.run.summary.read_bytes())


class Runner:
    """Each run starts in an empty home below `folder`, but for the data, which is prepared."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self._finished: dict[str, Timed] = {}

    def ours(self, request: Request, reads_memory: bool = False) -> Timed:
        """A whole sweep. Rows that need the same one share it."""
        if (key := request.command()) not in self._finished:
            request = self._housed(request, "cyclesweep")
            self._finished[key] = _time(_arguments(request), request, reads_memory=reads_memory)
        return self._finished[key]

    def ours_until(self, contest: Contest, is_done: Callable[[list[ChainRecord]], bool]) -> Timed:
        """A sweep that is stopped once it is done, or the contest's time is up."""
        request = self._housed(contest.request, "cyclesweep")
        records = run_of(request).open_records()
        deadline = time.time() + (contest.seconds or math.inf)

        def should_stop() -> bool:
            return time.time() > deadline or is_done(records.all())

        return _time(_arguments(request), request, should_stop)

    def rival(self, name: Literal["ray_recipe", "plain_optuna"], contest: Contest) -> Timed:
        request = self._housed(contest.request, name)
        letter = Home.at(request.home).path / "contest.pickle"
        letter.write_bytes(pickle.dumps(replace(contest, request=request)))
        return _time(["-m", "benchmarks.rival", name, str(letter)], request)

    def _housed(self, request: Request, side: str) -> Request:
        home = Home(self.folder / f"{side}-{digest(request.command())[:8]}")
        print(f"{home.path.name}: {request.command()}", file=sys.stderr)
        shutil.rmtree(home.path, ignore_errors=True)
        for folder in (home.path, prepared := self.folder / "prepared"):
            folder.mkdir(parents=True, exist_ok=True)
        home.prepared.symlink_to(prepared)
        resolve(request, load_sweep(request.sweep), home)
        return replace(request, home=home.path)


def run_of(request: Request) -> Run:
    return Run(Home.at(request.home).run(request.run_name))


def environment() -> dict[str, str]:
    """No run may join the user's cluster, or write to their MLflow."""
    own = {k: v for k, v in os.environ.items() if k not in ("RAY_ADDRESS", "MLFLOW_TRACKING_URI")}
    return own | {"PYTHONPATH": str(ROOT)}


def _arguments(request: Request) -> list[str]:
    return shlex.split(request.command())[1:]


def _time(
    arguments: list[str],
    request: Request,
    should_stop: Callable[[], bool] = lambda: False,
    reads_memory: bool = False,
) -> Timed:
    timed, log = Timed(run_of(request)), Home.at(request.home).path / "output.txt"
    with _started(arguments, log) as process:
        while process.poll() is None and not should_stop():
            if reads_memory:
                timed.memory.append(_memory(process.pid))
            with suppress(subprocess.TimeoutExpired):
                process.wait(POLL_S)
        timed.seconds = time.time() - timed.began_at
        if process.returncode:
            raise RuntimeError(f"A run ended with status {process.returncode}. See {log}.")
    return timed


@contextmanager
def _started(arguments: list[str], log: Path) -> Iterator[subprocess.Popen[bytes]]:
    command = [sys.executable, *arguments]
    with (
        log.open("w") as output,
        subprocess.Popen(command, stdout=output, stderr=output, env=environment()) as process,
    ):
        try:
            yield process
        finally:
            process.terminate()


def _memory(pid: int) -> Memory:
    driver = workers = 0
    with suppress(psutil.NoSuchProcess):
        root = psutil.Process(pid)
        driver = root.memory_info().rss
        for process in root.children(recursive=True):
            with suppress(psutil.NoSuchProcess):
                title = "".join(process.cmdline()[:1])
                if title.startswith("ray::Orchestrator"):
                    driver += process.memory_info().rss
                elif title.startswith("ray::RayTrainWorker"):
                    workers += process.memory_full_info().pss
    return Memory(time.time(), driver, workers)
