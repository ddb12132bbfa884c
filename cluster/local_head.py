"""Run a Ray head on this machine for `ray job submit`, until Ctrl-C.

Unlike a plain `ray start --head`, it listens on loopback alone and contacts no other host.
Arguments are passed on to `ray start`.
"""

import os
import signal
import subprocess
import sys
from pathlib import Path

from orchestrator.runtime import keep_ray_local, private_home


def main() -> int:
    keep_ray_local()
    scripts = Path(sys.executable).parent
    # Jobs inherit the path, and must find this Python.
    os.environ["PATH"] = f"{scripts}{os.pathsep}{os.environ['PATH']}"
    os.environ["RAY_GRACEFUL_SHUTDOWN_DRAIN_TIMEOUT_S"] = "0"  # or stopping takes 30 s
    subprocess.run(["ray", "get-auth-token", "--generate"], check=True, stdout=subprocess.DEVNULL)
    os.environ.setdefault("RAY_AUTH_TOKEN_PATH", str(Path.home() / ".ray" / "auth_token"))

    command = ["ray", "start", "--head", "--block", "--disable-usage-stats", *sys.argv[1:]]
    with private_home() as variables, subprocess.Popen(command, env=os.environ | variables) as head:
        for stop in (signal.SIGINT, signal.SIGTERM):
            signal.signal(stop, lambda *_: head.terminate())
        return head.wait()


if __name__ == "__main__":
    sys.exit(main())
