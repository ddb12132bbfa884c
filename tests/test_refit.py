from dataclasses import replace

import pytest

from orchestrator.commands.announcements import describe_result
from orchestrator.commands.request import Request, resolve
from orchestrator.errors import SweepError
from orchestrator.record.home import Home
from orchestrator.record.records import ChainRecord, RoundRecord, State
from orchestrator.record.run import Run, code_version
from orchestrator.record.summary import summarise
from orchestrator.search.refit import clear_outdated, pending_refits
from orchestrator.space import load_sweep
from trainables.inference.card import Card
from trainables.rounds import Assessment, Epoch, Step


@pytest.fixture
def experiment(epic, tmp_path):
    return resolve(Request("epic", epic, trials=5, seeds=2), load_sweep("epic"), Home(tmp_path))


@pytest.fixture
def run(experiment, tmp_path):
    """A finished run, with a model and the predictions of two seeds."""
    run = Run(tmp_path / "run")
    for seed in (1, 2):
        run.predictions(1, seed).mkdir(parents=True)
    run.model(1).mkdir(parents=True)
    saved = {"settings_class": "", "settings": {}, "shape": {}, "steps": []}
    Card(description=experiment.data.description, **saved).seal(run.model(1))
    run.summary.touch()
    return run


def chain(trial=0, seed=0, score=1, code=None, state=State.COMPLETE, seconds=10):
    epoch = Epoch(number=1, ended_at=0, seconds=seconds, score=score, metrics={})
    base = RoundRecord(step=Step(0, "action"), key="", epochs=[epoch], kept_epoch=1)
    facts = {"split": 1, "settings": {}, "code_version": code or code_version(), "best_cycle": 0}
    return ChainRecord(trial=trial, seed=seed, score=score, state=state, rounds=[base], **facts)


def start_refits(experiment, run, records):
    plans = pending_refits(experiment, run, records)
    clear_outdated(plans, run, records)
    return [plan.name for plan in plans], sorted(p.name for p in run.folder.glob("*/*/seed*"))


def test_more_seeds_add_to_the_refits(experiment, run):
    records = [chain(seed=seed) for seed in (0, 1, 2)]
    assert start_refits(experiment, run, records) == ([], ["seed1", "seed2"])
    more = replace(experiment, seeds=3)
    assert start_refits(more, run, records) == (["split1-trial0-refit3"], ["seed1", "seed2"])


def test_a_new_winner_outdates_the_predictions_and_the_summary(experiment, run):
    records = [*(chain(seed=seed) for seed in (0, 1, 2)), chain(trial=1, score=2)]
    names = ["split1-trial1-refit1", "split1-trial1-refit2"]
    assert start_refits(experiment, run, records) == (names, [])
    assert not run.summary.exists()
    assert not run.model(1).exists()


def test_refits_of_other_code_are_kept_but_never_averaged_with_new_ones(experiment, run):
    records = [chain(seed=seed, code="earlier") for seed in (0, 1, 2)]
    assert start_refits(experiment, run, records) == ([], ["seed1", "seed2"])
    names, kept = start_refits(replace(experiment, seeds=3), run, records)
    assert (len(names), kept) == (3, [])


def assessed(trial, scores, code=None):
    """A trial, whose number is its validation score, and its refits with these scores."""
    records = [chain(trial, seed, score=trial, code=code) for seed in range(len(scores) + 1)]
    for record, score in zip(records[1:], scores, strict=True):
        final = {"test": {"top5_action": score}}
        record.assessment = Assessment(final=final, base=final, baselines={"test": {}})
    for record in records:
        record.rounds[0].state = State.COMPLETE
    return records


def test_the_defaults_are_refitted_last_and_write_no_predictions(experiment, run):
    plans = pending_refits(experiment, run, [chain(), chain(trial=1, score=2)])
    found = [(plan.trial, plan.setup.seed, bool(plan.predictions)) for plan in plans]
    assert found == [(1, 1, True), (1, 2, True), (0, 1, False), (0, 2, False)]
    assert plans[-1].stop_epochs == {Step(0, "action"): 1}
    failed = pending_refits(experiment, run, [chain(state=State.FAILED), chain(trial=1)])
    assert [plan.trial for plan in failed] == [1, 1]


def test_the_winners_gain_over_the_defaults_is_paired(experiment, run, capsys):
    summary = summarise(experiment, [*assessed(0, [10, 50]), *assessed(1, [12, 53])])
    defaults = summary.refits["test"].defaults
    assert (defaults.score, defaults.by_seed, defaults.gain) == (30, [10, 50], 2.5)
    assert defaults.gain_interval == pytest.approx((2.5 - 6.353, 2.5 + 6.353), abs=1e-3)
    describe_result(replace(experiment, ranges={}), run, summary)
    told = (
        "default settings: 30.00; the winner's paired gain is +2.50 (95% interval -3.85 to +8.85)"
    )
    assert told in capsys.readouterr().out


def test_a_failed_refit_of_the_defaults_costs_only_the_comparison(experiment, run):
    records = [*assessed(0, [10]), chain(seed=2, state=State.FAILED), *assessed(1, [12, 53])]
    summary = summarise(experiment, records)
    assert (summary.test, summary.refits["test"].defaults) == (32.5, None)
    assert start_refits(experiment, run, records)[0] == []
    assert "split1-trial0-refit2" in start_refits(replace(experiment, seeds=3), run, records)[0]
    records[2].state = State.INTERRUPTED
    assert start_refits(experiment, run, records) == (["split1-trial0-refit2"], ["seed1", "seed2"])


def test_the_defaults_are_never_paired_with_refits_of_other_code(experiment, run):
    old_defaults = [*assessed(0, [10, 50], code="earlier"), *assessed(1, [12, 53])]
    assert summarise(experiment, old_defaults).refits["test"].defaults is None
    assert len(start_refits(experiment, run, old_defaults)[0]) == 2
    old_winner = [*assessed(0, []), *assessed(1, [12, 53], code="earlier")]
    assert start_refits(experiment, run, old_winner) == ([], ["seed1", "seed2"])


def test_a_sweep_whose_trials_all_failed_has_no_result(experiment):
    failed = chain(state=State.FAILED)
    failed.reason = "base: out of memory"
    with pytest.raises(SweepError, match=r"No trial of split 1 finished.*out of memory"):
        summarise(experiment, [failed])


@pytest.mark.parametrize(
    ("cycle", "first", "scores", "expected"),
    [
        (0, 1, [58, 64, 59, 62, 60, 61], 6),  # A spike.
        (0, 1, [30, 38, 39, 38, 36, 35], 3),  # Overfitting.
        (0, 1, [30, 45, 33, 39, 38, 31], 4),  # Both.
        (0, 1, [1, 2, 3], 3),
        (0, 0, [50, 64, 59, 61], 1),
        (1, 1, [64, 59, 61], 1),
    ],
)
def test_a_new_models_refit_stops_where_the_score_lasted(cycle, first, scores, expected):
    epochs = [
        Epoch(number=number, ended_at=0, seconds=0, score=score, metrics={})
        for number, score in enumerate(scores, first)
    ]
    kept = first + scores.index(max(scores))
    round_ = RoundRecord(step=Step(cycle, "action"), key="", epochs=epochs, kept_epoch=kept)
    assert round_.refit_epoch == expected
