"""Intervals, verdicts, published figures and file formats, on figures given by hand."""

import csv
import io
from dataclasses import replace
from types import SimpleNamespace

import pytest
from matplotlib.image import imread

from orchestrator.ablation.choice import choose, find_tables, settings_of
from orchestrator.ablation.formats import as_csv, as_latex, as_markdown
from orchestrator.ablation.plots import as_png
from orchestrator.ablation.published import published_figures
from orchestrator.ablation.sheet import Block, Line, Sheet
from orchestrator.ablation.tables import Column
from orchestrator.ablation.verdicts import standing, verdict
from orchestrator.commands.request import Request, resolve
from orchestrator.record.home import Home
from orchestrator.record.intervals import Figure
from orchestrator.space import load_sweep
from trainables.errors import InputError

SCORE = Column("Score", "score")


def line(*values, label="Row", kind="ours"):
    return Line(label, kind, {"Score": Figure(values) if values else None})


def table_of(sweep, name):
    [table] = find_tables(sweep, load_sweep(sweep).tables, [name])
    return table


def test_an_interval_is_students_t_and_a_difference_is_paired():
    assert Figure((9, 10, 11)).interval == pytest.approx((7.5159, 12.4841), abs=1e-4)
    assert (Figure((11, 22, 33)) - Figure((10, 20, 30))).text(signed=True) == "+2.00 ± 2.48"
    assert (Figure((9, 10, 11)) - Figure((4,))).values == (5, 6, 7)
    assert (Figure((9, 10, 11)) - Figure((4, 6))).values == (5, 4)
    assert Figure((9,)).interval is None


@pytest.mark.parametrize(
    ("before", "after", "finding"),
    [
        ((10, 20, 30), (11, 21, 31.1), "helps here (Score +1.03 ± 0.14)"),
        ((10, 20, 30), (9, 19, 29.1), "does not help here"),
        ((10, 20, 30), (11, 22, 33), "cannot be told apart"),
        ((0.3, 0.3), (0.1 + 0.2, 0.1 + 0.2), "cannot be told apart"),
        ((10, 20), (11, 21), "cannot be judged, as every seed"),
        ((10,), (50,), "cannot be judged from one seed"),
        ((10, 20), (), "cannot be judged, as a figure is missing"),
    ],
)
def test_a_verdict_follows_the_paired_interval(before, after, finding):
    assert verdict("It", line(*before), line(*after), [SCORE]).startswith(f"It {finding}")


@pytest.mark.parametrize(("theirs", "side"), [(7, "above"), (9, "within"), (13, "below")])
def test_a_published_figure_is_beaten_only_outside_our_interval(theirs, side):
    assert standing(line(9, 10, 11), line(theirs), SCORE).startswith(f"Row is {side}")


def test_tables_answer_to_the_papers_numbers():
    tables = load_sweep("epic").tables
    found = find_tables("epic", tables, ["Figure 4", "table-vi", "II", "models"])
    assert [table.name for table in found] == ["models", "horizons", "fusion"]
    assert find_tables("epic", tables, []) == list(tables)


@pytest.mark.parametrize("name", ["epic", "epic100", "egtea", "breakfast", "salads", "dense"])
def test_a_sweeps_tables_are_consistent(name):
    sweep = load_sweep(name)
    assert len(sweep.tables) >= 5
    for table in sweep.tables:
        rows, columns = [row.label for row in table.rows], [c.label for c in table.columns]
        asked = {label for q in table.questions for label in (q.before, q.after)}
        assert asked | {table.reference} <= {*rows, None}
        distinct = {settings_of(row, table.columns[0], sweep.defaults) for row in table.rows}
        assert len(distinct) == len(rows) - (table.name == "fusion")
        for published in table.published:
            for figures in published.rows.values():
                inside = [column in columns for column in figures]
                assert inside == [not published.apart] * len(figures)


def test_pretraining_rows_need_features(dense, tmp_path):
    sweep, home = load_sweep("dense"), Home(tmp_path)
    experiment = resolve(Request("dense", dense, fixed={"observed": "true-labels"}), sweep, home)
    [choice] = choose([table_of("dense", "V")], sweep, experiment, home, named=True)
    assert [row.label for row in choice.table.rows] == ["No cycle losses", "Cycle losses"]
    assert len(choice.table.questions) == 1
    assert "needs observed=features" in choice.notes[0]


def test_loss_terms_are_not_compared_under_a_weight_of_zero(dense, tmp_path):
    sweep, home = load_sweep("dense"), Home(tmp_path)
    experiment = resolve(Request("dense", dense, fixed={"lambda_c": "0"}), sweep, home)
    with pytest.raises(InputError, match="lambda_c=0 switches off"):
        choose([table_of("dense", "III")], sweep, experiment, home, named=True)
    choices = choose(sweep.tables, sweep, experiment, home, named=False)
    assert [choice.table.name for choice in choices] == ["comparison"]


