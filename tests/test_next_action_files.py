"""Challenge files: writing them, and rating anyone's."""

import json
import shutil
import sys
from zipfile import ZipFile

import numpy as np
import pytest
import torch

from tests.next_action_support import append, demo_folder, guesser, rate, task_of
from tests.support import run
from trainables.errors import InputError
from trainables.scores.challenge import write_challenge, write_zip
from trainables.scores.vocabulary import Vocabulary


def load(path):
    return json.loads(path.read_text())


@pytest.fixture(scope="module")
def written(tmp_path_factory):
    """An EK100 folder without features, and the files of a model that was run on it."""
    folder = demo_folder(tmp_path_factory.mktemp("written"), "epic100")
    task = task_of(folder)
    task.write_predictions(guesser(task), folder.parent)
    task.write_subset("validation", guesser(task), folder.parent / "validation.json")
    for store in folder.glob("*_full"):
        shutil.rmtree(store)
    return folder


def rate_edited(written, tmp_path, edit):
    document = load(written.parent / "validation.json")
    edit(document["results"], document["results"]["P21_01_102"])
    (tmp_path / "edited.json").write_text(json.dumps(document))
    [rating] = rate(written, tmp_path / "edited.json")
    return rating


def test_ek55s_files_hold_every_id_without_padding(tmp_path):
    folder = demo_folder(tmp_path, "epic")
    append(folder / "test_seen.csv", "09999, P31_01, 0000000003, 0000000050\n")
    task = task_of(folder)
    task.write_predictions(lambda views: torch.arange(48.0).expand(len(views), 1, 48), tmp_path)

    seen = load(tmp_path / "seen.json")
    ids = [line.split(",")[0].lstrip("0") for line in (folder / "test_seen.csv").open()]
    assert (seen["version"], seen["challenge"]) == ("0.1", "action_anticipation")
    assert sorted(seen["results"]) == sorted(ids)
    entry = seen["results"][ids[1]]
    assert (len(entry["verb"]), len(entry["noun"]), entry["action"]["7,5"]) == (8, 6, 47)
    assert set(seen["results"]["9999"]["verb"].values()) == {0}
    with ZipFile(tmp_path / "submission.zip") as archive:
        assert archive.namelist() == ["seen.json", "unseen.json"]
        assert json.loads(archive.read("seen.json")) == seen


def test_ek100s_file_declares_its_supervision(written):
    document = load(written.parent / "test.json")
    ids = [line.split(",")[0] for line in (written / "test_timestamps.csv").open()]
    assert sorted(document.pop("results")) == sorted(ids)
    levels = {"sls_pt": 1, "sls_tl": 4, "sls_td": 3}
    assert document == {"version": "0.2", "challenge": "action_anticipation", **levels}


def test_the_best_hundred_actions_are_listed(tmp_path):
    vocabulary = Vocabulary(list(range(150)), [0] * 150)
    scores = vocabulary.scores(np.arange(150, dtype=np.float32)[None])
    write_challenge(tmp_path / "a.json", {"version": "0.1"}, [(["1"], scores)], vocabulary)
    listed = load(tmp_path / "a.json")["results"]["1"]["action"]
    assert list(listed) == [f"{verb},0" for verb in range(149, 49, -1)]


@pytest.mark.parametrize(
    ("name", "subset", "split"),
    [("epic", "validation", 1), ("epic100", "validation", 1), ("egtea", "test", 2)],
)
def test_a_written_file_is_rated_as_the_task_scored_it(tmp_path, name, subset, split):
    folder = demo_folder(tmp_path, name)
    task = task_of(folder, split=split)
    task.write_subset(subset, guesser(task), tmp_path / f"{subset}.json")
    write_zip(tmp_path / "upload.zip", [tmp_path / f"{subset}.json"])
    report = task.report(subset, guesser(task))
    expected = {key: value for key, value in report.items() if not key.startswith(("hor", "time"))}
    for path in (tmp_path / f"{subset}.json", tmp_path / "upload.zip", tmp_path):
        [rating] = rate(folder, path)
        assert rating.metrics == pytest.approx(expected)
    assert 0 < expected["top1_action"] < expected["top5_action"] < 100


def test_one_split_can_be_picked_from_a_runs_folder(tmp_path):
    folder = demo_folder(tmp_path, "egtea")
    for split in (1, 2):
        (out := tmp_path / f"run/split{split}").mkdir(parents=True)
        task = task_of(folder, split=split)
        task.write_predictions(guesser(task), out)
    [rating] = rate(folder, tmp_path / "run", split=2)
    assert rating.name.endswith("validation2.csv")
    with pytest.raises(InputError, match=r"no predictions for validation3\.csv"):
        rate(folder, tmp_path / "run", split=3)


