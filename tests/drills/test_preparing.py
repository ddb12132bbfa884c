"""Preparing data in real processes: side by side, killed, on a full disk, and in little memory."""

import errno
import os
import re
import signal
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

from tests.layouts import layout, setup_in
from tests.support import ROOT, contents, run
from trainables.datasets.rulstm import demo as rulstm_demo

PREPARE = """
import sys
from pathlib import Path
from orchestrator.space import load_sweep
from trainables.data.prepared import prepare

sweep = load_sweep((folder := Path(sys.argv[1])).name)
data = prepare(sweep.dataset, folder, sweep.defaults, Path(sys.argv[2]))
print(data.fingerprint, Path("/proc/self/status").read_text())
"""
DIE_BEFORE_PUBLISHING = """
import os, signal, sys

def die(event, arguments):
    if event == "os.rename" and os.path.exists(os.path.join(arguments[0], "samples1.arrow")):
        os.kill(os.getpid(), signal.SIGKILL)

sys.addaudithook(die)
"""

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="it needs /proc and namespaces")


def command(folder, cache, prelude=""):
    return [sys.executable, "-c", prelude + PREPARE, folder, cache]


def start(folder, cache):
    return subprocess.Popen(command(folder, cache), cwd=ROOT, stdout=subprocess.PIPE, text=True)


@pytest.fixture(scope="module")
def large_store(tmp_path_factory):
    """About 250 MB of features."""
    (folder := tmp_path_factory.mktemp("large") / "epic").mkdir()
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(rulstm_demo, "_MODALITIES", ["rgb"])
        rulstm_demo.write_demo(folder, actions_per_video=100, feature_dim=1024)
    return folder


def peak_mb(folder, cache):
    return int(re.search(r"VmHWM:\s*(\d+)", run(command(folder, cache), cwd=ROOT))[1]) >> 10


def test_memory_does_not_grow_with_the_features(large_store, tmp_path):
    small = peak_mb(timed := layout("next-action", tmp_path), tmp_path / "small")
    np.lib.format.open_memmap(timed / "features/kitchen01.npy", "w+", np.float64, (2 * 10**6, 32))
    for folder in (large_store, timed):
        assert peak_mb(folder, cache := tmp_path / f"{folder.name}-large") < small + 150
        assert max(path.stat().st_size for path in cache.glob("*/frames.arrow")) > 200e6


def test_rivals_finish_and_clean_up_after_one_that_was_killed(large_store, tmp_path):
    victim = subprocess.run(command(large_store, tmp_path, DIE_BEFORE_PUBLISHING), cwd=ROOT)
    assert victim.returncode == -signal.SIGKILL
    assert [path.name for path in tmp_path.iterdir() if path.name[0] != "."] == []
    rivals = [start(large_store, tmp_path) for _ in range(3)]
    [fingerprint] = {rival.communicate(timeout=300)[0].split()[0] for rival in rivals}
    assert {path.name for path in tmp_path.iterdir()} <= {fingerprint, "sources", ".repair.lock"}
    assert run(command(large_store, tmp_path / "alone"), cwd=ROOT).split()[0] == fingerprint


@pytest.mark.skipif(os.geteuid() != 0, reason="only root can mount a small disk")
def test_a_disk_that_fills_at_any_moment_leaves_nothing_half_written(tmp_path):
    calls = (f"fill({name!r}, {str(tmp_path / name)!r})" for name in ("epic", "dense", "clips"))
    code = f"from {__name__} import fill_at_each_page as fill; {'; '.join(calls)}"
    run(["unshare", "--mount", sys.executable, "-c", code], cwd=ROOT)


def fill_at_each_page(name, parent):
    """In a mount namespace of its own, on a disk that grows until the data fits."""
    (disk := Path(parent, "disk")).mkdir(parents=True)
    clean = setup_in(folder := layout(name, disk.parent)).data
    expected = contents(clean.folder)
    (disk.parent / "prepared").rename(disk.parent / "on a large disk")
    (disk.parent / "prepared").symlink_to(disk)
    run(["mount", "-t", "tmpfs", "-o", "size=4k", "tmpfs", disk])
    errors = []
    for kilobytes in range(8, 4000, 4):
        try:
            data = setup_in(folder).data
            break
        except OSError as error:
            errors.append(error.errno)
        assert not [path for path in disk.rglob(".*") if path.name != ".repair.lock"]
        assert all(contents(p) == expected for p in disk.glob(clean.fingerprint))
        run(["mount", "-o", f"remount,size={kilobytes}k", disk])
    assert (set(errors), len(errors) > 4) == ({errno.ENOSPC}, True)
    assert (data, contents(data.folder)) == (clean, expected)
