import os
import shutil
from pathlib import Path

import pytest
import torch

from tests.support import Head
from trainables.datasets import mstcn_demo, rulstm_demo

os.environ["MLFLOW_DISABLE_TELEMETRY"] = "true"
for name in ("RAY_ADDRESS", "MLFLOW_TRACKING_URI", "CYCLESWEEP_HOME"):
    os.environ.pop(name, None)
torch.set_num_threads(1)


@pytest.fixture(scope="session")
def epic_original(tmp_path_factory):
    folder = tmp_path_factory.mktemp("epic")
    rulstm_demo.write_demo(folder, actions_per_video=12, feature_dim=16)
    return folder


@pytest.fixture(scope="session")
def dense_original(tmp_path_factory):
    folder = tmp_path_factory.mktemp("dense")
    mstcn_demo.write_demo(folder)
    return folder


@pytest.fixture
def epic(epic_original, tmp_path):
    """A small folder in RU-LSTM's layout, which the test may change."""
    return shutil.copytree(epic_original, tmp_path / "epic")


@pytest.fixture
def dense(dense_original, tmp_path):
    """A small folder in MS-TCN's layout, which the test may change."""
    return shutil.copytree(dense_original, tmp_path / "dense")


@pytest.fixture(scope="session")
def real_data():
    if not (folder := os.environ.get("CYCLESWEEP_TEST_DATA")):
        pytest.skip("CYCLESWEEP_TEST_DATA does not name a folder of real datasets")
    return Path(folder)


@pytest.fixture(scope="session")
def head(tmp_path_factory):
    """The one Ray cluster that tests share, started as the README says."""
    with Head(tmp_path_factory.mktemp("head")) as running:
        yield running