def test_absent_actions_are_the_products_of_verbs_and_nouns(written, tmp_path):
    def multiply(results, _):
        for entry in results.values():
            verbs, nouns = (
                torch.tensor(list(entry[part].values())).double().softmax(0).tolist()
                for part in ("verb", "noun")
            )
            entry["action"] = {
                f"{v},{n}": p * q for v, p in enumerate(verbs) for n, q in enumerate(nouns)
            }

    built = rate_edited(written, tmp_path, lambda r, _: [e.pop("action") for e in r.values()])
    assert built.metrics == rate_edited(written, tmp_path, multiply).metrics
    assert "built from verbs and nouns" in built.notes[0]


def test_equal_scores_and_unlisted_labels_earn_nothing(written, tmp_path):
    def flatten(results, _):
        for entry in results.values():
            entry.update({kind: dict.fromkeys(scores, 1) for kind, scores in entry.items()})

    assert set(list(rate_edited(written, tmp_path, flatten).metrics.values())[:-1]) == {0}
    rating = rate_edited(
        written, tmp_path, lambda r, _: [e.update(action={"0,0": 1}) for e in r.values()]
    )
    labels = [line.split(",")[-1] for line in (written / "validation.csv").read_text().split()]
    assert rating.metrics["top5_action"] == pytest.approx(100 * labels.count("0") / len(labels))
    assert "lists 1 actions" in rating.notes[0]


def test_pairs_that_are_no_action_take_up_ranks(tmp_path):
    (folder := tmp_path / "epic").mkdir()
    (folder / "actions.csv").write_text("id,action,verb,noun\n0,a,0,0\n1,b,1,1\n")
    (folder / "validation.csv").write_text("007,v,99,120,0,0,0\n008,v,2,9,0,0,0\n")
    both = {"0": 1, "1": 0}
    entry = {"verb": both, "noun": both, "action": {"0,1": 2, "0,0": 1}}
    (tmp_path / "a.json").write_text(json.dumps({"results": {"007": entry}}))
    [rating] = rate(folder, tmp_path / "a.json")
    assert [rating.metrics[name] for name in ("top1_action", "top5_action", "samples")] == [
        0,
        100,
        1,
    ]


@pytest.mark.parametrize(
    ("edit", "message"),
    [
        (lambda results, _: results.pop("P21_01_102"), "lacks 1 id.*such as P21_01_102"),
        (lambda results, entry: results.update(P99=entry), "has 1 id.*such as P99"),
        (lambda results, _: results.update(P21_01_102=[]), "P21_01_102: it is not an object"),
        (lambda _, entry: entry.pop("noun"), "P21_01_102: noun: Field required"),
        (lambda _, entry: entry.pop("action"), "for all samples or for none"),
        (lambda _, entry: entry["verb"].pop("3"), "verb '3' has no score.*from 0 to 7"),
        (lambda _, entry: entry["noun"].update({"6": 0}), "noun '6' is not a class"),
        (lambda _, entry: entry["verb"].update({"3": np.nan}), "verb 3: .*finite"),
        (lambda _, entry: entry["verb"].update({"3": "high"}), "verb 3: .*number"),
        (lambda _, entry: entry["action"].update({"1, 2": 0}), "'1, 2' is no pair"),
    ],
)
def test_a_bad_entry_is_named(written, tmp_path, edit, message):
    with pytest.raises(InputError, match=message):
        rate_edited(written, tmp_path, edit)


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("a.json", '{"results": {', "is not JSON"),
        ("a.json", "[]", 'has no "results"'),
        ("a.json", '{"results": {"1": {}, "1": {}}}', "gives '1' twice"),
        ("a.zip", "{}", "Cannot read"),
    ],
)
def test_a_bad_file_is_named(written, tmp_path, name, text, message):
    (tmp_path / name).write_text(text)
    with pytest.raises(InputError, match=message):
        rate(written, tmp_path / name)


def test_private_labels_cannot_be_rated(written):
    with pytest.raises(InputError, match=r"test_timestamps\.csv, whose labels are private"):
        rate(written, written.parent / "submission.zip")
    [rating] = rate(written, written.parent)
    assert "labels are private" in rating.notes[-1]


def test_the_command_needs_neither_features_nor_torch(written):
    command = [sys.executable, "-X", "importtime", "-m", "orchestrator.score", "epic100"]
    output = run([*command, "--data", written, "--predictions", written.parent / "validation.json"])
    assert "recall5_tail_action" in output
    assert " torch\n" not in output
