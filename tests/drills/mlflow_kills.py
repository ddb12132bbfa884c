"""`python -m tests.drills.mlflow_kills DRILL FOLDER`: drivers that share a SQLite store, or die.

Each driver is a fork of this process, which has no threads and has loaded MLflow once for all.
"""

import os
import signal
import sys
import traceback
from itertools import count
from pathlib import Path

import mlflow.store.tracking.sqlalchemy_store  # noqa: F401
from alembic import command
from alembic.script import ScriptDirectory
from mlflow.store.db.utils import _get_alembic_config
from mlflow.store.tracking.dbmodels.initial_models import Base
from sqlalchemy import Engine, create_engine, event

from orchestrator.record.records import State
from orchestrator.tracking import mirror
from tests.tracking_support import Scripted, round_of

DEFINITIONS = "CREATE", "ALTER", "DROP"


def fork(work):
    if pid := os.fork():
        return pid
    try:
        work()
    except BaseException:
        traceback.print_exc()
        os._exit(1)
    os._exit(0)


def exit_code(pid):
    return os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1])


def is_killed(sweep, verbs, number):
    """Deliver the sweep, and die by kill -9 just before that statement, if there are as many."""

    def deliver():
        numbers = count()

        @event.listens_for(Engine, "before_cursor_execute")
        def die(connection, cursor, statement, *_):
            if statement.lstrip().startswith(verbs) and next(numbers) == number:
                os.kill(os.getpid(), signal.SIGKILL)

        sweep.finish()

    code = exit_code(fork(deliver))
    assert code in (0, -signal.SIGKILL)
    return bool(code)


def recover(sweep):
    assert exit_code(fork(lambda: (sweep.finish(), sweep.assert_mirrored()))) == 0


def creation(folder):
    """The first kill comes among the initial tables, and the others among the migrations."""
    sweep = Scripted(folder)
    sweep.record(0, round_of([3]))
    for number in (2, 10, 40):
        assert is_killed(sweep, DEFINITIONS, number)
    recover(sweep)


def migration(folder):
    """An older release's store, with an experiment in it, which MLflow migrates on opening."""
    config, engine = _get_alembic_config(""), create_engine(f"sqlite:///{folder}/mlflow.db")
    revisions = list(ScriptDirectory.from_config(config).walk_revisions())
    Base.metadata.create_all(engine)
    with engine.begin() as config.attributes["connection"]:
        command.upgrade(config, revisions[15].revision)
        config.attributes["connection"].exec_driver_sql(
            "INSERT INTO experiments (experiment_id, name, lifecycle_stage) "
            "VALUES (7, 'older', 'active')"
        )
    engine.dispose()
    sweep = Scripted(folder)
    sweep.record(0, round_of([3]))
    for number in (1, 5):
        assert is_killed(sweep, DEFINITIONS, number)
    recover(sweep)
    assert sweep.client.get_experiment("7").name == "older"


def writing(folder):
    """A kill before each write. In every other case the trial is then trained again."""
    uri = f"sqlite:///{folder}/mlflow.db"
    Scripted(folder / "first", uri).finish()
    for number in count():
        sweep = Scripted(folder / f"killed{number}", uri)
        sweep.record(0, round_of([3, 2]), state=State.FAILED, reason="no", traceback="Traceback")
        was_killed = is_killed(sweep, ("INSERT", "UPDATE", "DELETE"), number)
        if number % 2:
            sweep.record(0, round_of([3, 2, 1]))
        sweep.finish()
        sweep.assert_mirrored()
        if not was_killed:
            assert number > 15
            return


def sharing(folder):
    """Sweeps that start together in a new home."""
    sweeps = [Scripted(folder, name=f"sweep{number}") for number in range(3)]
    for loss, sweep in enumerate(sweeps):
        sweep.record(0, round_of([loss]))
    assert [exit_code(pid) for pid in [fork(sweep.finish) for sweep in sweeps]] == [0, 0, 0]
    for sweep in sweeps:
        sweep.assert_mirrored()


if __name__ == "__main__":
    mirror.INTERVAL_S = 0.05
    os.environ["MLFLOW_SQLALCHEMYSTORE_POOLCLASS"] = "NullPool"  # No connection crosses a fork.
    globals()[sys.argv[1]](Path(sys.argv[2]))
