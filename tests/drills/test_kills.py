"""Every process of a sweep is killed in turn, and the result is that of a sweep left in peace."""

import os
import signal
from contextlib import suppress
from subprocess import TimeoutExpired

import psutil

from orchestrator.record.records import State
from tests.drills.drill import PROCESSES, Drill, kill, outcome
from tests.drills.troubled import STEPS_PER_EPOCH
from tests.support import Head, mlflow_runs, run, wait_until

TRIALS = 12
NUM_KILLS = 7


def statuses(drill):
    runs = mlflow_runs(drill.home, "troubled-data")[1]
    return runs["sweep"][0].info.status, {f.info.status for kind in runs.values() for f in kind}


def resume(drill, command, environment):
    """Once the stopped command's worker has gone, as its steps must not pass for the new one's."""
    wait_until(lambda: not psutil.pid_exists(drill.ledger()[-1]["pid"]))
    drill.start(command, environment)
    drill.hold_after(STEPS_PER_EPOCH + 2)


def test_nothing_is_lost_whatever_is_killed(tmp_path):
    drill = Drill(tmp_path / "drill")
    command = drill.command(f"--trials={TRIALS}", "--parallel=1")
    with Head(tmp_path, cpus=1, **drill.variables) as head:
        drill.start(command, head.environment)
        for part in ("worker", "trial", "actor"):
            drill.hold_after(STEPS_PER_EPOCH + 2)
            assert kill(head.pid, PROCESSES[part])
        drill.hold_after(STEPS_PER_EPOCH + 2)
        assert "Another process is running" in run(
            command, 2, env=head.environment | drill.variables
        )
        assert "starts again: its worker died" in drill.log.read_text()

        drill.driver.kill()
        drill.driver.wait()
        assert State.RUNNING in {record.state for record in drill.records()}

        resume(drill, command, head.environment)
        drill.driver.send_signal(signal.SIGINT)
        assert "The same command continues" in drill.end(1)
        assert State.INTERRUPTED in {record.state for record in drill.records()}
        assert statuses(drill)[0] == "KILLED"
        assert "RUNNING" not in statuses(drill)[1]

        job = head.job("submit", "--submission-id=job", "--", *command)
        resume(drill, job, head.job_environment)
        wait_until(lambda: statuses(drill)[0] == "RUNNING")
        run(head.job("stop", "job"), env=head.job_environment)
        drill.driver.wait(timeout=60)
        assert State.RUNNING not in {record.state for record in drill.records()}
        assert "RUNNING" not in statuses(drill)[1]

        resume(drill, command, head.environment)
        assert kill(head.pid, "gcs_server") + kill(head.pid, "raylet") >= 1
        with suppress(TimeoutExpired):  # Ray gives a head a minute to come back.
            assert drill.driver.wait(timeout=5) != 0
        drill.driver.kill()

    drill.order(step_s=0)
    drill.start(command, {**os.environ, "RAY_OVERRIDE_RESOURCES": '{"CPU": 1}'})
    drill.end()

    twin = drill.uninterrupted(TRIALS)
    assert outcome(drill.run) == outcome(twin.run)
    assert State.PRUNED in {record.state for record in drill.records()}
    assert 0 < len(drill.ledger()) - len(twin.ledger()) <= NUM_KILLS * STEPS_PER_EPOCH
    drill.check_mlflow(TRIALS)
    assert not list(drill.run.folder.glob("**/.draft-*"))
