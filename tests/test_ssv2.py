"""Something-Something's files, its annotation table, and mirroring."""

import json
import shutil

import pytest

from tests.support import recognition_setup
from trainables.datasets.annotations import SSV2_ACTIONS, Table, annotations_of
from trainables.datasets.clips.demo import CLASSES
from trainables.datasets.clips.mirroring import in_mirror
from trainables.datasets.clips.ssv2 import Ssv2, list_path, read_classes, read_list
from trainables.errors import InputError
from trainables.tasks import open_task

TABLE = Table(SSV2_ACTIONS, "action")


@pytest.fixture
def ssv2(clips_original, tmp_path):
    """The older layout, with no answers for the test list."""
    folder = tmp_path / "ssv2"
    (folder / "videos").mkdir(parents=True)
    files = {"labels": {name: str(number) for number, name in enumerate(CLASSES)}}
    for path in sorted(clips_original.rglob("*.webm")):
        shutil.copy(path, folder / "videos")
        subset = path.parts[-3].replace("val", "validation")
        template = path.parent.name.replace("something", "[something]")
        labelled = {} if subset == "test" else {"template": template, "label": "a caption"}
        files.setdefault(subset, []).append({"id": path.stem, **labelled})
    for name, content in files.items():
        (folder / f"something-something-v2-{name}.json").write_text(json.dumps(content))
    return folder


def test_every_real_validation_entry_has_a_class_and_all_three_annotations(real_data):
    folder = real_data / "ssv2"
    classes = read_classes(list_path(folder, "labels"))
    entries = read_list(list_path(folder, "validation"), "validation", classes)
    annotations, credit = annotations_of(folder, classes)
    assert classes == TABLE.names()
    assert len(dict(entries)) == 24_777
    assert "model-labelled" in credit
    sizes = {
        kind: len({a.names[a.of_action[n]] for _, n in entries}) for kind, a in annotations.items()
    }
    assert sizes == {"precondition": 60, "effect": 86, "superclass": 23}
    assert len(read_list(list_path(folder, "test"), "test", classes)) == 27_157


@pytest.mark.parametrize(
    ("action", "labels"),
    [
        ("Opening something", ("is closed", "is open", "appear")),
        ("Closing something", ("is open", "is closed", "hide")),
        ("Pretending to close something without", ("is open", "is open", "pretend")),
        ("Picking something up", ("is on the table", "hand is holding something", "take")),
        ("Pushing something so it spins", ("touching something AND", "is spinning", "spin")),
        ("Moving something across a surface until", ("is on the table", "fell off", "move")),
        ("Piling something up", ("is piled up", "is piled up", "put")),
        ("Poking a stack of something so", ("finger is seen AND", "is collapsed", "")),
        ("Pouring something into something until", ("", "spilled on the surface", "")),
        ("Moving something and something so they collide", ("", "are in contact", "")),
        ("Pulling two ends of something so that it sep", ("", "separated into two pieces", "")),
        ("Pretending to pour", ("", "", "pretend")),
    ],
)
def test_the_table_agrees_with_the_rows_that_the_paper_prints(action, labels):
    [name] = [name for name in TABLE.names() if name.startswith(action)]
    for annotation, part in zip(TABLE.annotate([name]).values(), labels, strict=True):
        assert part in annotation.names[0]


def test_a_mirror_swaps_the_three_pairs_and_spares_what_has_no_counterpart():
    changed = {n: seen for n, seen in enumerate(in_mirror(TABLE.names())) if seen != n}
    assert changed == {86: 87, 87: 86, 93: 94, 94: 93, 166: 167, 167: 166, 50: -1}
    names = ["SwipeLeft", "SwipeRight", "go_leftwards", "upright", "turn anticlockwise"]
    assert in_mirror(names) == [1, 0, -1, 3, -1]


def test_both_layouts_give_the_same_clips_and_only_answers_label_the_test_list(ssv2):
    older = Ssv2().listing(ssv2)
    assert not len(open_task(recognition_setup("ssv2", ssv2)).views("test"))
    (ssv2 / "labels").mkdir()
    for path in ssv2.glob("*.json"):
        path.rename(ssv2 / "labels" / path.name.removeprefix("something-something-v2-"))
    assert Ssv2().listing(ssv2) == older

    answers = "".join(f"{number};{name}\r\n" for number, name in enumerate(CLASSES, start=31))
    (ssv2 / "labels" / "test-answers.csv").write_text(answers)
    task = open_task(recognition_setup("ssv2", ssv2, refit=True))
    test = task.views("test")
    labels = dict(zip(task.samples["id"][test["sample"]], task.labels(test)[:, 0], strict=True))
    assert labels == {str(31 + number): number for number in range(10)}
    assert (len(task.views("train")), len(task.views("validation"))) == (20, 10)


@pytest.mark.parametrize(
    ("name", "old", "new", "message"),
    [
        ("train", "Covering", "Coverng", r"train\.json, id \d+: .*Did you mean Covering"),
        ("train", '"id"', '"key"', r"train\.json\[0\]\['id'\]: Field required"),
        ("validation", '"id": "27"', '"id": "7"', "lists 7, which train has already"),
        ("labels", '"9"', '"10"', "must number its classes from 0"),
        ("test", "]", "", r"test\.json: Invalid JSON"),
    ],
)
def test_a_damaged_list_is_named(ssv2, name, old, new, message):
    path = list_path(ssv2, name)
    path.write_text(path.read_text().replace(old, new))
    with pytest.raises(InputError, match=message):
        Ssv2().listing(ssv2)


def test_annotations_that_differ_only_in_case_are_one_group(tmp_path):
    (tmp_path / "annotations.csv").write_text(
        "action,precondition,effect,superclass\na,Open,x,s\nb,OPEN.,y,s\nc,shut,x,s\n"
    )
    found = annotations_of(tmp_path, ["a", "b", "c"])[0]["precondition"]
    assert (found.names, found.of_action) == (["Open", "shut"], [0, 0, 1])


def test_a_users_table_may_come_from_a_spreadsheet_and_its_faults_are_named(tmp_path):
    def annotations(*actions):
        rows = ["Action;Effect;Precondition;Superclass", *(f"{a} ;e{a};p;s" for a in actions)]
        (tmp_path / "annotations.csv").write_text("\r\n".join(rows), encoding="utf-8-sig")
        return annotations_of(tmp_path, ["Lifting, slowly", "Dropping"])[0]

    effect = annotations("Dropping", "Lifting, slowly")["effect"]
    assert [effect.names[n] for n in effect.of_action] == ["eLifting, slowly", "eDropping"]
    with pytest.raises(InputError, match=r"no row for the action Dropping\. .*'Droping'"):
        annotations("Droping", "Lifting, slowly")
    with pytest.raises(InputError, match="Unknown action 'Waving'"):
        annotations("Dropping", "Lifting, slowly", "Waving")
