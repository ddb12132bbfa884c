"""Every text file, saved as editors and spreadsheets do, gives the same result or a plain error."""

import csv
import io
import unicodedata

import pytest

from tests.layouts import LAYOUTS, guesser_for, layout, rate_in, setup_in
from tests.next_action_support import append
from tests.support import edit
from trainables.errors import InputError
from trainables.tasks import open_task

HEADERS = ("id,", "video,", "action,", "verb_", "noun_")


def in_cells(delimiter=",", quoting=csv.QUOTE_MINIMAL, extra=()):
    """For tables. A spreadsheet holds any other file as one column."""

    def resave(text, suffix):
        if suffix != ".csv":
            is_plain = suffix == ".json" or not extra
            return text if is_plain else text.replace("\n", f"{delimiter}\n")
        rows = csv.reader(text.splitlines(), delimiter=";" if ";" in text[:4] else ",")
        writer = csv.writer(out := io.StringIO(), delimiter=delimiter, quoting=quoting)
        writer.writerows([*row, *extra] for row in rows)
        return out.getvalue() + f"{delimiter * 3}\n" * len(extra)

    return resave


def spaced(text, suffix):
    if suffix == ".csv":
        text = in_cells("|", csv.QUOTE_ALL)(text, suffix).replace("|", " , ").replace("\r", "")
    return "".join(f"  {line} \t\n" for line in text.splitlines())


def other_header(text, suffix):
    header, _, rest = text.partition("\n")
    return f"{header.upper().replace('_', ' ')}\n{rest}" if header.startswith(HEADERS) else text


FORMS = {
    "windows": lambda text, _: "\ufeff" + text.replace("\n", "\r\n"),
    "old mac": lambda text, _: text.replace("\n", "\r").rstrip(),
    "blank lines": lambda text, _: "\n \n" + text.replace("\n", "\n\n\t\n"),
    "stray spaces": spaced,
    "semicolons": in_cells(";"),
    "tabs": in_cells("\t"),
    "quotes": in_cells(quoting=csv.QUOTE_ALL),
    "empty cells": in_cells(";", extra=["", ""]),
    "header case": other_header,
    "split accents": lambda text, _: unicodedata.normalize("NFD", text),
}


@pytest.mark.parametrize("name", LAYOUTS)
def test_labels_lists_tables_and_predictions_give_the_same_result(name, tmp_path):
    folder, changes = layout(name, tmp_path), {"observed": "recognised"} if name == "dense" else {}
    task = open_task(setup_in(folder, refit=True, **changes))
    (out := tmp_path / "out").mkdir()
    if name in ("epic", "epic100"):
        task.write_subset("validation", guesser_for(task), out / "validation.json")
    else:
        task.write_predictions(guesser_for(task), out)

    def results():
        data = setup_in(folder, **changes).data
        return data.fingerprint, [rating.metrics for rating in rate_in(folder, out)]

    suffixes = (".csv", ".txt", ".bundle", ".json")
    paths = [path for path in [*folder.rglob("*"), *out.rglob("*")] if path.suffix in suffixes]
    clean, texts = results(), {path: path.read_text() for path in paths}
    for form, resave in FORMS.items():
        for path, text in texts.items():
            path.write_bytes(resave(text, path.suffix).encode())
        assert results() == clean, form


@pytest.mark.parametrize(
    ("name", "file", "old", "new"),
    [
        ("dense", "mapping.txt", "1 mix", "1;mix"),
        ("dense", "mapping.txt", "1 mix", "1\tmix"),
        ("dense", "mapping.txt", "cut tomato", "cut \N{NO-BREAK SPACE}tomato"),
        ("dense", "groundTruth/take1.txt", "\nsauté", "\n\ufeffsauté"),
        ("epic", "actions.csv", "\n1,", "\n1.0,"),
        ("ssv2", "labels/train.json", '"id": "1"', '"id": " 1 "'),
    ],
)
def test_a_single_line_written_another_way(name, file, old, new, tmp_path):
    clean = setup_in(folder := layout(name, tmp_path)).data.fingerprint
    edit(folder / file, old, new)
    assert setup_in(folder).data.fingerprint == clean


@pytest.mark.parametrize(
    ("name", "file", "added", "message"),
    [
        ("next-action", "labels.csv", 'a,1,2,"stir\nb,1,2,stir', "98: the quotes do not pair up"),
        ("next-action", "labels.csv", 'a,1,2,"\nb,1,2,"', "98: a quote here ends in line 99"),
        ("dense", "groups.csv", 'a,"Ann\nLee"\nb', "10: the person is missing"),
        ("dense", "splits/train.split1.bundle", "video", "5: .*video.txt is missing"),
        ("dense", "splits/test.split1.bundle", "take0.txt", "3: take0 is in this list and in"),
        ("dense", "groundTruth/take0.txt", "\n\nSauté", "53: .* no class 'Sauté'"),
        ("dense", "annotations.csv", "fly,a,b,c", "5: Unknown action 'fly'"),
        ("clips", "val.txt", "videos/9.mp4 Waving", "4: no training clip has the class 'Waving'"),
        ("ssv2", "labels/test-answers.csv", "9;Lift, then drop", "4: line 1 gives this id another"),
        ("ssv2", "labels/test-answers.csv", "12", "4: write an id, a semicolon and the class"),
    ],
)
def test_a_fault_is_given_with_its_file_and_line(name, file, added, message, tmp_path):
    append(layout(name, tmp_path) / file, added)
    with pytest.raises(InputError, match=f"{file}, line {message}"):
        setup_in(tmp_path / name)


@pytest.mark.parametrize(("encoding", "line"), [("cp1252", 3), ("utf-16", 1), ("utf-16-le", 1)])
def test_another_encoding_is_refused_at_its_first_wrong_line(encoding, line, tmp_path):
    path = layout("dense", tmp_path) / "mapping.txt"
    path.write_text(path.read_text(), encoding=encoding)
    with pytest.raises(InputError, match=f"mapping.txt, line {line}: this is not UTF-8"):
        setup_in(tmp_path / "dense")


def test_an_optional_column_that_is_named_twice_is_refused(tmp_path):
    edit(layout("next-action", tmp_path) / "labels.csv", "person\n", "person,Person\n")
    with pytest.raises(InputError, match="line 1: the header has 2 columns named 'person'"):
        setup_in(tmp_path / "next-action")


def test_a_groups_file_names_the_people_of_a_spreadsheet_that_does_not(tmp_path):
    clean = setup_in(folder := layout("next-action", tmp_path)).data.fingerprint
    edit(folder / "labels.csv", "person\n", "notes\n")
    (folder / "groups.csv").write_text("video,person\n")
    for number in range(1, 5):
        append(folder / "groups.csv", f"kitchen0{number},person {number}\n")
    assert setup_in(folder).data.fingerprint == clean
    edit(folder / "groups.csv", "person 4", "person 3")
    assert setup_in(folder).data.description.facts["videos"] == "4, of 3 people"
