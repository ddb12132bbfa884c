"""A registered model, loaded and served by an interpreter that has neither cyclesweep nor Ray."""

import base64
import json
import os
import re
import signal
import site
import subprocess
import venv
from contextlib import contextmanager, suppress
from pathlib import Path

import numpy as np
import pytest
import requests
from mlflow import MlflowClient

from orchestrator.commands import driver
from orchestrator.tracking.mirror import Mirror
from tests.commands import Commands
from tests.layouts import layout, setup_in, write_backbone
from tests.model_support import Saved, best, by_frame, rows_of
from tests.support import ROOT, free_port, run, wait_until

EXAMPLE = ROOT / "examples/my_sweep.py"
LOAD = """
import importlib.util, json, sys, mlflow.pyfunc
assert not any(map(importlib.util.find_spec, ["trainables", "orchestrator", "ray"]))
model = mlflow.pyfunc.load_model(sys.argv[1])
model.predict(json.load(sys.stdin)).to_json(sys.argv[2], orient="records")
"""


@pytest.fixture(scope="module")
def fresh(tmp_path_factory):
    """Options for a process in a new environment. Tests have no network, so it has links."""
    venv.create(folder := tmp_path_factory.mktemp("fresh"), symlinks=True)
    [packages] = folder.glob("lib/*/site-packages")
    absent = re.compile(r"(ray|cyclesweep|orchestrator|trainables|search_spaces)\b|.*\.pth$")
    for path in Path(site.getsitepackages()[0]).iterdir():
        if not absent.match(path.name):
            (packages / path.name).symlink_to(path)
    (folder / "bin/uvicorn").write_text('#!/bin/sh\nexec python -m uvicorn "$@"\n')
    (folder / "bin/uvicorn").chmod(0o755)
    variables = {"PATH": f"{folder}/bin:{os.defpath}", "MLFLOW_DISABLE_TELEMETRY": "true"}
    return {"cwd": folder, "env": {**variables, "HOME": str(folder)}}


def loaded_answer(fresh, model, rows, out):
    run(["python", "-c", LOAD, model, out], input=json.dumps(rows), **fresh)
    return json.loads(out.read_text())


@contextmanager
def serving(fresh, model, log):
    url = f"http://127.0.0.1:{(port := free_port())}"
    command = ["python", "-m", "mlflow", "models", "serve", f"--model-uri={model}"]
    command += ["--env-manager=local", f"--port={port}"]
    with log.open("w") as output:
        process = subprocess.Popen(
            command, stdout=output, stderr=output, start_new_session=True, **fresh
        )

    def is_up():
        assert process.poll() is None, log.read_text()
        with suppress(requests.ConnectionError):
            return requests.get(f"{url}/ping", timeout=120).ok

    try:
        wait_until(is_up)
        yield lambda **body: requests.post(f"{url}/invocations", json=body, timeout=120)
    finally:
        with suppress(ProcessLookupError):
            os.killpg(process.pid, signal.SIGKILL)
        process.wait()


def test_each_winner_is_a_version_that_needs_nothing_else(fresh, tmp_path, monkeypatch, capsys):
    commands = Commands("dense", layout("dense", tmp_path), monkeypatch, cuts_per_epoch=16)
    monkeypatch.setattr(driver, "Mirror", Mirror)
    commands.sweep(seeds=1)
    records = commands.run.open_records()
    records.write(records.get("split1-trial0").model_copy(update={"score": -1.0}))
    commands.sweep(seeds=1, trials=2)
    first, second = re.findall(r"models:/\S+", capsys.readouterr().out)
    assert (first[-2:], second) == ("/1", f"{first[:-2]}/2")
    store = f"sqlite:///{commands.request.home}/mlflow.db"
    assert len(MlflowClient(store).search_model_versions()) == 2

    recorded = (commands.run.predictions(1, 1) / "obs-0.3/take5.txt").read_text().splitlines()
    features = np.load(commands.request.data / "features/take5.npy").T.tolist()
    for folder in (commands.run.folder, commands.request.data, commands.request.home / "prepared"):
        folder.rename(tmp_path / f"gone-{folder.parent.name}-{folder.name}")
    fresh = fresh | {"env": fresh["env"] | {"MLFLOW_TRACKING_URI": store}}
    rows = [{"features": features, "observed_share": 0.3}]
    assert by_frame(loaded_answer(fresh, second, rows, tmp_path / "out.json")) == recorded


def test_a_users_own_model_carries_its_file(fresh, tmp_path, monkeypatch):
    (file := tmp_path / "mine.py").write_text(f"import yaml\n{EXAMPLE.read_text()}")
    commands = Commands(str(file), data := layout("next-action", tmp_path), monkeypatch)
    commands.sweep(seeds=1)
    file.unlink()
    model = commands.run.model(1)
    assert "PyYAML==" in (model / "requirements.txt").read_text()
    recorded = rows_of(commands.run.predictions(1, 1) / "predictions.csv")[0]
    video, start = re.match(r"(.*):(.*)-", recorded["id"]).groups()
    row = {"start": float(start), "rate": float((data / "rate.txt").read_text())}
    row["features"] = np.load(data / f"features/{video}.npy").tolist()
    [answer] = best(loaded_answer(fresh, model, [row], tmp_path / "out.json"))
    assert answer["label"] == recorded["label"]
    assert answer["probability"] == pytest.approx(float(recorded["score"]), abs=1e-5)


def test_a_served_model_recognises_clips_as_recorded(fresh, tmp_path):
    data, backbone = layout("clips", tmp_path), str(write_backbone(tmp_path / "backbone"))
    setup = setup_in(data, refit=True, backbone=backbone, freeze_backbone=True, cycles=1)
    saved = Saved.of(setup, tmp_path)
    recorded = rows_of(saved.recorded / "predictions.csv")
    rows = [
        {"id": row["id"], "video": base64.b64encode((data / row["id"]).read_bytes()).decode()}
        for row in recorded
    ]
    with serving(fresh, saved.model, tmp_path / "server.log") as post:
        answers = best(post(dataframe_records=rows).json()["predictions"])
        refused = post(dataframe_records=[{"video": base64.b64encode(b"no video").decode()}])
    assert [(a["id"], a["label"], a["probability"]) for a in answers] == [
        (row["id"], row["label"], pytest.approx(float(row["score"]), abs=1e-5)) for row in recorded
    ]
    assert refused.status_code == 400
    assert "row-0 cannot be decoded" in refused.json()["message"]
