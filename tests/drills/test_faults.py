"""Trials that go wrong, and a disk that fills."""

import os
import shutil
import subprocess

import pytest

from orchestrator.record.records import State
from tests.drills.drill import Drill, outcome
from tests.drills.troubled import STEPS_PER_EPOCH
from tests.support import mlflow_runs

ONE_CPU = {**os.environ, "RAY_OVERRIDE_RESOURCES": '{"CPU": 1}'}
REASONS = {
    "raises": "ZeroDivisionError",
    "allocates": "can't allocate memory",
    "diverges": "NaN",
    None: None,
    "is killed": "its worker died, perhaps for lack of memory (3 times",
    "hangs": "it hung for 15 s",
}


def test_a_trial_that_goes_wrong_fails_alone_and_says_why(tmp_path):
    drill = Drill(tmp_path)
    drill.order(step_s=0, faults=list(REASONS))
    drill.start(drill.command("--trials=8", "--hang-timeout=15s"), ONE_CPU)
    output = drill.end()

    client, runs = mlflow_runs(drill.home, "troubled-data")
    logged = {found.info.run_name: found for found in runs["trial"]}
    trials = [record for record in drill.records() if record.is_trial]
    for trial, reason in zip(trials, [None, *REASONS.values(), None], strict=True):
        assert (trial.state == State.FAILED) == bool(reason), trial.reason
        if reason:
            assert reason in trial.reason
            assert f"{trial.name} failed: {trial.reason}" in output
            assert logged[trial.name].data.tags["reason"] == trial.reason
    assert "hang_for_ever" in trials[6].traceback
    assert client.list_artifacts(logged[trials[6].name].info.run_id)[0].path == "traceback.txt"
    drill.check_mlflow(trials=8)


@pytest.fixture
def small_disk(tmp_path):
    (disk := tmp_path / "home").mkdir()
    if subprocess.run(["mount", "-t", "tmpfs", "-o", "size=64m", "none", disk]).returncode:
        pytest.skip("mounting a small disk needs root")
    yield disk
    subprocess.run(["umount", "--lazy", disk], check=True)


def test_a_full_disk_stops_the_sweep_and_costs_no_trial(small_disk, tmp_path):
    drill = Drill(tmp_path)
    drill.order(step_s=0.2)
    command = drill.command("--trials=3")
    drill.start(command, ONE_CPU)
    drill.wait_for_steps(5 * STEPS_PER_EPOCH)
    with (
        pytest.raises(OSError, match="No space"),
        (small_disk / "filler").open("wb", buffering=0) as filler,
        open("/dev/zero", "rb") as zeros,  # noqa: PTH123
    ):
        shutil.copyfileobj(zeros, filler)
    assert "No space left on device. Nothing is lost" in drill.end(1).splitlines()[-1]

    (small_disk / "filler").unlink()
    drill.order(step_s=0)
    drill.start(command, ONE_CPU)
    drill.end()
    assert outcome(drill.run) == outcome(drill.uninterrupted(3).run)
    drill.check_mlflow(trials=3)
