"""The ablate command from request to files, with real training, but no Ray and no MLflow."""

import json
import shutil
from dataclasses import replace
from statistics import fmean

import pytest

from orchestrator.ablation import roster
from orchestrator.ablation.tables import Benchmark, Published, Row
from orchestrator.chains import chain
from orchestrator.commands import campaign, driver
from orchestrator.errors import SweepError
from orchestrator.space import Uniform, load_sweep
from tests.commands import Commands
from tests.support import contents, summary_of
from tests.without_ray import orchestrate


@pytest.fixture
def on_epic(epic, monkeypatch):
    return Commands("epic", epic, monkeypatch, epochs=1, batch_size=128, cycles=0)


@pytest.fixture
def on_dense(dense, monkeypatch):
    return Commands("dense", dense, monkeypatch, cuts_per_epoch=32)


def with_rows(monkeypatch, *rows):
    """Give the dense sweep one table, with these rows."""
    sweep = load_sweep("dense")
    table = replace(sweep.tables[0], rows=rows, reference=rows[0].label, questions=[])
    monkeypatch.setattr(driver, "load_sweep", lambda name: replace(sweep, tables=(table,)))


def test_rows_share_rounds_and_leave_the_sweep_alone(on_dense):
    on_dense.sweep()
    before = contents(on_dense.run.folder)

    trained = on_dense.ablate("II", trials=None)
    found = sorted((spec.setup.settings.model, spec.setup.seed) for spec in trained)
    assert found == [(model, seed) for model in ("pv", "se") for seed in (0, 1, 2)]
    ours = float(on_dense.figures("models")["A-ACT", "Mean MoC"]["mean"])
    assert ours == pytest.approx(
        summary_of(on_dense.run.folder)["refits"]["test"]["without_cycles"]
    )

    more = on_dense.ablate("models", "comparison", seeds=3)
    assert [spec.setup.seed for spec in more] == [3, 3, 3]
    after = contents(on_dense.run.folder)
    assert {name: after[name] for name in before} == before
    assert not [name for name in after.keys() - before if "obs-" in name]
    assert on_dense.ablate("models", "comparison", seeds=3) == []
    assert contents(on_dense.run.folder) == after


def test_a_winner_that_chose_its_class_balance_is_not_trained_again(on_dense, monkeypatch):
    sweep = load_sweep("dense")
    defaults = sweep.defaults.updated({"class_balance": 2})
    sweep = replace(sweep, defaults=defaults, ranges={"class_balance": Uniform(0, 2)})
    monkeypatch.setattr(driver, "load_sweep", lambda name: sweep)
    on_dense.sweep(trials=2)
    [winner] = summary_of(on_dense.run.folder)["splits"]
    assert winner["params"]["class_balance"] < 2
    assert {spec.setup.settings.model for spec in on_dense.ablate("II", trials=2)} == {"pv", "se"}


def test_a_row_picks_its_own_epoch_and_only_its_refits_meet_test_data(on_dense, monkeypatch):
    with_rows(monkeypatch, Row("Tuned"), Row("Stuck", {"learning_rate": 1e-12, "epochs": 3}))
    trained = on_dense.ablate()
    stuck = [spec for spec in trained if spec.setup.settings.epochs == 3]
    stops = [(spec.setup.seed, spec.setup.refit, spec.stop_epoch) for spec in stuck]
    assert stops == [(0, False, None), (1, True, 3), (2, True, 3)]  # The sweep has 2 epochs.
    for record in on_dense.run.open_records(of_rows=True).all():
        assert (record.settings["cycles"], record.assessment is None) == (0, record.seed == 0)


def test_each_seed_is_averaged_over_the_splits(on_dense, dense):
    names = sorted(path.name for path in dense.glob("groundTruth/*"))
    for subset, part in {"train": names[8:], "test": names[:8]}.items():
        (dense / "splits" / f"{subset}.split2.bundle").write_text("\n".join(part))
    on_dense.ablate("comparison")

    summary = summary_of(on_dense.run.folder)
    first, second = (split["refits"]["test"] for split in summary["splits"])
    expected = list(map(fmean, zip(first["by_seed"], second["by_seed"], strict=True)))
    figures, overall = on_dense.figures("comparison"), summary["refits"]["test"]
    assert json.loads(figures["cyclesweep", "Mean MoC"]["by_seed"]) == pytest.approx(expected)
    assert overall["by_seed"] == pytest.approx(expected)
    prior = fmean(split["baselines"]["class_prior"] for split in (first, second))
    assert float(figures["Class prior", "Mean MoC"]["mean"]) == pytest.approx(prior)
    assert overall["baselines"]["class_prior"] == pytest.approx(prior)


def test_our_result_is_set_against_the_baselines_and_the_best_published(on_dense, monkeypatch):
    sweep = load_sweep("dense")
    rows = {"Weak": {"Mean MoC": 1.0}, "Strong": {"Mean MoC": 1000.0}}
    published = Published("a paper", Benchmark("these videos", 1, "videos", range(1, 41)), {}, rows)
    tables = (replace(sweep.tables[-1], published=[published]),)
    monkeypatch.setattr(driver, "load_sweep", lambda name: replace(sweep, tables=tables))
    on_dense.ablate()

    text = (on_dense.run.ablations / "comparison.md").read_text()
    assert "cyclesweep is below the best published figure listed, Strong's 1000.00" in text
    figures = [x for (_, column), x in on_dense.figures("comparison").items() if "Mean" in column]
    best = max((x for x in figures if x["kind"] == "baseline"), key=lambda x: float(x["mean"]))
    assert f"Paired difference from {best['row']} (baseline)" in text
    assert [x["source"] for x in figures if x["kind"] == "published"] == ["a paper"] * 2


