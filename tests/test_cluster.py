"""Sweeps with real Train workers, on the shared Ray head unless they need other resources."""

import os
import re
import shutil

import pytest
import torch
from safetensors.torch import load_file

from orchestrator.record.run import Run, code_version
from tests import readme
from tests.support import (
    ROOT,
    SMALL,
    SWEEP,
    free_port,
    mlflow_runs,
    run,
    sets,
    setup_of,
    summary_of,
    train_chain,
)
from trainables.datasets.rulstm import demo as rulstm_demo


@pytest.mark.parametrize(
    ("options", "arguments", "trials"),
    [
        pytest.param("", "", 30, marks=pytest.mark.full_size),
        ("--working-dir .", "--trials 2 --seeds 1 --parallel 1", 2),
    ],
)
def test_the_exact_job_command(head, options, arguments, trials, tmp_path):
    for folder in ("data", "sweeps"):  # MLflow's file stays, as this process may hold it open.
        shutil.rmtree(head.home / folder, ignore_errors=True)
    (data := head.home / "data" / "epic").mkdir(parents=True)
    rulstm_demo.write_demo(data, actions_per_video=2, feature_dim=8)
    for package in ("orchestrator", "search_spaces", "trainables"):
        shutil.copytree(ROOT / package, tmp_path / package, ignore=lambda *_: ["__pycache__"])
    (tmp_path / "trainables" / "edited.py").touch()

    command = f"{options} {readme.JOB.removeprefix('ray job submit')} {arguments}"
    output = head.submit(command, cwd=tmp_path)

    assert "succeeded" in output
    assert "embedded" not in output
    summary = summary_of(head.home / "sweeps" / "epic")
    assert (sum(summary["trials"].values()), summary["trials"]["failed"]) == (trials, 0)
    assert (summary["code_versions"] == [code_version()]) == (not options)
    versions = [
        found.data.tags["code_version"] for found in mlflow_runs(head.home, "epic")[1]["trial"]
    ]
    assert versions.count(*summary["code_versions"]) == trials


def test_two_workers_train_the_model_that_one_does_even_without_mlflow(head, dense, tmp_path):
    # Dropout is on, the batch does not divide by two, and the cache is made in several turns.
    settings = {**SMALL, "batch_size": 33, "dropout": 0.3, "cuts_per_epoch": 600, "cycles": 1}
    settings |= {"annotations": "action,effect", "learning_rate": 0.001}
    options = ["--data", dense, "--home", tmp_path, "--time-budget=1s", "--seeds=1", "--workers=2"]
    options += ["--tracking-uri", f"http://me:secret@127.0.0.1:{free_port()}"]
    output = run([*SWEEP, "dense", *options, *sets(**settings)], env=head.environment)
    assert "1 group(s) of 2 worker(s)" in output
    assert "is not up to date" in output
    assert "leaves out 15 trial(s)" in output
    assert "secret" not in output

    finished = Run(tmp_path / "sweeps" / "dense")
    trial = finished.open_records().get("split1-trial0")
    links, results = train_chain(setup_of(dense, **trial.settings), tmp_path / "alone")
    for round_, link, result in zip(trial.rounds, links, results, strict=True):
        for together, alone in zip(round_.epochs, result.epochs, strict=True):
            assert together.metrics == pytest.approx(alone.metrics, rel=1e-3)
        for file in link.folder.glob("*.safetensors"):
            weights = load_file(finished.store.folder / round_.key / file.name)
            torch.testing.assert_close(weights, load_file(file), atol=2e-3, rtol=0)


def test_groups_share_a_gpu_and_trials_that_all_turn_nan_end_the_sweep(epic, tmp_path):
    # Ray is told of a GPU whether or not there is one, which checks the scheduling.
    environment = {**os.environ, "RAY_OVERRIDE_RESOURCES": '{"GPU": 1}'}
    options = ["--data", epic, "--home", tmp_path, "--gpus-per-worker=0.5"]
    output = run([*SWEEP, "epic", *options, *sets(learning_rate=1e30)], status=1, env=environment)
    assert "2 group(s) of 1 worker(s)" in output
    assert ("train on CPUs" in output) != torch.cuda.is_available()
    assert re.search("Trials keep failing.*NaN", output.splitlines()[-1])
    runs = mlflow_runs(tmp_path, "epic")[1]
    assert len(runs["trial"]) in (5, 6)
    assert {found.info.status for found in runs["sweep"] + runs["trial"]} == {"FAILED"}
    assert not (tmp_path / "sweeps" / "epic" / "summary.json").exists()
