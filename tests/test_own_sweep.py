import pickle
import re
import shutil
import sys
from dataclasses import replace

import pytest

from orchestrator.commands.ratings import rate
from orchestrator.commands.request import Request, resolve
from orchestrator.record.home import Home
from orchestrator.record.run import Range, code_version
from orchestrator.record.store import round_key
from orchestrator.report.pages import run_page
from orchestrator.report.search import edges, importance
from orchestrator.report.snapshot import Snapshot
from orchestrator.space import OneOf, load_sweep
from tests.commands import Commands
from tests.report_support import Forged, text_of
from tests.support import EXAMPLE, ROOT, edit, run, summary_of
from tests.test_command_line import refusal
from trainables.datasets.timed import demo as timed_demo
from trainables.errors import InputError
from trainables.own_code import OwnCode
from trainables.rounds import RoundSpec, Step


@pytest.fixture(scope="module")
def data_original(tmp_path_factory):
    folder = tmp_path_factory.mktemp("timed")
    timed_demo.write_demo(folder, num_people=5, actions_per_video=16)
    return folder


@pytest.fixture
def data(data_original, tmp_path):
    return shutil.copytree(data_original, tmp_path / "data")


@pytest.fixture
def file(tmp_path):
    return shutil.copyfile(EXAMPLE, tmp_path / "my_sweep.py")


def experiment_of(file, data=None, **fixed):
    request = Request(str(file), data, fixed=fixed)
    return resolve(request, load_sweep(request.sweep), Home(file.parent / "home"))


def key_of(experiment):
    return round_key(RoundSpec(experiment.setup(experiment.defaults), Step(0, "action")))


def test_a_run_searches_the_file_keeps_it_and_survives_only_harmless_edits(file, data, monkeypatch):
    edit(file, '"width": OneOf(32, 64, 128)', '"optimiser": OneOf("adamw", "sgd")')
    commands = Commands(str(file), data, monkeypatch, report=True)
    trained = commands.sweep(trials=3, seeds=1)
    assert len({spec.setup.settings.lambda_sparse for spec in trained}) == 3
    assert "loss/sparsity" in commands.run.open_records().all()[0].rounds[0].epochs[0].metrics
    assert "adamw, sgd" in commands.run.report.read_text()
    version = code_version(OwnCode.read(file))
    assert summary_of(commands.run.folder)["code_versions"] == [version] != [code_version()]

    edit(file, "# Every term", "# Each term")
    edit(file, "Your own model", "My model")
    edit(file, "dataset=TimedFolder(),", "dataset = TimedFolder(),\n\n    trials=40,")
    assert commands.sweep(trials=3, seeds=1) == []
    kept = commands.run.code / file.name
    assert kept.read_text() == file.read_text()

    edit(file, "features.abs()", "features.square()")
    with pytest.raises(InputError, match=r"the sweep file's code was .* --name.* is in .*code"):
        commands.sweep(trials=4, seeds=1)
    assert commands.sweep(sweep=str(kept), trials=3, seeds=1) == []


def test_a_process_without_the_files_gets_the_text_that_was_read(file, data):
    helper = file.with_name("helper.py")
    helper.write_text("def weight():\n    return 0.25\n")
    edit(file, "from torch import nn", "from helper import weight\nfrom torch import nn")
    edit(file, "float = 0.1", "float = 0.1\n    weight_now = property(lambda self: weight())")
    experiment = experiment_of(file, data)
    key = key_of(experiment)
    edit(helper, "0.25", "0.5")
    edited = experiment_of(file, data)
    assert (edited.defaults.weight_now, experiment.defaults.weight_now) == (0.5, 0.25)
    assert key_of(edited) != key == key_of(experiment)

    (parcel := file.with_name("parcel")).write_bytes(
        pickle.dumps(experiment.setup(experiment.defaults))
    )
    file.unlink()
    helper.unlink()
    script = (
        "import pickle, sys; s = pickle.load(open(sys.argv[1], 'rb')).settings; "
        "print(s.weight_now, s.model_source.__name__, {'ray', 'mlflow'} & set(sys.modules))"
    )
    assert run([sys.executable, "-c", script, parcel]).strip() == "0.25 Recurrent set()"


