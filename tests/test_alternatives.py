"""One trained model tries every value of a setting that only decides, such as `class_balance`."""

from dataclasses import replace

import pytest

from orchestrator.chains.milestones import Rung
from orchestrator.chains.plan import Plan
from orchestrator.commands.request import Request, resolve
from orchestrator.record.home import Home
from orchestrator.record.records import State
from orchestrator.record.run import Range, Run
from orchestrator.report.pages import run_page
from orchestrator.report.search import importance
from orchestrator.report.snapshot import Snapshot
from orchestrator.search.refit import pending_refits
from orchestrator.search.shortcuts import with_alternatives
from orchestrator.search.study import Study
from orchestrator.space import LogUniform, OneOf, Uniform, WholeNumbers, load_sweep
from tests.report_support import RANGES, Forged, text_of
from tests.without_ray import orchestrate
from trainables.settings import DenseSettings

SMALL = {"observed": "true-labels", "split": 1, "width": 16, "cuts_per_epoch": 128, "epochs": 3}


@pytest.fixture
def run(tmp_path):
    return Run(tmp_path / "run")


def experiment_of(dense, tmp_path, sweep=None, **fixed):
    request = Request("dense", dense, fixed=SMALL | fixed, seeds=1)
    return resolve(request, sweep or load_sweep("dense"), Home(tmp_path))


def first_two_plans(experiment, tmp_path):
    study = Study(experiment, 1, tmp_path / "journal")
    return study.propose(), study.propose()


def test_late_epochs_score_as_if_each_value_had_been_trained_and_the_best_is_kept(
    dense, run, tmp_path
):
    sweep = load_sweep("dense")
    sweep = replace(sweep, ranges={**sweep.ranges, "class_balance": OneOf(0.85, 0, 0.4, 2)})
    experiment = experiment_of(dense, tmp_path, sweep, cycles=1, annotations="action")
    _, plan = first_two_plans(experiment, tmp_path)
    [found], trained = orchestrate(run, plan)
    assert [str(spec.step) for spec in trained] == ["base", "cycle 1 action"]

    values = sweep.ranges["class_balance"].values
    setups = (plan.decided({"class_balance": value}).setup for value in values)
    plain, _ = orchestrate(run, *(Plan(s, 1, number) for number, s in enumerate(setups, 2)))
    early, _, last = zip(*(trial.rounds[0].epochs for trial in plain), strict=True)
    assert found.rounds[0].epochs[0].score == early[0].score
    assert found.rounds[0].epochs[-1].score == max(e.score for e in last) > last[0].score

    twin = plain[values.index(found.settings["class_balance"])]
    base = found.rounds[0]
    assert base.score == twin.rounds[0].epochs[base.kept_epoch - 1].score
    assert trained[1].setup.settings.model_dump(mode="json") == found.settings == twin.settings
    [refit] = pending_refits(experiment, run, [found])
    assert refit.setup.settings.class_balance == found.settings["class_balance"] != 0.85


def test_the_value_is_recorded_only_once_it_cannot_change(dense, run, tmp_path):
    default, plan = first_two_plans(experiment_of(dense, tmp_path), tmp_path)
    seen = []

    def prunes(trial, milestone):
        seen.append("class_balance" in run.open_records().get(plan.name).settings)
        return milestone != Rung(2, milestone.score)

    [pruned], _ = orchestrate(run, plan, judge=prunes)
    assert seen == [False, False]
    assert (pruned.state, pruned.settings["class_balance"]) == (State.PRUNED, 0.85)
    assert not default.alternatives.changes


def test_a_report_shows_a_trial_that_has_yet_to_choose(tmp_path):
    ranges = {**RANGES, "class_balance": Range.of(Uniform(0.6, 1.1))}
    forged = Forged(tmp_path / "run", ranges, only_deciding=["class_balance"])
    for number in range(10):
        settings = {"class_balance": 0.6 + number / 20, "lambda_s": 1 + number}
        forged.trial(number, 40 + number, settings=settings)
    snapshot = Snapshot.of(forged.trial(10, 30, state=State.RUNNING).run)
    assert "split1-trial10" in text_of(run_page(snapshot))
    assert set(importance(snapshot).shares) == set(RANGES)


def test_a_trial_that_ends_before_the_last_rung_tries_them_too(dense, tmp_path):
    experiment = experiment_of(dense, tmp_path, epochs=6)
    plans = (
        Plan(experiment.setup(experiment.defaults), 1, 1).decided({"epochs": n}) for n in (2, 9)
    )
    assert [with_alternatives(p, experiment).alternatives.after_epoch for p in plans] == [1, 4]


def test_a_fixed_value_stays_and_a_users_model_is_trained_for_each(dense, tmp_path):
    _, plan = first_two_plans(experiment_of(dense, tmp_path, class_balance=0.5), tmp_path)
    assert not plan.alternatives.changes

    class Own(DenseSettings):
        own_models = {"own": "somewhere:Own"}  # noqa: RUF012

    assert Own(model="own").only_deciding() == set()


@pytest.mark.parametrize(
    ("values", "start"),
    [
        (Uniform(0.6, 1.1), (0.6, 0.65, 0.7)),
        (LogUniform(1e-10, 1), (1e-10, 1e-9, 1e-8)),
        (WholeNumbers(0, 2), (0, 1, 2)),
        (Uniform(1, 1), (1,)),
    ],
)
def test_a_grid_spans_its_range_with_round_numbers(values, start):
    assert (values.grid()[:3], values.grid()[-1]) == (start, values.high)
