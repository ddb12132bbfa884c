from dataclasses import replace

import pytest

from orchestrator.api import InputError, run_sweep
from orchestrator.space import load_sweep
from search_spaces import dense as built_in
from tests.support import contents
from trainables.settings import DenseSettings


class LocalSettings(DenseSettings):
    pass


@pytest.mark.parametrize(
    ("sweep", "options", "message"),
    [
        (built_in.SWEEP, {}, "Give name="),
        (replace(built_in.SWEEP, defaults=LocalSettings()), {"name": "x"}, "LocalSettings comes"),
        ("dense", {"seeds": 0}, "seeds is 0"),
        ("dense", {"search_seed": -1}, "search_seed is -1.*from 0"),
        ("dense", {"time_budget": 90}, "90s"),
    ],
)
def test_what_cannot_work_is_refused_at_once(sweep, options, message, tmp_path):
    with pytest.raises(InputError, match=message):
        run_sweep(sweep, home=tmp_path, **options)
    assert not contents(tmp_path)


def test_a_file_that_would_start_itself_again_is_refused(tmp_path):
    (file := tmp_path / "loop.py").write_text(
        "from orchestrator.api import run_sweep\nrun_sweep(__file__)\n"
    )
    with pytest.raises(InputError, match=r"loop.py, line 2: .*if __name__"):
        load_sweep(str(file))