@pytest.mark.parametrize(
    ("old", "new", "line", "message"),
    [
        ("(self):", "(self)", "def classifier", "SyntaxError: expected ':'"),
        ("import nn", "import nm", "import nm", "ImportError"),
        ("SWEEP =", "sweep =", None, "defines no sweep"),
        ("TimedFolder()", "TimedFolder", "SWEEP =", "Give an instance of Dataset"),
        ('"lambda_sparse":', '"lambda_spars":', '"lambda_spars"', "Did you mean lambda_sparse"),
        ("(0.01, 1)", "(0.5, 1)", '"lambda_sparse"', "default, 0.1, which the first trial uses"),
        ("(0.01, 1)", "(0, 1)", '"lambda_sparse"', "log scale cannot reach 0"),
        ("LogUniform(0.01, 1)", "[0.1, 1]", '"lambda_sparse"', "Give its range as"),
        ("OneOf(32, 64, 128)", "WholeNumbers(32, 64)", '"width"', "multiple of 8"),
        ("WholeNumbers(0, 2)", "LogUniform(1, 4)", '"cycles"', "valid integer"),
        ('"width": OneOf(32, 64, 128)', '"modality": OneOf("rgb")', '"modality"', "decides the"),
        ("epochs=8", "epochs=0", "epochs=0", "Cannot set epochs to 0"),
        ('model="recurrent"', 'model="recurent"', "recurent", "Did you mean recurrent"),
        ("GRU(shape.feature_dim", "GRU(7", "self.gru(", "Expected 7, got 32"),
        (".mean(dim=(1, 2))", ".mean()", "class Recurrent", "'sparsity' as [] for 3 samples"),
        ("shape.num_classes", "99", "class Recurrent", "has 99 outputs"),
        ("total = action + ", "total = ", "class Recurrent", "would never learn"),
        ("def represent", "def encode", "class Recurrent", "abstract method"),
        ("Recurrent(Model)", "Recurrent(nn.Module)", "class Recurrent", "must be a subclass"),
    ],
)
def test_a_mistake_gets_one_message_with_its_line(file, data_original, old, new, line, message):
    edit(file, old, new)
    lines = enumerate(file.read_text().splitlines(), 1)
    where = f", line {next(n for n, text in lines if line in text)}" if line else ""
    home = data_original.parent / "home-of-mistakes"
    said = refusal("sweep", file, "--data", data_original, "--home", home)
    assert said.startswith(f"Error: {file}{where}: ")
    assert message in said
    assert not (home / "sweeps").exists()


OWN_TERM = """
from dataclasses import replace
from orchestrator.space import OneOf
from search_spaces.next_action import SWEEP as USUAL
from trainables.models.a_act import AAct
from trainables.settings import NextActionSettings

class Mine(AAct): ...
class Settings(NextActionSettings):
    own_models = {"mine": Mine}

SWEEP = replace(
    USUAL,
    defaults=Settings(model="pv", width=16, learning_rate=1e-3),
    ranges={**USUAL.ranges, "model": OneOf("pv", "mine")},
)
"""


def test_a_weight_is_searched_if_any_choice_of_model_reads_it(file, data):
    file.write_text(OWN_TERM)
    assert "lambda_c" in experiment_of(file, data).ranges
    assert "lambda_c" not in experiment_of(file, data, model="pv").ranges
    pretrained = experiment_of(file, data, model="mine", pretrain_epochs=1).defaults
    assert pretrained.pretraining()[1] == ("future_features", "feature_cycle")


def test_the_manuals_loss_term_is_a_whole_file_that_keeps_the_tuned_defaults(file, dense):
    page = (ROOT / "docs/own-experiment.md").read_text()
    file.write_text(re.search(r"## Models and loss terms.*?```python\n(.*?)```", page, re.S)[1])
    experiment = experiment_of(file, dense)
    assert {"lambda_sparse", "lambda_c"} < set(experiment.ranges)
    assert experiment.defaults.model_source.__name__ == "Sparse"
    assert experiment.defaults.learning_rate == load_sweep("salads").defaults.learning_rate


