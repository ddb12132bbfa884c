"""The report as a sweep leaves it, and as its command writes it."""

import sys
from dataclasses import replace
from unittest.mock import Mock

import pytest
from filelock import FileLock
from typer.testing import CliRunner

from orchestrator.cli import app
from orchestrator.commands import driver
from orchestrator.record.records import State
from orchestrator.report import pages
from orchestrator.report.snapshot import Snapshot
from orchestrator.space import Uniform, load_sweep
from tests.commands import Commands
from tests.report_support import Forged, searched, text_of
from tests.support import contents, run, summary_of


def report(*arguments, status=0):
    done = CliRunner().invoke(app, ["report", *map(str, arguments)], catch_exceptions=False)
    assert done.exit_code == status, done.output
    return done.output


def test_a_sweep_leaves_its_report_once_and_never_depends_on_it(dense, monkeypatch, capsys):
    commands = Commands("dense", dense, monkeypatch, report=True, cuts_per_epoch=256)
    del commands.request.fixed["learning_rate"]
    sweep = load_sweep("dense")
    stuck = sweep.defaults.updated({"learning_rate": 1e-9})
    ranges = {**sweep.ranges, "learning_rate": Uniform(1e-9, 0.05)}
    monkeypatch.setattr(
        driver, "load_sweep", lambda _: replace(sweep, defaults=stuck, ranges=ranges)
    )
    commands.sweep(trials=3)
    summary, page = summary_of(commands.run.folder), commands.run.report.read_bytes()
    [split], text = summary["splits"], text_of(page)
    assert split["trial"] != 0
    assert f"{summary['test']:.2f} % The winner's mean over classes (MoC) on test" in text
    assert f"Default settings {split['refits']['test']['defaults']['score']:.2f}" in text
    assert f"--data {dense}" in text
    assert "% of frames right" in text
    assert page.count(b"<svg") >= 4
    assert f"Report       {commands.run.report}" in capsys.readouterr().out

    monkeypatch.setattr(pages, "run_page", Mock(side_effect=MemoryError))
    assert commands.sweep(trials=2) == []
    assert (commands.run.report.read_bytes(), pages.run_page.called) == (page, False)

    commands.sweep(trials=3, seeds=1)
    assert "could not be drawn (MemoryError())" in capsys.readouterr().out
    assert len(summary_of(commands.run.folder)["refits"]["test"]["by_seed"]) == 1
    assert not commands.run.report.exists()


def test_a_running_sweep_is_only_read_and_needs_no_ray_or_torch(tmp_path):
    forged = searched(tmp_path / "sweeps" / "busy", 8, lambda _, rng: rng.uniform(20, 30))
    forged.trial(8, 40, 41, 40).trial(9, 99, state=State.RUNNING, epochs=1)
    forged.trial(10, state=State.FAILED, reason="base: out of memory", traceback="Traceback ...")
    forged.run.journal.write_text('{"op_code": 0, "half a line')
    command = [sys.executable, "-X", "importtime", "-m", "orchestrator.report", "busy"]
    with FileLock(forged.run.folder / ".lock"), FileLock(forged.run.folder / ".record.lock"):
        before = contents(tmp_path)
        output = run([*command, "--home", tmp_path])
        after = contents(tmp_path)
    page = after.pop("sweeps/busy/report.html")
    assert after == before
    imported = {line.rpartition("|")[2].strip() for line in output.splitlines()}
    assert imported & {"matplotlib", "mlflow", "ray", "torch"} == {"matplotlib"}
    text = text_of(page)
    assert "This sweep is still running" in text
    assert "41.00 % Validation score of the leader so far, trial 8" in text
    assert "1 failed in base: out of memory split1-trial10 Traceback ..." in text
    assert page == pages.run_page(Snapshot.of(forged.run))


@pytest.mark.parametrize(
    ("trial", "words"),
    [
        (None, "No trial is complete yet."),
        ({"state": State.RUNNING}, "still running"),
        ({"state": State.INTERRUPTED}, "This sweep is unfinished"),
        ({"state": State.FAILED, "reason": "base: NaN"}, "split1-trial0 failed in base: NaN."),
    ],
)
def test_a_run_without_a_complete_trial_has_a_report(tmp_path, trial, words):
    forged = Forged(tmp_path / "run", synthetic=True)
    if trial:
        forged.trial(0, **trial)
    report(forged.run.folder)
    text = text_of(forged.run.report.read_bytes())
    assert words in text
    assert "SYNTHETIC data." in text


def test_a_sweep_that_is_being_extended_keeps_its_earlier_answer(tmp_path):
    forged = Forged(tmp_path / "run", ranges={})
    for split, scores in enumerate([[30, 32], [40, 44], [50, 50]], 1):
        forged.trial(0, 20, split=split).refits(0, scores, split=split)
    forged.finish()
    forged.trial(1, 90)
    text = text_of(pages.run_page(Snapshot.of(forged.run)))
    assert "The answer is that of its first 3 trials" in text
    assert "28.29 to 53.71 over 2 fresh seeds, and 17.30 to 64.70 over seeds and splits" in text
    assert "Validation, selected 20.00 20.00 20.00" in text


def test_several_runs_are_compared_in_a_page_of_their_own(tmp_path):
    for name, scores in {"a": [30, 40], "b": [32, 42.1]}.items():
        forged = Forged(tmp_path / "sweeps" / name, settings={"model": name, "epochs": "4"})
        forged.trial(0, 10).refits(0, scores).finish()
    Forged(tmp_path / "elsewhere" / "c", ranges={})
    path = tmp_path / "comparisons" / "a-vs-b-vs-c.html"
    assert str(path) in report("a", "b", tmp_path / "elsewhere" / "c", "--home", tmp_path)
    text = text_of(path.read_bytes())
    assert "b scores higher than a. The difference is +2.05 points" in text
    assert "c is not comparable with a." in text
    assert "model a b n/a" in text
    assert not list(tmp_path.rglob("report.html"))


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["salad"], "Unknown run 'salad'. Did you mean salads?"),
        (["{home}/sweeps"], "holds no run"),
        (["salads", "{home}/sweeps/salads"], "named twice"),
        (["salads", "--out", "{home}/sweeps/salads/run.json"], "ends in .html"),
        (["salads", "--out", "{home}/sweeps/salads/run.json/a.html"], "Cannot write"),
    ],
)
def test_bad_input_gets_one_message(tmp_path, arguments, message):
    Forged(tmp_path / "sweeps" / "salads")
    before, typed = contents(tmp_path), [text.format(home=tmp_path) for text in arguments]
    assert message in report(*typed, "--home", tmp_path, status=2)
    assert contents(tmp_path) == before
