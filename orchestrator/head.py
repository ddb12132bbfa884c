"""`python -m orchestrator.head`"""

import os
import signal
import subprocess
import sys
from pathlib import Path

import typer

from orchestrator.commands import options
from orchestrator.workers.runtime import keep_ray_local, private_home

PASSES_OPTIONS_ON = {"allow_extra_args": True, "ignore_unknown_options": True}


def head(context: typer.Context) -> None:
    """Run a local Ray head for `ray job submit`, until Ctrl-C.

    Unlike a plain `ray start --head`, it listens on loopback alone and contacts no other host.
    Options are passed on to `ray start`.
    """
    keep_ray_local()
    scripts = Path(sys.executable).parent
    # Jobs inherit the path, and must find this Python.
    os.environ["PATH"] = f"{scripts}{os.pathsep}{os.environ['PATH']}"
    os.environ["RAY_GRACEFUL_SHUTDOWN_DRAIN_TIMEOUT_S"] = "0"  # or stopping takes 30 s
    os.environ.setdefault("RAY_JOB_STOP_WAIT_TIME_S", "90")  # or a stopped job is killed after 3 s
    subprocess.run(["ray", "get-auth-token", "--generate"], check=True, stdout=subprocess.DEVNULL)
    os.environ.setdefault("RAY_AUTH_TOKEN_PATH", str(Path.home() / ".ray" / "auth_token"))

    command = ["ray", "start", "--head", "--block", "--disable-usage-stats", *context.args]
    with private_home() as variables, subprocess.Popen(command, env=os.environ | variables) as ray:
        for stop in (signal.SIGINT, signal.SIGTERM):
            signal.signal(stop, lambda *_: ray.terminate())
        raise typer.Exit(ray.wait())


if __name__ == "__main__":
    options.run_alone(head, context_settings=PASSES_OPTIONS_ON)
