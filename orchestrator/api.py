"""Sweeps from a script or a notebook. docs/own-experiment.md has an example.

The sweep runs in a child process, as Ray reads its network settings when it is first imported.
So it is as quiet as the command, and changes nothing in the caller's process.
"""

import io
import os
import pickle
import subprocess
import sys
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryDirectory
from types import FunctionType
from typing import Any

import typer

from orchestrator.commands import driver
from orchestrator.commands.options import exit_status, parse_duration
from orchestrator.commands.request import Request
from orchestrator.errors import SweepError
from orchestrator.record.summary import Summary
from orchestrator.space import Sweep
from orchestrator.workers.layout import Resources
from trainables.errors import InputError
from trainables.own_code import is_loading

__all__ = ["InputError", "Resources", "Summary", "SweepError", "run_sweep"]

_KNOWN_PACKAGES = {"orchestrator", "search_spaces", "trainables", *sys.stdlib_module_names}


def run_sweep(
    sweep: str | Path | Sweep[Any],
    *,
    data: str | Path | None = None,
    demo: bool = False,
    home: str | Path | None = None,
    name: str | None = None,
    trials: int | None = None,
    time_budget: str | None = None,
    seeds: int = 3,
    search_seed: int = 0,
    settings: Mapping[str, Any] | None = None,
    paper: bool = False,
    resources: Resources | None = None,
    tracking_uri: str | None = None,
) -> Summary:
    """Run or continue a sweep as the command does, and return its summary.

    `sweep` is a built-in name, a file's path, or a `Sweep` of the package's own classes, which
    needs a `name`. `settings` is `--set`. If this process has initialised Ray, that Ray is used.
    Raises `InputError` for bad input, and `SweepError` if there is no result.
    """
    if is_loading():
        raise InputError('Workers run this file. Put the call under `if __name__ == "__main__":`.')
    if isinstance(sweep, Sweep) and not name:
        raise InputError("A Sweep object has no name of its own. Give name=...")
    request = Request(
        sweep=f"{name}.py" if isinstance(sweep, Sweep) else str(sweep),
        given=sweep if isinstance(sweep, Sweep) else None,
        data=Path(data) if data else None,
        demo=demo,
        home=Path(home) if home else None,
        name=name,
        trials=trials,
        time_budget_s=None if time_budget is None else parse_duration(str(time_budget)),
        seeds=seeds,
        search_seed=search_seed,
        fixed=dict(settings or {}),
        paper=paper,
        resources=resources or Resources(),
        tracking_uri=tracking_uri,
    )
    _Packer(packed := io.BytesIO()).dump(request)
    with TemporaryDirectory(prefix="cyclesweep-") as scratch:
        (letter := Path(scratch, "request")).write_bytes(packed.getvalue())
        _follow([sys.executable, "-m", __name__, str(letter)])
        outcome = pickle.loads(letter.read_bytes())
    if isinstance(outcome, Summary):
        return outcome
    if isinstance(outcome, Exception):
        raise outcome
    raise SweepError("The sweep stopped, as printed above. The same call continues from there.")


class _Packer(pickle.Pickler):
    def reducer_override(self, part: Any) -> Any:
        is_code = isinstance(part, type | FunctionType)
        if is_code and part.__module__.partition(".")[0] not in _KNOWN_PACKAGES:
            raise InputError(
                f"{part.__name__} comes from {part.__module__}, whose code cannot be recorded or "
                "sent to workers. Put it and SWEEP into a file, and give that file's path. A "
                "script can give __file__, and a notebook can write one with %%writefile."
            )
        return NotImplemented


def _follow(command: list[str]) -> None:
    """Print what the child does, as a notebook shows only what passes through `sys.stdout`."""
    variables = {"PYTHONPATH": os.pathsep.join(sys.path), "PYTHONUNBUFFERED": "1"}
    if (ray := sys.modules.get("ray")) and ray.is_initialized():
        variables["RAY_ADDRESS"] = ray.get_runtime_context().gcs_address
    pipes: dict[str, Any] = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "text": True}
    with subprocess.Popen(command, env=os.environ | variables, process_group=0, **pipes) as child:
        assert child.stdout
        try:
            for line in child.stdout:
                print(line, end="", flush=True)
        except BaseException:  # Its own process group keeps Ctrl-C from reaching it twice.
            child.terminate()
            child.communicate()
            raise


def _answer(letter: Path) -> None:
    """In the child: replace the request by its outcome."""
    outcome: Summary | Exception
    with exit_status():
        try:
            outcome = driver.run_sweep(pickle.loads(letter.read_bytes()))
        except (InputError, SweepError) as error:
            outcome = error
        letter.write_bytes(pickle.dumps(outcome))


if __name__ == "__main__":
    with suppress(typer.Exit):
        _answer(Path(sys.argv[1]))
