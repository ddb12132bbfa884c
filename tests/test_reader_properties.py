"""What is written is read back, and whatever else a file holds gives a result or an InputError."""

import csv
import io
import shutil
from contextlib import suppress

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from orchestrator.space import load_sweep
from tests.layouts import LAYOUTS, guesser_for, layout, rate_in, settings_for, setup_in
from tests.properties import seeded
from trainables.data import arrow
from trainables.data.text import Row, csv_text, read_columns, tidy
from trainables.data.workshop import Workshop
from trainables.datasets.mstcn import features as mstcn_features
from trainables.datasets.mstcn.files import read_classes, read_labels
from trainables.datasets.timed.labels import read_sheet, sheet_text
from trainables.datasets.times import read_time
from trainables.errors import InputError
from trainables.files import stamps
from trainables.tasks import open_task

NAMES = st.text("ab é猫'\"#=,;.\\/", min_size=1, max_size=6).map(lambda text: tidy(f"x{text}y"))
FORMS = st.tuples(
    st.sampled_from(["", "\ufeff", "\n"]), st.sampled_from(["\n", "\r\n", "\r", " \n\n", "\t\r\n"])
)
INSERTIONS = st.sampled_from(
    [
        *(b"", b"0", b"-1", b"9" * 12, b"9" * 30, b"1e999", b"nan", "²٣".encode(), b"x" * 300),
        *(b",", b";", b"\t", b" ", b"\n", b'"', b"\0", b"\xff", b"/", b"../", b"\\", b":", b"."),
        *(b"[", b"{}", b"null", b"[" * 3000, b"\\u0000", b"\\ud800", b"(", b"'", b"test"),
    ]
)


@seeded(60)
@given(
    rows=st.lists(st.tuples(NAMES, NAMES, NAMES), min_size=1, max_size=4),
    header=st.permutations(["Video", "LABEL", "notes, more"]),
    delimiter=st.sampled_from(",;\t"),
    quoting=st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]),
    form=FORMS,
)
def test_a_table_reads_back(rows, header, delimiter, quoting, form, tmp_path):
    writer = csv.writer(text := io.StringIO(), delimiter=delimiter, quoting=quoting)
    writer.writerows([header, *rows])
    (tmp_path / "a.csv").write_bytes((form[0] + text.getvalue().replace("\r\n", form[1])).encode())
    found = read_columns(tmp_path / "a.csv", ["video", "label"])
    expected = [[row[header.index(name)] for name in ("Video", "LABEL")] for row in rows]
    assert [row.fields for row in found] == expected
    lines = (tmp_path / "a.csv").read_text().split("\n")
    assert all(row.fields[0].replace('"', '""') in lines[row.line - 1] for row in found)


@seeded(40)
@given(
    st.lists(NAMES, min_size=1, max_size=5, unique=True), FORMS, st.randoms(use_true_random=False)
)
def test_classes_and_frame_labels_read_back(tmp_path, classes, form, rng):
    lines = [f"{number * 3} {name}" for number, name in enumerate(classes)]
    labels = [rng.randrange(len(classes)) for _ in range(6)]
    files = {"mapping": rng.sample(lines, len(lines)), "video": [classes[n] for n in labels]}
    for name, own in files.items():
        (tmp_path / name).write_bytes((form[0] + form[1].join(own)).encode())
    assert read_classes(tmp_path / "mapping") == classes
    assert read_labels(tmp_path / "video", classes).tolist() == labels


@seeded(60)
@given(st.integers(0, 10**7), st.sampled_from(".,"))
def test_every_way_to_write_a_time_gives_the_same_seconds(hundredths, mark):
    seconds, fraction = divmod(hundredths, 100)
    for whole in (
        str(seconds),
        f"{seconds // 60}:{seconds % 60:02d}",
        f"{seconds // 3600}:{seconds // 60 % 60:02d}:{seconds % 60:02d}",
    ):
        text = f"{whole}{mark}{fraction:02d}"
        found = read_time(Row(None, 1, []), text, "start", decimal_commas=mark == ",")
        assert found == hundredths / 100


