import os
import re
import shutil
import sys
from pathlib import Path
from unittest.mock import patch

import pytest
from typer.testing import CliRunner

from orchestrator import __version__
from orchestrator.cli import app
from orchestrator.commands.options import parse_duration
from orchestrator.commands.request import Request, resolve
from orchestrator.record.home import Home
from orchestrator.record.run import Run
from orchestrator.space import load_sweep
from tests.support import SWEEP, run


def refusal(*arguments):
    """The message of a command that ends before Ray starts, and so can run in this process."""
    with patch.dict(os.environ):
        result = CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False)
    assert result.exit_code == 2, result.output
    [message] = result.stderr.splitlines()
    return message


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("epic", "data/epic is missing. Fetch it with"),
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
def test_bad_input_gets_one_message_and_writes_nothing(arguments, message, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert message in refusal("sweep", *arguments.split(), "--home", tmp_path / "home")
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    ("setting", "message"), [("split=2", "Unknown split"), ("annotations=efect", "mean effect")]
)
def test_settings_are_checked_against_the_data(dense, tmp_path, setting, message):
    assert message in refusal(
        "sweep", "dense", "--data", dense, "--home", tmp_path, "--set", setting
    )
    assert not (tmp_path / "sweeps").exists()


def test_an_unknown_table_lists_the_choices(tmp_path):
    message = refusal("ablate", "breakfast", "II", "VI", "--home", tmp_path)
    assert "no table 'VI'. Choose from models (II, fig5), cycles (III), losses (IV, VII)" in message
    assert not list(tmp_path.iterdir())


def test_a_table_that_lacks_a_modality_is_refused(epic, tmp_path):
    shutil.rmtree(epic / "flow")
    message = refusal("ablate", "epic", "VI", "--data", epic, "--home", tmp_path)
    assert re.search("The table fusion cannot be made: .*flow.* is missing", message)
    assert not (tmp_path / "sweeps").exists()


def test_predict_checks_its_paths_before_it_loads_a_model(tmp_path):
    command = "predict", "models:/slow/1", "--out", tmp_path, "--home", tmp_path
    assert "Correct --data" in refusal(*command, "--data", tmp_path / "typo")
    assert "Correct --list" in refusal(*command, "--data", tmp_path, "--list", tmp_path / "typo")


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


@pytest.mark.parametrize(
    ("arguments", "said"),
    [("", "Write a run's report"), ("--version", __version__), ("sweep --help", "next-action")],
)
def test_a_newcomer_is_told_what_there_is(arguments, said):
    assert said in CliRunner().invoke(app, arguments.split(), terminal_width=200).output


@pytest.mark.parametrize(("text", "seconds"), [("90s", 90), ("1h30m", 5400), ("0.5D", 43_200)])
def test_durations(text, seconds):
    assert parse_duration(text) == seconds
