"""A stop is reported as one, wherever it lands. The drills send real signals."""

import pytest

from orchestrator.commands import campaign, driver
from orchestrator.record.records import State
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