def test_a_run_that_goes_on_says_so(file, data, monkeypatch, capsys):
    commands = Commands(str(file), data, monkeypatch, cycles=0)
    commands.sweep(trials=1, seeds=1)
    assert "Continuing" not in capsys.readouterr().out
    commands.sweep(trials=2, seeds=1)
    assert "after 1 finished trial(s), with 1 left" in capsys.readouterr().out


OWN_DATA = """
import csv
from pathlib import Path
import numpy as np
from orchestrator.space import Sweep
from trainables.datasets.own import OwnDataset, Video, WithTable
from trainables.settings import NextActionSettings

class Mine(OwnDataset):
    frames_per_second = 5

    def videos(self, folder):
        rows = list(csv.reader((folder / "labels.csv").read_text().splitlines()))
        for path in folder.glob("features/*"):
            own = [row for row in rows if row[0] == path.stem]
            actions = [(float(row[1]), float(row[2]), row[3]) for row in own]
            yield Video(path.stem, np.load(path), actions, person=own[0][4])

dataset = WithTable(Mine(), Path(__file__).with_name("table.csv"))
SWEEP = Sweep(dataset, NextActionSettings(), ranges={}, data="data")
"""


def test_own_data_and_table_are_read_and_read_again_after_an_edit(file, data):
    usual = resolve(Request("next-action", data), load_sweep("next-action"), Home(data.parent)).data
    table = (data / "annotations.csv").rename(file.with_name("table.csv"))
    file.write_text(OWN_DATA)
    own = experiment_of(file).data
    assert own.description.annotations == usual.description.annotations != {}
    assert {p.name: p.read_bytes() for p in own.folder.glob("*.arrow")} == {
        p.name: p.read_bytes() for p in usual.folder.glob("*.arrow")
    }
    edit(table, "drink ready,mix", "drink ready,blend")
    assert "blend" in experiment_of(file).data.description.annotations["superclass"].names
    edit(file, "row[3])", "row[3].upper())")
    with pytest.raises(InputError, match="has no row for the action ADD COFFEE"):
        experiment_of(file)
    edit(file, "np.load(path)", "np.lode(path)")
    assert f"{file}, line 17: AttributeError" in refusal("prepare", file, "--home", data.parent)


@pytest.mark.parametrize(
    "name",
    ["epic", "epic100", "egtea", "next-action", "breakfast", "salads", "dense", "ssv2", "clips"],
)
def test_the_built_in_ranges_pass_the_same_checks(name):
    sweep = load_sweep(name)
    sweep.check_ranges(sweep.defaults, sweep.ranges)
    demo = replace(sweep, defaults=sweep.defaults.updated(sweep.demo))
    demo.check_ranges(demo.defaults, demo.ranges)


def test_a_files_tables_are_made_and_its_predictions_scored(file, data, monkeypatch):
    edit(
        file,
        "from torch",
        "from orchestrator.ablation.tables import Column, Row, Table\nfrom torch",
    )
    row = 'Row("Off", {"lambda_sparse": 0})'
    table = f'Table("terms", "Terms", [{row}], [Column("Top-1", "top1_action")])'
    edit(file, "    ranges={", f'    data="data",\n    tables=({table},),\n    ranges={{')
    commands = Commands(str(file), data, monkeypatch, epochs=1)
    trained = commands.ablate(data=None, seeds=1)
    assert {spec.setup.code.digest for spec in trained} == {OwnCode.read(file).digest}
    assert trained[-1].setup.settings.lambda_sparse == 0
    [rating] = rate(str(file), None, None, commands.run.predictions(1, 1), {})
    assert rating.metrics["top1_action"] == pytest.approx(summary_of(commands.run.folder)["test"])


def test_the_report_ranks_choices_and_finds_no_edge_among_them(tmp_path):
    widths, models = (None, 16, 8), ("pv", "<b>se</b>")
    ranges = {"width": Range.of(OneOf(*widths)), "model": Range.of(OneOf(*models))}
    forged = Forged(tmp_path / "run", ranges)
    for n in range(24):
        forged.trial(
            n, 50 * (n % 2) + n % 5, settings={"width": widths[n % 3], "model": models[n % 2]}
        )
    snapshot = Snapshot.of(forged.run)
    assert (importance(snapshot).clear, edges(snapshot)) == (["model"], {})
    assert "auto, 16, 8" in text_of(page := run_page(snapshot))
    assert b"<b>se" not in page
