"""A stop is reported as one, wherever it lands. The drills send real signals."""

import pytest
import typer

from orchestrator.commands import campaign, driver
from orchestrator.commands.options import exit_status
from orchestrator.record.records import State
from orchestrator.space import load_sweep
from tests.commands import Commands


@pytest.mark.parametrize(
    ("first", "raised", "state"),
    [
        (KeyboardInterrupt, KeyboardInterrupt, State.INTERRUPTED),
        (SystemExit, KeyboardInterrupt, State.INTERRUPTED),
        (ValueError, RuntimeError, State.FAILED),
    ],
)
def test_a_stop_survives_a_clean_up_that_fails(dense, monkeypatch, first, raised, state):
    def search(*_):
        try:
            try:
                raise first
            finally:
                (dense / "a lock that is gone").unlink()
        except OSError:
            raise RuntimeError("a library's own error") from None

    commands = Commands("dense", dense, monkeypatch)
    monkeypatch.setattr(campaign, "search", search)
    with pytest.raises(raised):
        commands.sweep()
    driver.Mirror.return_value.close.assert_called_once_with(state)


def test_a_sweep_file_that_exits_is_bad_input_and_no_stop(tmp_path, capsys):
    (file := tmp_path / "quits.py").write_text("import sys\nsys.exit('set DATA_DIR')\n")
    with pytest.raises(typer.Exit) as raised, exit_status():
        load_sweep(str(file))
    assert raised.value.exit_code == 2
    assert "line 2" in "".join(capsys.readouterr())
