import numpy as np
import pytest

from orchestrator.chains.cycle_rule import BASE, best_cycle, has_plateaued, next_steps
from trainables.rounds import Score, Step
from trainables.settings import AnticipationSettings


def score(*contributions):
    return Score(value=np.mean(contributions), metrics={}, contributions=contributions)


def scores(*values):
    return [score(value) for value in values]


def test_annotation_rounds_run_side_by_side_before_each_action_round():
    settings, done, waves = AnticipationSettings(cycles=2, annotations="action,verb,effect"), [], []
    while steps := next_steps(done, [], settings):
        done += steps
        waves.append([str(step) for step in steps])
    assert waves == [
        ["base"],
        ["cycle 1 effect", "cycle 1 verb"],
        ["cycle 1 action"],
        ["cycle 2 effect", "cycle 2 verb"],
        ["cycle 2 action"],
    ]


def test_zero_cycles_is_the_base_model():
    assert (
        next_steps([BASE], scores(10), AnticipationSettings(cycles=0, annotations="action")) == []
    )


def test_a_plateau_ends_the_chain_before_its_upper_bound():
    settings = AnticipationSettings(cycles=5, min_delta=0.5, annotations="action")
    done = [BASE, Step(1, "action")]
    assert next_steps(done, scores(10, 10.6), settings) == [Step(2, "action")]
    assert next_steps(done, scores(10, 10.5), settings) == []


@pytest.mark.parametrize(
    ("values", "patience", "expected"),
    [
        ((10,), 1, False),
        ((10, 10), 1, True),
        ((10, 10), 2, False),
        ((10, 9, 9.9), 2, True),  # A gain on a worse cycle is none.
        ((10, 9, 11), 2, False),
        ((10, 11, 11, 11), 2, True),
    ],
)
def test_patience_counts_cycles_without_gain(values, patience, expected):
    assert has_plateaued(scores(*values), patience, min_delta=0) is expected


def test_by_default_a_gain_must_exceed_its_paired_standard_error():
    base = score(0, 100, 0, 100)
    assert not has_plateaued([base, score(1, 101, 1, 102)], 1, None)
    assert has_plateaued([base, score(100, 0, 5, 100)], 1, None)


def test_the_earlier_cycle_wins_a_tie():
    assert best_cycle(scores(10, 12, 12, 11)) == 1
