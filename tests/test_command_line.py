import sys
from pathlib import Path

import pytest

from orchestrator.home import Home
from orchestrator.options import parse_duration
from orchestrator.request import Request, resolve
from orchestrator.run import Run
from orchestrator.space import load_sweep
from tests.support import SWEEP, run


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("epic", "data/epic is missing. Put training.csv"),
        ("epik", "Unknown sweep 'epik'. Did you mean epic?"),
        ("epic --set lamda_s=1", "Did you mean lambda_s"),
        ("epic --set lambda_s=nan", "Cannot set lambda_s to 'nan'"),
        ("epic --set model=lstm", "Choose from a-act, pv, se"),
        ("epic --set epochs", "--set epochs=10"),
        ("epic --set lambda_p=0", "nothing trains the classifier"),
        ("epic --demo --data x", "either --demo or --data"),
        ("epic --name ../x", "cannot name a run"),
        ("epic --time-budget soon", "1h30m"),
        ("epic --workers 2 --gpus-per-worker 0.5", "NCCL cannot put two workers"),
        ("epic --tracking-uri ftp://me:secret@host", "cannot track to 'ftp://host'"),
    ],
)
def test_bad_input_gets_one_message_and_writes_nothing(arguments, message, tmp_path):
    output = run([*SWEEP, *arguments.split(), "--home", tmp_path / "home"], status=2, cwd=tmp_path)
    assert message in output.splitlines()[-1]
    assert "Traceback" not in output
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    ("setting", "message"), [("split=2", "Unknown split"), ("annotations=efect", "mean effect")]
)
def test_settings_are_checked_against_the_data(dense, tmp_path, setting, message):
    command = [*SWEEP, "dense", "--data", dense, "--home", tmp_path, "--set", setting]
    assert message in run(command, status=2)
    assert not (tmp_path / "sweeps").exists()


def test_a_job_refuses_a_home_that_would_vanish_with_it(tmp_path, monkeypatch):
    monkeypatch.setenv("RAY_JOB_CONFIG_JSON_ENV_VAR", "{}")
    assert "absolute path" in run([*SWEEP, "epic", "--home", "out"], status=2, cwd=tmp_path)


def test_a_second_driver_is_refused(epic, tmp_path):
    experiment = resolve(Request("epic", epic), load_sweep("epic"), Home(tmp_path))
    with Run(tmp_path / "sweeps" / "epic").claim(experiment):
        output = run([*SWEEP, "epic", "--data", epic, "--home", tmp_path], status=2)
    assert "Another process is running 'epic'" in output


def test_the_console_script_prepares_data(dense, tmp_path):
    script = Path(sys.executable).with_name("cyclesweep")
    output = run([script, "prepare", "dense", "--data", dense, "--home", tmp_path / "home"])
    assert "videos: 40, of 20 people" in output
    assert len(list(tmp_path.glob("home/prepared/*/frames.arrow"))) == 1


@pytest.mark.parametrize(("text", "seconds"), [("90s", 90), ("1h30m", 5400), ("0.5D", 43_200)])
def test_durations(text, seconds):
    assert parse_duration(text) == seconds
