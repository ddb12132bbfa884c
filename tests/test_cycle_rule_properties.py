"""Whole chains under the cycle rule, for any settings, scores and order of finishing."""

import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from orchestrator.chains.cycle_rule import (
    BASE,
    has_plateaued,
    kept_cycle,
    next_steps,
    paired_standard_error,
)
from tests.properties import seeded
from trainables.rounds import Score, Step
from trainables.settings import AnticipationSettings

MAX_CYCLES = 6
SCORES = st.lists(
    st.lists(st.integers(0, 4), min_size=4, max_size=4).map(
        lambda units: Score(value=np.mean(units), metrics={}, contributions=units)
    ),
    min_size=MAX_CYCLES + 1,
    max_size=MAX_CYCLES + 1,
)
SETTINGS = st.builds(
    AnticipationSettings,
    cycles=st.integers(0, MAX_CYCLES),
    patience=st.integers(1, 3),
    min_delta=st.sampled_from([None, 0, 0.25, 1]),
    keep=st.sampled_from(["best", "last"]),
    force_cycles=st.booleans(),
    annotations=st.sampled_from(["none", "action", "effect", "action,effect,verb"]),
)


def run_chain(settings, scores, choose=lambda steps: steps[0]):
    """The steps in the order in which they finish, and the scores of the cycles that ran."""
    done, seen = [], []
    while steps := next_steps(done, seen, settings):
        assert not set(steps) & set(done)
        done.append(step := choose(steps))
        if step.module == "action" and scores:
            seen.append(scores[step.cycle])
    return done, seen


def last_cycle(settings, scores):
    """The rule as the manual words it."""
    best, num_idle = scores[0], 0
    for cycle, score in enumerate(scores[1 : settings.cycles + 1], start=1):
        differences = np.subtract(score.contributions, best.contributions)
        needed = differences.std(ddof=1) / 2 if settings.min_delta is None else settings.min_delta
        num_idle = 0 if differences.mean() > needed + 1e-9 else num_idle + 1
        best = score if score.value > best.value else best
        if settings.keep == "best" and num_idle == settings.patience:
            return cycle
    return settings.cycles


@seeded(100)
@given(SETTINGS, SCORES, st.randoms(use_true_random=False))
def test_a_chain_has_whole_cycles_in_order_until_the_rule_ends_it(settings, scores, rng):
    done, _ = run_chain(settings, scores, rng.choice)
    modules = [*settings.annotation_modules, "action"]
    cycles = range(1, last_cycle(settings, scores) + 1)
    assert set(done) == {BASE, *(Step(cycle, module) for cycle in cycles for module in modules)}
    assert done == sorted(done, key=lambda step: (step.cycle, step.module == "action"))


@seeded(40)
@given(SETTINGS, SCORES)
def test_more_cycles_or_patience_only_extend_a_chain_and_a_refit_runs_them_all(settings, scores):
    done, _ = run_chain(settings, scores)
    for change in ({"cycles": MAX_CYCLES}, {"patience": settings.patience + 1}):
        assert run_chain(settings.updated(change), scores)[0][: len(done)] == done
    assert run_chain(settings, [])[0][-1] == Step(settings.cycles, "action")


@seeded(60)
@given(SETTINGS, SCORES)
def test_the_kept_cycle_is_the_first_best_of_those_allowed(settings, scores):
    _, seen = run_chain(settings, scores)
    allowed = range(settings.force_cycles and len(seen) > 1, len(seen))
    best = [n for n in allowed if all(seen[n].value >= seen[other].value for other in allowed)]
    assert kept_cycle(seen, settings) == (allowed[-1] if settings.keep == "last" else best[0])


@seeded(40)
@given(SCORES, st.integers(1, 3), st.permutations(range(4)))
def test_the_default_rule_ignores_the_scale_and_the_order_of_units(scores, patience, order):
    moved = [
        Score(
            value=4 * score.value + 8,
            metrics={},
            contributions=[4 * score.contributions[unit] + 8 for unit in order],
        )
        for score in scores
    ]
    assert has_plateaued(moved, patience, None) == has_plateaued(scores, patience, None)
    differences = np.subtract(scores[0].contributions, scores[1].contributions)
    expected = math.sqrt(sum((differences - differences.mean()) ** 2) / 3 / 4)
    assert paired_standard_error(*scores[:2]) == pytest.approx(expected)
