"""Faults of the disk, the data or a node stop the sweep, and fail no trial."""

import errno
import shutil

import numpy as np
import pytest
from safetensors import SafetensorError
from safetensors.numpy import save_file

from orchestrator.chains.jobs import Failure
from orchestrator.workers.shared_home import check_data, check_sizes, sizes_of
from tests.support import recognition_setup
from trainables.errors import InputError
from trainables.tasks import open_task


def test_a_disk_fault_that_safetensors_meets_is_the_disks(tmp_path, monkeypatch):
    with pytest.raises(SafetensorError) as caught:
        save_file({"weight": np.zeros(1)}, tmp_path / "missing" / "file")
    assert not Failure.of(caught.value).fatal
    monkeypatch.setattr("orchestrator.errors._DISK_FAULTS", [errno.ENOENT])
    assert "The disk failed" in str(Failure.of(caught.value).fatal)


def test_a_node_with_other_videos_is_found_and_no_trial_is_blamed(clips):
    setup = recognition_setup("clips", clips, freeze_backbone=False)
    task, videos = open_task(setup), sorted(clips.rglob("*.webm"))
    sizes = sizes_of(videos)
    checks = [lambda: check_data(setup.data, "b"), lambda: check_sizes(sizes, "b")]
    for check in checks:
        check()
    for change in (lambda video: video.write_text("other"), lambda video: video.unlink()):
        list(map(change, videos))
        for check in checks:
            with pytest.raises(InputError, match=r"On the node b, .*\.webm is missing or is not"):
                check()

    with pytest.raises(InputError) as caught:
        task.observe(task.views("validation"))
    assert Failure.of(caught.value).fatal is caught.value
    shutil.rmtree(setup.data.folder)
    with pytest.raises(InputError, match="prepares it again"):
        check_data(setup.data, "b")
