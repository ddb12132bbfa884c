"""Opening an MLflow store and its experiment, which other sweeps may be opening too."""

import sqlite3
from contextlib import closing
from pathlib import Path
from tempfile import TemporaryDirectory
from zlib import crc32

import mlflow
from filelock import FileLock
from mlflow import MlflowClient, MlflowException
from mlflow.entities import LifecycleStage

from orchestrator.tracking.destination import Destination, sqlite_uri


def open_client(destination: Destination) -> MlflowClient:
    file, home = destination.file, destination.home.path
    # Processes that create one store's tables together crash.
    with FileLock((file.parent if file else home) / ".mlflow.lock"):
        if file:
            _make_tables(file, is_ours=file == home / "mlflow.db")
        return MlflowClient(destination.uri)


def open_experiment(client: MlflowClient, name: str, artifact_location: str | None) -> str:
    if not (experiment := client.get_experiment_by_name(name)):
        kind = {"mlflow.experimentKind": "custom_model_development"}
        try:
            return client.create_experiment(name, artifact_location, kind)
        except MlflowException:  # Another sweep may have been quicker.
            if not (experiment := client.get_experiment_by_name(name)):
                raise
    if experiment.lifecycle_stage == LifecycleStage.DELETED:
        client.restore_experiment(experiment.experiment_id)
    return str(experiment.experiment_id)


def _make_tables(file: Path, *, is_ours: bool) -> None:
    """Let each release of MLflow create or migrate a copy, which comes back in one transaction.

    MLflow does both in several steps, and can never again open a store that was left between two.
    """
    release = crc32(mlflow.__version__.encode()) >> 1
    with closing(sqlite3.connect(file, timeout=20)) as store:
        if store.execute("PRAGMA user_version").fetchone() == (release,):
            return
        with (
            TemporaryDirectory(prefix="cyclesweep-") as folder,
            closing(sqlite3.connect(Path(folder, "copy.db"))) as copy,
        ):
            if not is_ours or _first_row(store, "experiments"):  # Else it is empty or half made.
                store.backup(copy)
            schema = _first_row(copy, "alembic_version")
            MlflowClient(sqlite_uri(Path(folder, "copy.db")))
            if _first_row(copy, "alembic_version") != schema:
                copy.backup(store)
        store.execute(f"PRAGMA user_version = {release}")


def _first_row(database: sqlite3.Connection, table: str) -> list[object]:
    exists = database.execute("SELECT 1 FROM sqlite_master WHERE name = ?", [table]).fetchall()
    return exists and database.execute(f"SELECT * FROM {table} LIMIT 1").fetchall()
