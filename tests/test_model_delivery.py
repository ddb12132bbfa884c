"""A sweep saves its winner, registers it once, and makes it again after damage."""

import re
import sys

import mlflow
import numpy as np
import pytest
from mlflow import MlflowClient, MlflowException

from orchestrator.commands import driver
from orchestrator.tracking.mirror import Mirror
from tests.commands import Commands
from tests.layouts import flip_byte, layout
from tests.model_support import by_frame, predict, refusal
from tests.support import contents


@pytest.fixture
def commands(tmp_path, monkeypatch):
    monkeypatch.setattr("orchestrator.model.source.configure_process", lambda: None)
    monkeypatch.setattr(sys, "path", list(sys.path))  # Loading a model adds its code.
    monkeypatch.setenv("MLFLOW_TRACKING_URI", "")  # Downloading one sets this.
    yield Commands("dense", layout("dense", tmp_path), monkeypatch, cuts_per_epoch=16)
    mlflow.set_tracking_uri(None)


def test_a_damaged_model_is_saved_again_without_training(commands, tmp_path):
    commands.sweep(seeds=1)
    before, data = contents(model := commands.run.model(1)), commands.request.data
    flip_byte(model / "round0/network.safetensors")
    assert "Repeat the sweep's command" in refusal(commands.run.folder, data, tmp_path / "out")
    assert commands.sweep(seeds=1) == []
    assert contents(model) == before
    assert "Unknown split" in refusal(commands.run.folder, data, tmp_path / "out", "--split=2")


def test_the_registered_model_gives_the_recorded_forecast(commands, monkeypatch, capsys, tmp_path):
    monkeypatch.setattr(driver, "Mirror", Mirror)
    home, features = commands.request.home, commands.request.data / "features/take4.npy"
    commands.sweep(seeds=1)
    [uri] = re.findall(r"models:/dense-\w+-split1/1", capsys.readouterr().out)
    recorded = (commands.run.predictions(1, 1) / "obs-0.2/take4.txt").read_text().splitlines()

    rows = predict(uri, features, tmp_path / "out.csv", "--home", home, observed_share=0.2)
    assert by_frame(rows) == recorded
    assert "Cannot get" in refusal(f"{uri}7", features, tmp_path / "out.csv", "--home", home)
    model, frames = mlflow.pyfunc.load_model(uri), np.load(features).T
    table = model.predict([{"features": frames, "observed_share": 0.2, "id": "a"}])
    assert by_frame(table.to_dict("records")) == recorded
    assert list(table) == model.metadata.get_output_schema().input_names()
    with pytest.raises(MlflowException, match="Row 0 has 3 features a frame"):
        model.predict([{"features": frames[:, :3]}])

    for is_remembered in (True, False):
        if not is_remembered:
            (commands.run.folder / "mlflow.json").unlink()
        commands.sweep(seeds=1)
        assert uri in capsys.readouterr().out
    assert len(MlflowClient(f"sqlite:///{home}/mlflow.db").search_model_versions()) == 1
