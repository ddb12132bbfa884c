"""A script that is its own sweep file, and has imported Ray before it calls the sweep."""

import subprocess
import sys
from contextlib import suppress
from ipaddress import ip_address

import psutil

from tests.support import EXAMPLE, summary_of, wait_until

MAIN = """
if __name__ == "__main__":
    import os
    import ray
    from orchestrator.api import InputError, run_sweep

    before = dict(os.environ)
    print("TEST", run_sweep(__file__, demo=True, home="home", trials=1, seeds=1).test)
    try:
        run_sweep(__file__, demo=True, home="home", settings={"epochs": 3})
    except InputError as error:
        print("REFUSED", error)
    assert (dict(os.environ), ray.is_initialized()) == (before, False)
"""


def test_a_script_sweeps_itself_on_loopback_and_can_call_again(tmp_path):
    (script := tmp_path / "script.py").write_text(EXAMPLE.read_text() + MAIN)
    log, addresses = tmp_path / "log", set()
    with log.open("w") as output:
        caller = subprocess.Popen([sys.executable, script], cwd=tmp_path, stdout=output)

    def has_ended():
        with suppress(psutil.Error):
            for process in psutil.Process(caller.pid).children(recursive=True):
                sockets = process.net_connections() if process.name() == "gcs_server" else []
                addresses.update(s.laddr.ip.removeprefix("::ffff:") for s in sockets)
        return caller.poll() is not None

    wait_until(has_ended, timeout_s=400)
    said = log.read_text()
    assert caller.returncode == 0, said
    assert f"TEST {summary_of(tmp_path / 'home' / 'sweeps' / 'script-demo')['test']}" in said
    assert "split1-trial0 complete" in said
    assert "REFUSED The run 'script-demo' holds another experiment: epochs was 8" in said
    assert {ip_address(address).is_loopback for address in addresses} == {True}