def beside(sweep, table, sizes, synthetic=False, **settings):
    """The published figures for a run that scores so many units in each split."""
    defaults = load_sweep(sweep).defaults.updated(settings)
    scores = [SimpleNamespace(metrics={"videos": size, "samples": size}) for size in sizes]
    splits = [SimpleNamespace(refits={"test": refits}) for refits in scores]
    return published_figures(
        table_of(sweep, table),
        SimpleNamespace(synthetic=synthetic, defaults=defaults),
        SimpleNamespace(splits=splits),
        "test",
    )


@pytest.mark.parametrize(
    ("sizes", "options", "labels"),
    [
        ([10] * 5, {}, ["LTCC", "A-ACT", "FUTR"]),
        ([10] * 5, {"observed": "recognised"}, ["2018 RNN", "Time-conditioned"]),
        ([10] * 5, {"observed": "true-labels"}, []),
        ([10] * 5, {"data_share": 0.5}, []),
        ([10] * 5, {"synthetic": True}, []),
        ([8] * 5, {}, []),
        ([50], {}, []),
    ],
)
def test_published_figures_need_the_same_data_and_protocol(sizes, options, labels):
    lines, _, notes = beside("salads", "X", sizes, **options)
    assert [found.label for found in lines] == labels
    assert any("left out" in note or "never" in note for note in notes)


@pytest.mark.parametrize(
    ("sweep", "sizes", "means"),
    [("breakfast", [252, 451, 433, 576], [18.4, 18.8]), ("salads", [10] * 5, [20.0, 24.7])],
)
def test_published_cells_average_to_the_known_means(sweep, sizes, means):
    lines, _, _ = beside(sweep, "comparison", sizes, observed="recognised")
    assert [round(found.figures["Mean MoC"].mean, 1) for found in lines] == means


def test_private_test_figures_stand_apart_from_validation():
    lines, [block], _ = beside("epic", "VI", [4972])
    assert [found.label for found in lines] == ["RU-LSTM, fused"]
    assert block.grid()[-1] == ["A-ACT (published)", "16.64", "36.73", "10.31", "23.46"]
    lines, _, notes = beside("epic", "II", [4972])
    assert lines
    assert "nothing checks" in notes[-1]
    assert not beside("epic", "II", [4972], modality="flow")[0]


@pytest.fixture
def sheet():
    lines = [
        line(1, 2, 3, label=r"=a|b_c & 5% <i>$\x$"),
        line(label="[x]"),
        line(-4, kind="baseline"),
    ]
    table = replace(table_of("dense", "II"), columns=[SCORE])
    block = Block("Percent", ["Score"], lines)
    return Sheet(table, "run_#1", True, "test", [SCORE], block, [], ["A verdict."], ["A note."])


def test_text_stays_text(sheet):
    assert r"| =a\|b\_c \& 5% \<i\>\$\\x\$ | 2.00 ± 2.48 |" in as_markdown(sheet)
    latex = as_latex(sheet)
    assert r"\caption{run\_\#1. A verdict.}" in latex
    assert r"b\_c \& 5\% \textless{}i\textgreater{}\$\textbackslash{}x\$ & 2.00 $\pm$" in latex
    assert r"{[}x{]} & failed \\" in latex
    first, failed, baseline = csv.DictReader(io.StringIO(as_csv(sheet)))
    assert first["row"] == "'" + sheet.scores.lines[0].label
    assert (float(first["low"]), first["synthetic"]) == (pytest.approx(-0.4841, abs=1e-4), "True")
    assert (failed["mean"], baseline["mean"], baseline["low"]) == ("", "-4.0", "")


def test_names_keep_their_dashes_in_latex_and_their_underscores_in_a_plot(sheet):
    assert r"a-{}-b \textasciigrave{}c" in as_latex(replace(sheet, title="a--b `c"))

    def picture(label):
        block = replace(sheet.scores, lines=[line(1, 2, label=label)])
        return as_png(replace(sheet, table=table, judged=table.columns, scores=block))

    table = table_of("dense", "II")
    table = replace(table, columns=table.columns[:2])
    assert picture("_a") != picture("_b")


def test_a_wide_table_is_split_for_latex_and_loses_no_column(sheet):
    columns = [f"C{number}" for number in range(9)]
    latex = as_latex(replace(sheet, scores=replace(sheet.scores, columns=columns)))
    heads = [text for text in latex.splitlines() if text.startswith(" & ")]
    assert heads == [r" & C0 & C1 & C2 & C3 \\", r" & C4 & C5 & C6 & C7 & C8 \\"]


def test_a_plot_draws_curves_and_dots_and_leaves_out_what_is_missing(sheet):
    table = table_of("dense", "II")
    figures = {column.label: Figure((n, n + 1)) for n, column in enumerate(table.columns)}
    block = replace(sheet.scores, lines=[Line("Whole", "ours", figures), *sheet.scores.lines])
    full = replace(sheet, table=table, judged=table.columns[-1:], scores=block)
    picture = as_png(full)
    height, width, _ = imread(io.BytesIO(picture)).shape
    assert width > 3 * height
    assert picture == as_png(full)  # Or a repeated command would log the table again.
