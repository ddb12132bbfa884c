from dataclasses import replace
from pathlib import Path

import pytest

from orchestrator.record.store import RoundStore, round_key
from tests.support import setup_of
from trainables.rounds import Link, RoundResult, RoundSpec, Step

BASE, CYCLE = Step(0, "action"), Step(1, "action")


@pytest.mark.parametrize(
    ("change", "changes_base", "changes_cycle"),
    [
        ({"lambda_c": 2}, True, True),
        ({"batch_size": 8}, True, True),
        ({"seed": 1}, True, True),
        ({"refit": True}, True, True),
        ({"cycle_learning_rate": 0.5}, False, True),
        ({"annotations": "verb"}, False, True),
        ({"cycles": 4, "patience": 3, "min_delta": 1}, False, False),
    ],
)
def test_a_key_depends_on_what_the_round_reads(epic, change, changes_base, changes_cycle):
    first, second = setup_of(epic), setup_of(epic, **change)
    differs = [
        round_key(RoundSpec(first, step)) != round_key(RoundSpec(second, step))
        for step in (BASE, CYCLE)
    ]
    assert differs == [changes_base, changes_cycle]


def test_a_key_depends_on_the_data_and_on_the_outputs_of_earlier_rounds(epic, dense):
    spec = RoundSpec(setup_of(epic), CYCLE, (Link(BASE, Path("here"), "weights"),))
    key = round_key(spec)
    assert round_key(replace(spec, earlier=(Link(BASE, Path("moved"), "weights"),))) == key
    assert round_key(replace(spec, earlier=(Link(BASE, Path("here"), "retrained"),))) != key
    assert round_key(replace(spec, setup=replace(spec.setup, data=setup_of(dense).data))) != key
    assert round_key(replace(spec, stop_epoch=1)) != key


def test_the_first_writer_wins_and_drafts_never_show(tmp_path):
    store = RoundStore(tmp_path)
    for writer in (1, 2):
        with store.draft("key") as draft:
            (draft / "weights").write_text(str(writer))
            assert (store.get("key") is None) == (writer == 1)
            store.commit("key", draft, RoundResult(epochs=[], kept_epoch=writer, score=None))
    assert store.get("key").result.kept_epoch == 1
    assert [path.name for path in tmp_path.iterdir()] == ["key"]
