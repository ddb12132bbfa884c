"""Real processes that share MLflow's SQLite file, or are killed while they write to it."""

import sys

import pytest

from tests.support import ROOT, run


@pytest.mark.parametrize("drill", ["creation", "migration", "writing", "sharing"])
def test_the_store_ends_up_as_the_record(drill, tmp_path):
    output = run([sys.executable, "-m", "tests.drills.mlflow_kills", drill, tmp_path], cwd=ROOT)
    assert "cannot be written to" not in output
    assert "not up to date" not in output