def test_interrupted_work_continues_to_the_same_table(on_dense, monkeypatch):
    on_dense.sweep()
    swept = shutil.copytree(on_dense.run.folder, on_dense.run.folder.with_name("copy"))
    on_dense.ablate("models")
    uninterrupted = on_dense.figures("models")
    shutil.rmtree(on_dense.run.folder)
    swept.rename(on_dense.run.folder)

    def stop_early(plans, *_):
        orchestrate(on_dense.run, *plans[:2])
        raise KeyboardInterrupt

    with monkeypatch.context() as patch:
        patch.setattr(campaign, "_carry_out", stop_early)
        with pytest.raises(KeyboardInterrupt):
            on_dense.ablate("models")
    assert [spec.setup.refit for spec in on_dense.ablate("models")] == [True] * 4
    assert on_dense.figures("models") == uninterrupted


def test_a_table_never_mixes_versions_of_the_code(on_dense, monkeypatch):
    with_rows(monkeypatch, Row("Tuned"))
    on_dense.ablate(seeds=1)
    for module in (chain, roster):
        monkeypatch.setattr(module, "code_version", lambda _: "later")

    def versions():
        return sorted(r.code_version == "later" for r in rows.all())

    rows = on_dense.run.open_records(of_rows=True)
    on_dense.ablate(seeds=1)
    assert versions() == [False] * 2
    on_dense.ablate(seeds=2)
    assert versions() == [False] * 2 + [True] * 3


def test_a_row_that_fails_is_marked_and_holds_up_no_other(on_dense, monkeypatch):
    with_rows(monkeypatch, Row("Tuned"), Row("Wild", {"learning_rate": 1e30}))
    with pytest.raises(SweepError, match=r"models: Wild \(split 1, seed 0\).*NaN"):
        on_dense.ablate()
    assert "| Wild | failed |" in (on_dense.run.ablations / "models.md").read_text()
    assert on_dense.figures("models")["Tuned", "Mean MoC"]["high"]


def test_every_table_of_the_next_action_has_all_its_figures(on_epic):
    trained = on_epic.ablate(seeds=1)
    for table in load_sweep("epic").tables:
        figures = on_epic.figures(table.name)
        assert all(figures[r.label, c.label]["mean"] for r in table.rows for c in table.columns)
        assert "published" not in {line["kind"] for line in figures.values()}
    # SE, PV, 3 without some cycle, 2 with fewer terms, 12 on less data, 2 modalities; and A-ACT
    assert len(trained) == 2 * (21 + 1)

    data = on_epic.figures("data")
    assert len({data["Cycle losses", f"{share}% of data"]["mean"] for share in (10, 30, 50)}) > 1
    at_one_second = on_epic.figures("horizons")["PV", "At 1 s"]["mean"]
    assert at_one_second == on_epic.figures("models")["PV", "Top-5 action"]["mean"]


def test_fusion_replays_its_weights_and_ends_in_one_set_of_files(on_epic, capsys):
    on_epic.ablate("VI")
    rows = on_epic.run.open_records(of_rows=True).all()
    fusions = [record for record in rows if len(record.rounds) == 3]
    assert [record.seed for record in fusions] == [0, 1, 2]
    [weights] = {record.assessment.fusion_weights for record in fusions}
    assert sum(weights) == pytest.approx(1)
    alone = [record.score for record in rows if not record.is_refit and record not in fusions]
    assert fusions[0].assessment.final["validation"]["top5_action"] >= max(alone)
    for fusion in fusions:
        members = [r.rounds[0].key for r in rows if r.seed == fusion.seed and r not in fusions]
        assert sorted(round_.key for round_ in fusion.rounds) == sorted(members)

    [upload] = on_epic.run.ablations.rglob("seen.json")
    assert f"To upload    {upload}" in capsys.readouterr().out
    written = upload.read_bytes()
    own = json.loads((on_epic.run.predictions(1, 1) / "seen.json").read_bytes())
    assert json.loads(written)["results"].keys() == own["results"].keys()

    upload.parent.rename(upload.parent.with_name("split1-outdated"))
    assert on_epic.ablate("VI") == []
    assert list(on_epic.run.ablations.rglob("seen.json")) == [upload]
    assert upload.read_bytes() == written


def test_all_tables_means_those_that_the_data_allows(on_epic, epic, monkeypatch, capsys):
    sweep = load_sweep("epic")
    tables = tuple(table for table in sweep.tables if table.name in ("comparison", "fusion"))
    monkeypatch.setattr(driver, "load_sweep", lambda name: replace(sweep, tables=tables))
    shutil.rmtree(epic / "obj")
    on_epic.ablate(seeds=1)
    [skipped] = [line for line in capsys.readouterr().out.splitlines() if "Skipped" in line]
    assert "fusion" in skipped
    assert str(epic / "obj") in skipped
    assert [path.name for path in on_epic.run.ablations.glob("*.md")] == ["comparison.md"]