@seeded(30)
@given(
    st.lists(st.tuples(st.integers(0, 5), st.integers(0, 10**7), NAMES), max_size=8, unique=True),
    st.randoms(use_true_random=False),
)
def test_a_spreadsheet_means_the_same_in_any_order_and_once_rewritten(tmp_path, spans, rng):
    def read(text):
        (tmp_path / "sheet.csv").write_text(text)
        return read_sheet(tmp_path / "sheet.csv", lambda row: row.fields[0])

    spans = [*spans, (0, 0, "cut"), (1, 0, "mix"), (2, 0, "cut")]
    rows = [(f"v{video}", ms / 1000, ms / 500, label) for video, ms, label in spans]
    header = ("video", "start", "end", "label")
    sheet = read(csv_text([header, *rows]))
    assert sum(len(video.spans) for video in sheet.values()) == len(rows)
    assert read(csv_text([header, *rng.sample(rows, len(rows))])) == sheet
    assert read(sheet_text(sheet)) == sheet


@seeded(40)
@given(
    length=st.integers(25, 40),
    extra=st.integers(-10, 10),
    width=st.integers(1, 4),
    dtype=st.sampled_from(["<f2", "<f4", ">f4", "<f8", "u1", "i8"]),
    order=st.sampled_from("CF"),
    transposed=st.booleans(),
    block_values=st.integers(1, 200),
)
def test_features_are_aligned_with_their_labels(
    length, extra, width, dtype, order, transposed, block_values, tmp_path, monkeypatch
):
    monkeypatch.setattr(mstcn_features, "_BLOCK_VALUES", block_values)
    values = np.arange((length + extra) * width).reshape(-1, width)
    np.save(tmp_path / "a.npy", np.array(values.T if transposed else values, dtype, order=order))
    found = np.concatenate(list(mstcn_features.read_features({tmp_path / "a.npy": length})))
    assert found.tolist() == [values[min(n, len(values) - 1)].tolist() for n in range(length)]


@seeded(60)
@given(
    sizes=st.lists(st.integers(0, 20), min_size=1, max_size=5).filter(any),
    row_shape=st.lists(st.integers(1, 3), max_size=3),
    chunk_bytes=st.integers(1, 400),
)
def test_an_array_reads_back_however_it_is_divided(
    sizes, row_shape, chunk_bytes, tmp_path, monkeypatch
):
    monkeypatch.setattr(arrow, "_CHUNK_BYTES", chunk_bytes)
    rng = np.random.default_rng(0)
    values = rng.random((sum(sizes), *row_shape), np.float32)
    arrow.write_array(tmp_path / "whole", [values])
    arrow.write_array(tmp_path / "blocks", np.split(values, np.cumsum(sizes)))
    assert (tmp_path / "whole").read_bytes() == (tmp_path / "blocks").read_bytes()
    stored = arrow.MappedArray(tmp_path / "blocks")
    assert (len(stored), stored.row_shape) == (len(values), values.shape[1:])
    for rows in (np.arange(len(values)), rng.integers(len(values), size=(2, 3)), np.arange(0)):
        np.testing.assert_array_equal(stored[rows], values[rows], strict=True)
    for row in (-1, len(values)):
        with pytest.raises(IndexError):
            stored[np.array([row])]


@pytest.mark.parametrize("name", [name for name in LAYOUTS if name != "segments"])
def test_an_edited_file_gives_a_result_or_an_input_error(name, tmp_path):
    folder, dataset, settings = layout(name, tmp_path), load_sweep(name).dataset, settings_for(name)
    task = open_task(setup_in(folder, refit=True))
    (out := tmp_path / "out").mkdir()
    if name.startswith("epic"):
        task.write_subset("validation", guesser_for(task), out / "validation.json")
    else:
        task.write_predictions(guesser_for(task), out)
    files = [*folder.rglob("*.*"), *out.rglob("*.*")]
    kinds = {(path.parent, path.name.strip("kitchena0123456789")): path for path in sorted(files)}
    paths = [path for path in kinds.values() if path.is_file() and path.suffix != ".mdb"]

    @seeded(25)
    @given(st.sampled_from(paths), st.integers(0, 200), st.integers(0, 12), INSERTIONS)
    def check(path, start, length, inserted):
        clean = path.read_bytes()
        start %= len(clean)
        path.write_bytes(clean[:start] + inserted + clean[start + length :])
        (prepared := tmp_path / "draft").mkdir()
        try:
            with suppress(InputError):
                if path.is_relative_to(out):
                    assert all(
                        np.isfinite(list(r.metrics.values())).all() for r in rate_in(folder, out)
                    )
                else:
                    stamps(dataset.sources(folder, settings))
                    dataset.convert(folder, settings, prepared, Workshop(tmp_path / "parts"))
        finally:
            path.write_bytes(clean)
            shutil.rmtree(prepared)

    check()
