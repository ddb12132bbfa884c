import os
import shutil
from pathlib import Path

import pytest
import torch

from tests.support import Head
from trainables.datasets.backbones import find_backbone
from trainables.datasets.clips import demo as clip_demo
from trainables.datasets.mstcn import demo as mstcn_demo
from trainables.datasets.rulstm import demo as rulstm_demo

os.environ["MLFLOW_DISABLE_TELEMETRY"] = "true"
os.environ.update(RAY_worker_niceness="0")  # Or a test that runs beside a sweep would starve it.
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


@pytest.fixture(scope="session")
def clips_original(tmp_path_factory):
    folder, counts = tmp_path_factory.mktemp("clips"), {"train": 2, "val": 1, "test": 1}
    list(
        clip_demo.write_clips(lambda n, subset, name: folder / subset / name / f"{n}.webm", counts)
    )
    return folder


@pytest.fixture
def clips(clips_original, tmp_path):
    """A few clips, in a folder for each subset and class, which the test may change."""
    return shutil.copytree(clips_original, tmp_path / "clips")


@pytest.fixture(scope="session")
def resnet18():
    """A pretrained backbone's folder. It is downloaded once."""
    return find_backbone("microsoft/resnet-18")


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
