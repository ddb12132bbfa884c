"""The mirror against real SQLite stores, with records that the tests write."""

import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest
from mlflow import MlflowClient

from orchestrator.record.records import RowName, State
from orchestrator.tracking import connection, mirror, writer
from tests.support import wait_until
from tests.tracking_support import CYCLE, Scripted, curve, round_of

TRIAL = "split1-trial0"


@pytest.fixture(scope="module")
def store(tmp_path_factory):
    return tmp_path_factory.mktemp("store") / "mlflow.db"


@pytest.fixture
def sweep(store, tmp_path, monkeypatch):
    monkeypatch.setattr(mirror, "INTERVAL_S", 0.05)
    for name in ("HURRY_S", "INTERRUPTED_PATIENCE_S", "NOTICE_AFTER_S"):
        monkeypatch.setattr(mirror, name, 120)
    scripted = Scripted(tmp_path, f"sqlite:///{store}")
    if not store.exists():
        Scripted(tmp_path / "first", scripted.uri).finish()
    return scripted


def shown(sweep, condition):
    return wait_until(lambda: (run := sweep.find(TRIAL)) and condition(run) and run, timeout_s=60)


def test_an_interrupted_trial_continues_in_its_run_and_repeats_no_point(sweep):
    sweep.record(0, round_of([3, 2]), state=State.RUNNING)
    sweep.start().close(State.INTERRUPTED)
    sweep.assert_mirrored("KILLED")
    before = sweep.find(TRIAL).info

    running = sweep.start()
    sweep.record(0, round_of([3]), state=State.RUNNING)
    info = shown(sweep, lambda run: run.data.tags["state"] == "running").info
    assert (info.status, info.end_time) == ("RUNNING", 0)
    sweep.record(0, round_of([3, 2, 1]))
    sweep.finish(running)
    sweep.assert_mirrored()
    assert sweep.find(TRIAL).info.run_id == before.run_id


@pytest.mark.parametrize(
    ("rounds", "fields"),
    [
        pytest.param([round_of([3, 2.5, 1]), round_of([9], CYCLE)], {}, id="other values"),
        pytest.param([round_of([3, 2]), round_of([8], CYCLE)], {}, id="other values in a cycle"),
        pytest.param([round_of([3]), round_of([9], CYCLE)], {}, id="fewer epochs"),
        pytest.param([round_of([3, 2])], {}, id="fewer rounds"),
        pytest.param([round_of([3, 2])], {"settings": {"lambda_s": 2.0}}, id="other settings"),
    ],
)
def test_a_trial_that_continues_differently_shows_nothing_of_before(sweep, rounds, fields):
    sweep.record(0, round_of([3, 2]), round_of([9], CYCLE), state=State.INTERRUPTED)
    sweep.start().close(State.INTERRUPTED)
    sweep.record(0, *rounds, **fields)
    sweep.finish()
    sweep.assert_mirrored()


@pytest.mark.parametrize("traceback", [None, "Traceback"])
def test_a_refit_that_is_tried_again_loses_its_failure(sweep, traceback):
    sweep.record(0, round_of([3]), seed=1, state=State.FAILED, reason="no", traceback=traceback)
    sweep.start().close(State.FAILED)
    sweep.assert_mirrored("FAILED")
    sweep.record(0, round_of([3, 2]), seed=1)
    sweep.finish()
    sweep.assert_mirrored()


def test_deleted_runs_come_back_in_their_places(sweep):
    running = sweep.start()
    sweep.record(0, round_of([3]))
    wait_until(lambda: (run := sweep.find("base")) and run.data.params)
    sweep.client.delete_run(sweep.find(TRIAL).info.run_id)
    sweep.finish(running)
    sweep.assert_mirrored()

    sweep.client.delete_run(sweep.find("sweep").info.run_id)
    sweep.finish()
    sweep.assert_mirrored()
    sweep.client.delete_experiment(sweep.find("sweep").info.experiment_id)
    sweep.finish()
    sweep.assert_mirrored()


