"""Connecting to Ray: the surrounding cluster, or an embedded one that stays on this machine."""

import logging
import os
import secrets
import site
import sys
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from trainables.errors import InputError

_USER_HOME = "CYCLESWEEP_USER_HOME"


def cluster_address() -> str | None:
    """Ray sets this variable for the jobs that it runs, too."""
    address = os.environ.get("RAY_ADDRESS")
    return None if address in ("", "local") else address


def keep_ray_local() -> None:
    """Make a Ray that this process starts use loopback. Ray reads these when it is imported."""
    loopback = "lo0" if sys.platform == "darwin" else "lo"
    os.environ.update(
        RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER="0",
        GLOO_SOCKET_IFNAME=loopback,
        NCCL_SOCKET_IFNAME=loopback,
        RAY_USAGE_STATS_ENABLED="0",
        RAY_USAGE_STATS_REPORT_URL="none",  # `ray start` would report that reporting is off.
        RAY_worker_maximum_startup_concurrency="16",  # Ray Train starts many idle helpers.
    )


@contextmanager
def private_home() -> Iterator[dict[str, str]]:
    """Variables that keep a starting Ray head from probing cloud metadata addresses.

    It skips them only if its HOME holds a cluster file, which must not go into the real HOME.
    """
    with TemporaryDirectory(prefix="cyclesweep-") as folder:
        Path(folder, "ray_bootstrap_config.yaml").write_text("{}")
        yield {"HOME": folder, _USER_HOME: str(Path.home()), "PYTHONUSERBASE": site.getuserbase()}


@contextmanager
def connect() -> Iterator[None]:
    import ray

    if ray.is_initialized():
        yield
        return
    options: dict[str, Any] = {"log_to_driver": False, "logging_level": logging.ERROR}
    with private_home() as variables:
        if address := cluster_address():
            try:
                ray.init(address, **options)
            except (ConnectionError, ValueError, ray.exceptions.AuthenticationError) as error:
                raise InputError(
                    f"Cannot join the Ray cluster at RAY_ADDRESS={address}: {error} "
                    "Correct the variable, or unset it to use an embedded Ray."
                ) from None
        else:
            real_home = {"env_vars": {"HOME": str(Path.home())}}
            with _environment(variables):
                ray.init("local", include_dashboard=False, runtime_env=real_home, **options)
        try:
            yield
        finally:
            ray.shutdown()


def configure_process() -> None:
    """Call this first, before Ray or MLflow is imported."""
    if _USER_HOME in os.environ:  # This is a job on a head with a private home, which will vanish.
        os.environ["HOME"] = os.environ[_USER_HOME]
    os.environ.update(MLFLOW_DISABLE_TELEMETRY="true", HF_HUB_DISABLE_TELEMETRY="1")
    if not cluster_address():
        keep_ray_local()
        os.environ.setdefault("RAY_AUTH_TOKEN", secrets.token_hex(32))


@contextmanager
def _environment(variables: Mapping[str, str]) -> Iterator[None]:
    before = {name: os.environ[name] for name in variables if name in os.environ}
    os.environ.update(variables)
    try:
        yield
    finally:
        for name in variables:
            del os.environ[name]
        os.environ.update(before)
