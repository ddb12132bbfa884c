"""Each task's scores by class and its examples, against its metrics and its prediction files."""

from collections import defaultdict
from itertools import groupby

import numpy as np
import pytest

from orchestrator.record.records import ChainRecord, Records
from orchestrator.space import load_sweep
from tests.next_action_support import demo_folder, guesser, oracle, task_of
from tests.support import CPU, edit, recognition_setup, setup_of, train_chain
from trainables.scores.moc import span
from trainables.tasks import open_task
from trainables.tasks.breakdowns import Guesses
from trainables.training import predictor
from trainables.training.assessment import assess


def mean(classes, weighted):
    return np.average(classes.scores, weights=classes.counts if weighted else None)


def runs(labels):
    return [(name, len(list(frames))) for name, frames in groupby(labels)]


def assessed(setup, folder):
    (out := folder / "out").mkdir()
    return assess(setup, train_chain(setup, folder / "rounds")[0], out, CPU)


@pytest.mark.parametrize(
    ("name", "metric", "weighted"), [("epic", "top5", True), ("epic100", "recall5_overall", False)]
)
def test_next_action_classes_average_to_the_metric(tmp_path, name, metric, weighted):
    task = task_of(demo_folder(tmp_path, name))
    metrics, found = (f("validation", guesser(task)) for f in (task.report, task.breakdown))
    assert set(found.classes) == {"action", "verb", "noun"}
    for kind, classes in found.classes.items():
        assert mean(classes, weighted) == pytest.approx(metrics[f"{metric}_{kind}"], abs=1e-2)
        assert sum(classes.counts) == metrics["samples"]
    assert found.classes["verb"].names[0] == f"0, as in {task.data.description.classes[0]}"
    assert {guess.rank == 1 for guess in found.guesses} == {True, False}
    for guess in (guess for guess in found.guesses if guess.rank <= 5):
        assert guess.likeliest[guess.rank - 1][0] == guess.truth
    assert task.breakdown("validation", oracle(task)).truth == found.truth


def test_plain_labels_are_scored_by_their_top_choice(tmp_path):
    sweep = load_sweep("next-action")
    (folder := tmp_path / "timed").mkdir()
    sweep.dataset.write_demo(folder)
    task = open_task(recognition_setup("next-action", folder, refit=True))
    metrics, found = (f("test", guesser(task)) for f in (task.report, task.breakdown))
    assert list(found.classes) == ["action"]
    assert mean(found.classes["action"], True) == pytest.approx(metrics["top1_action"], abs=1e-2)


def test_examples_are_spread_over_all_batches():
    samples, names = np.arange(23), ["even", "odd"]
    guesses = Guesses(names, samples, samples % 2)
    for batch in np.split(samples, [5, 6, 20]):
        guesses.add(np.stack([batch / 100, 1 - batch / 100], axis=1), batch)
    found = [(int(g.sample), g.rank - 1, round(100 * g.likeliest[1][1])) for g in guesses.kept]
    assert found == [(number,) * 3 for number in range(0, 23, 2)]


def test_timelines_show_the_labels_and_the_prediction_files(dense, tmp_path):
    setup = setup_of(dense, seed=1, refit=True, cycles=0, observed="recognised")
    found = assessed(setup, tmp_path).breakdown
    accuracies = [timeline.accuracy for timeline in found.timelines]
    assert accuracies == sorted(accuracies, reverse=True) != accuracies[::-1]
    for timeline in found.timelines:
        truth = (dense / "groundTruth" / f"{timeline.video}.txt").read_text().split()
        written = (tmp_path / "out" / "obs-0.3" / f"{timeline.video}.txt").read_text().split()
        cut = int(0.3 * len(truth))
        assert timeline.forecast == runs(written)
        assert timeline.past == runs(truth[:cut])
        assert timeline.future == runs(truth[cut : cut + len(written)])
    assert any(timeline.shown != timeline.past for timeline in found.timelines)

    cells = defaultdict(lambda: defaultdict(list))
    for path in (tmp_path / "out").glob("obs-*/*.txt"):
        truth, share = (dense / "groundTruth" / path.name).read_text().split(), path.parent.name[4:]
        for predicted in (0.1, 0.2, 0.3, 0.5):
            scored = truth[slice(*span(len(truth), float(share), predicted))]
            for name, forecast in zip(scored, path.read_text().split(), strict=False):
                cells[name][share, predicted].append(100 * (name == forecast))
    expected = {name: np.mean([*map(np.mean, own.values())]) for name, own in cells.items()}
    classes = found.classes["action"]
    assert dict(zip(classes.names, classes.scores, strict=True)) == pytest.approx(
        expected, abs=0.01
    )

    other_inputs = open_task(setup_of(dense, refit=True, observed="true-labels"))
    assert other_inputs.breakdown("test", oracle(other_inputs)).truth == found.truth
    edit(dense / "groundTruth" / path.name, truth[0], truth[-1])
    other_labels = open_task(setup_of(dense, refit=True))
    assert other_labels.breakdown("test", oracle(other_labels)).truth != found.truth


def test_it_runs_no_network_again_and_is_kept_beside_the_record(dense, tmp_path, monkeypatch):
    calls, represent = [], predictor.represent
    monkeypatch.setattr(predictor, "represent", lambda *a: calls.append(1) or represent(*a))
    setup = recognition_setup("segments", dense, refit=True, cycles=0, learning_rate=1e-5)
    assessment = assessed(setup, tmp_path)
    assert len(calls) == 1
    found, metrics = assessment.breakdown, assessment.final["test"]
    assert mean(found.classes["action"], True) == pytest.approx(metrics["top1"], abs=1e-2)
    written = (tmp_path / "out" / "predictions.csv").read_text()
    assert len(found.guesses) == 12
    assert all(f"{guess.sample},{guess.likeliest[0][0]}," in written for guess in found.guesses)

    facts = {"split": 1, "trial": 0, "seed": 1, "settings": {}, "code_version": ""}
    records, record = Records(tmp_path / "chains"), ChainRecord(assessment=assessment, **facts)
    records.write(record)
    [stored] = records.all()
    assert (stored.assessment.breakdown, records.breakdown(record.name)) == (None, found)