def test_names_lengths_and_batches_fit_mlflows_limits(sweep, capsys):
    names = ["loss/total", "top@5", "top#5", "accuracy/../x/", "é" * 300]
    settings = {"lambda_s": 1, "long": "x" * 7000, **{f"setting{n}": n for n in range(120)}}
    base = round_of(range(210), names=names)
    sweep.record(0, base, state=State.PRUNED, settings=settings, reason="y" * 9000)
    sweep.finish()
    sweep.assert_mirrored()
    data = sweep.find(TRIAL).data
    assert (len(data.metrics), len(data.params)) == (len(names) + 1, len(settings) + 1)
    assert not capsys.readouterr().out


def test_the_sweep_keeps_its_run_and_gets_each_new_score_and_report(sweep):
    sweep.record(0, round_of([3]))
    ids = set()
    for score, page in [(50.0, "first"), (50.0, "second"), (60.0, "second")]:
        sweep.run.report.write_text(page)
        sweep.finish(score=score)
        run = sweep.find("sweep")
        ids.add(run.info.run_id)
        assert run.data.metrics["score"] == score
        assert run.info.start_time <= run.info.end_time
        path = sweep.client.download_artifacts(run.info.run_id, "report.html")
        assert Path(path).read_text() == page
    assert len(ids) == 1
    assert curve(sweep.client, run, "score") == [(0, 50), (0, 60)]

    sweep.start().close(State.FAILED)  # Bad input, say: nothing was trained.
    sweep.assert_mirrored()


def test_the_parent_of_rows_is_interrupted_with_them(sweep):
    sweep.records = sweep.run.open_records(of_rows=True)
    running = sweep.start()
    sweep.record(0, round_of([3]), row=RowName("a", "It's a/b"), state=State.RUNNING)
    wait_until(lambda: len(sweep.runs()) == 3)
    sweep.finish(running)
    assert {run.data.tags["kind"]: run.info.status for run in sweep.runs()} == {
        "sweep": "FINISHED",
        "ablations": "KILLED",
        "ablation": "KILLED",
    }


def test_a_repeat_opens_no_store_unless_it_has_changed_and_then_only_reads(
    sweep, store, monkeypatch, capsys
):
    sweep.record(0, round_of([3]))
    sweep.finish().say_where()
    output, opened = capsys.readouterr().out, []
    monkeypatch.setattr(writer, "open_client", lambda d: opened.append(d) or MlflowClient(d.uri))
    sweep.finish().say_where()
    assert (opened, capsys.readouterr().out) == ([], output)

    sweep.client.create_experiment("another")
    before = store.read_bytes()
    sweep.finish()
    assert len(opened) == 1
    assert store.read_bytes() == before


def test_a_half_made_store_is_made_again_even_in_an_oddly_named_home(tmp_path):
    sweep = Scripted(tmp_path / "50%20?#", direct_uri=f"sqlite:///{tmp_path}/copy.db")
    sweep.record(0, round_of([3]))
    with closing(sqlite3.connect(sweep.home.path / "mlflow.db")) as database:
        database.execute("CREATE TABLE experiments (experiment_id INTEGER)")
    sweep.finish()
    shutil.copy(sweep.home.path / "mlflow.db", tmp_path / "copy.db")
    sweep.assert_mirrored()


def test_another_release_of_mlflow_keeps_what_the_store_holds(sweep, store, monkeypatch):
    sweep.record(0, round_of([3]))
    sweep.finish()
    before = {run.info.run_id for run in sweep.runs()}
    upgraded = Scripted(sweep.home.path)
    shutil.copy(store, sweep.home.path / "mlflow.db")
    monkeypatch.setattr(connection.mlflow, "__version__", "99")
    upgraded.finish()
    assert before < {run.info.run_id for run in upgraded.runs()}


def test_a_damaged_store_is_named_and_left_alone(tmp_path, capsys):
    (tmp_path / "mlflow.db").write_text("not a database" * 100)
    Scripted(tmp_path).finish()
    assert f"{tmp_path}/mlflow.db is damaged. Move it away" in capsys.readouterr().out
    assert (tmp_path / "mlflow.db").read_text() == "not a database" * 100
