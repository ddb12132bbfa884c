"""A rival's process, which is as quiet as ours: `python -m benchmarks.rival NAME CONTEST`."""

import pickle
import sys
from importlib import import_module
from pathlib import Path

from orchestrator.commands.request import resolve
from orchestrator.record.home import Home
from orchestrator.space import load_sweep
from orchestrator.workers.runtime import configure_process


def main(name: str, letter: str) -> None:
    configure_process()
    contest = pickle.loads(Path(letter).read_bytes())
    request = contest.request
    experiment = resolve(request, load_sweep(request.sweep), Home.at(request.home))
    import_module(f"benchmarks.{name}").search(experiment, contest)


if __name__ == "__main__":
    main(*sys.argv[1:])
