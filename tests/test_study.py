from dataclasses import replace

import optuna
import pytest
from optuna.storages.journal import JournalFileBackend

from orchestrator.chains.milestones import BaseFinished, Rung
from orchestrator.commands.request import Request, resolve
from orchestrator.record.home import Home
from orchestrator.record.records import ChainRecord, RoundRecord, State, winner
from orchestrator.search.shortcuts import rungs_of
from orchestrator.search.study import Study
from orchestrator.space import load_sweep
from trainables.datasets.rulstm import demo as rulstm_demo
from trainables.errors import InputError
from trainables.rounds import Step


@pytest.fixture
def experiment(epic, tmp_path):
    return resolve(Request("epic", epic, trials=4), load_sweep("epic"), Home(tmp_path))


@pytest.fixture
def study(experiment, tmp_path):
    return Study(experiment, 1, tmp_path / "journal")


def record(trial, state, score):
    base = RoundRecord(step=Step(0, "action"), key="", score=score)
    facts = {"split": 1, "seed": 0, "settings": {}, "code_version": "", "rounds": [base]}
    return ChainRecord(trial=trial, state=state, score=score, **facts)


@pytest.mark.parametrize("name", ["epic", "epic100", "egtea", "dense", "salads", "breakfast"])
@pytest.mark.parametrize("demo", [False, True])
def test_every_sweep_searches_the_four_parameters_around_its_defaults(name, demo):
    sweep = load_sweep(name)
    defaults = sweep.defaults.updated(sweep.demo if demo else {})
    assert {"lambda_s", "lambda_p", "lambda_c", "cycles"} <= set(sweep.ranges)
    assert all(r.low <= getattr(defaults, key) <= r.high for key, r in sweep.ranges.items())


def test_fixed_and_unused_settings_leave_the_search(epic, tmp_path):
    def resolved(**options):
        return resolve(Request("epic", epic, **options), load_sweep("epic"), Home(tmp_path))

    ranges = resolved(fixed={"model": "pv", "cycles": "1"}).ranges
    left_out = set(load_sweep("epic").ranges) - set(ranges)
    assert left_out == {"lambda_s", "lambda_p", "lambda_c", "cycles"}
    paper = resolved(paper=True)
    assert (paper.ranges, paper.trials, paper.defaults.cycles) == ({}, 1, 0)


def test_the_data_is_prepared_for_the_top_of_each_range(tmp_path):
    (folder := tmp_path / "data").mkdir()
    rulstm_demo.write_epic100_demo(folder, actions_per_video=3, feature_dim=8)
    sweep = load_sweep("epic100")

    def fingerprint(**fixed):
        request = Request("epic100", folder, fixed=fixed)
        return resolve(request, sweep, Home(tmp_path)).data.fingerprint

    longest, usual = sweep.ranges["context_s"].high, sweep.defaults.context_s
    assert fingerprint() == fingerprint(context_s=longest) != fingerprint(context_s=usual)


def test_the_first_trial_uses_the_defaults_and_is_never_pruned(study, experiment):
    first, _ = study.propose(), study.propose()
    assert first.setup.settings == experiment.defaults.updated({"split": 1})
    assert study.lets_pass(1, Rung(5, 50))
    assert study.lets_pass(0, Rung(5, 1))


def test_only_the_better_trials_pass_a_rung_or_go_on_to_cycles(study):
    for _ in range(4):
        study.propose()
    values = [20, 10, 30, 5]
    expected = [True, False, True, False]
    assert [study.lets_pass(n, Rung(5, value)) for n, value in enumerate(values)] == expected
    assert [study.lets_pass(n, BaseFinished(value)) for n, value in enumerate(values)] == expected


@pytest.mark.parametrize(("epochs", "rungs"), [(1, ()), (2, (1,)), (6, (1, 4)), (20, (5, 10))])
def test_rungs_lie_before_the_last_epoch(epochs, rungs):
    assert rungs_of(epochs) == rungs


def test_pruned_and_failed_trials_are_recorded_as_such_and_never_win(study, tmp_path):
    records = [record(0, State.COMPLETE, 1), record(1, State.PRUNED, 9), record(2, State.FAILED, 9)]
    for ended in records:
        study.propose()
        study.tell(ended)
    storage = optuna.storages.JournalStorage(JournalFileBackend(str(tmp_path / "journal")))
    stored = optuna.load_study(study_name="split1", storage=storage)
    assert [trial.state.name for trial in stored.trials] == ["COMPLETE", "PRUNED", "FAIL"]
    assert stored.best_trial.number == winner(records, 1).trial == 0


def test_a_reopened_study_takes_up_unfinished_trials_and_then_new_ones(study, experiment, tmp_path):
    before = [study.propose() for _ in range(3)]
    study.tell(record(1, State.COMPLETE, 1))
    reopened = Study(replace(experiment, trials=5), 1, tmp_path / "journal")
    after = [reopened.propose() for _ in range(reopened.num_left)]
    assert [plan.trial for plan in after] == [0, 2, 3, 4]
    assert after[:2] == [before[0], before[2]]
    assert len({plan.setup.settings for plan in before + after}) == 5


def test_another_search_seed_proposes_other_settings_after_the_defaults(study, epic, tmp_path):
    request = Request("epic", epic, trials=4, search_seed=1)
    other = Study(resolve(request, load_sweep("epic"), Home(tmp_path)), 1, tmp_path / "other")
    assert [study.propose() == other.propose() for _ in range(3)] == [True, False, False]
    assert "--search-seed 1" in request.command()


def test_a_journal_that_a_crash_cut_short_continues(study, experiment, tmp_path):
    study.propose()
    with (tmp_path / "journal").open("a") as journal:
        journal.write('{"op_code": 5, "wor')
    for _ in range(2):
        reopened = Study(experiment, 1, tmp_path / "journal")
        assert [reopened.propose().trial for _ in range(2)] == [0, 1]


def test_a_verdict_outlives_the_driver_and_its_lock(study, experiment, tmp_path):
    for _ in range(4):
        study.propose()
    verdicts = [study.lets_pass(n, BaseFinished(score)) for n, score in [(1, 5), (2, 90), (3, 4)]]
    assert verdicts == [True, True, False]
    (tmp_path / "journal.lock").symlink_to(tmp_path / "journal")
    reopened = Study(experiment, 1, tmp_path / "journal")
    for _ in range(4):
        reopened.propose()
    assert reopened.lets_pass(0, BaseFinished(95))
    assert reopened.lets_pass(1, BaseFinished(5))


def test_a_journal_that_has_lost_trials_is_refused(study):
    study.propose()
    study.check_against([record(0, State.COMPLETE, 1)])
    with pytest.raises(InputError, match="journal is damaged"):
        study.check_against([record(1, State.COMPLETE, 1)])
