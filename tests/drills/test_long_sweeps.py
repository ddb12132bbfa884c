"""Several splits with their tables, and the full-size network, on the shared Ray head."""

import shutil
import signal
import subprocess
import sys

import numpy as np
import pytest
from safetensors.torch import load_file

from orchestrator.record.records import State
from orchestrator.record.run import Run
from tests.support import (
    SWEEP,
    mlflow_runs,
    run,
    sets,
    summary_of,
    wait_until,
)
from trainables.datasets.backbones import FILES, find_backbone
from trainables.datasets.clips.demo import CLASSES
from trainables.datasets.mstcn.files import read_classes, read_labels
from trainables.scores import moc


def score_prediction_files(data, folder):
    classes, tallies = read_classes(data / "mapping.txt"), []
    for name in (data / "splits" / "test.split2.bundle").read_text().split():
        truth = read_labels(data / "groundTruth" / name, classes)
        tallies.append([])
        for share in (0.2, 0.3):
            forecast = read_labels(folder / f"obs-{share}" / name, classes)
            assert len(forecast) == int((share + 0.5) * len(truth)) - int(share * len(truth))
            tallies[-1].append(moc.tally(truth, forecast, share, len(classes)))
    return moc.score(np.array(tallies)).value


def freeze_in_a_later_trial(driver, records):
    """A trial in its base round cannot end while the driver, which judges it, stands still."""
    if len(records.all()) < 2:
        return False
    driver.send_signal(signal.SIGSTOP)
    if any(record.state == State.RUNNING and not record.action_rounds for record in records.all()):
        return True
    driver.send_signal(signal.SIGCONT)
    return False


def test_an_interrupted_sweep_of_two_splits_continues_extends_and_is_ablated(head, dense, tmp_path):
    names = sorted(path.name for path in dense.glob("groundTruth/*"))
    (dense / "splits" / "train.split2.bundle").write_text("\n".join(names[:-8]))
    (dense / "splits" / "test.split2.bundle").write_text("\n".join(names[-8:]))
    options = ["--data", dense, "--home", tmp_path, "--parallel=1", "--seeds=1"]
    options += sets(width=16, epochs=4, cuts_per_epoch=128, cycles=1, annotations="effect")
    stopped = Run(tmp_path / "sweeps" / "salads")
    records = stopped.open_records()

    signal.signal(signal.SIGINT, signal.default_int_handler)  # A background shell job ignores it.
    command = [*SWEEP, "salads", *options, "--trials=2"]
    with subprocess.Popen(command, env=head.environment) as driver:
        wait_until(lambda: driver.poll() is not None or freeze_in_a_later_trial(driver, records))
        driver.send_signal(signal.SIGINT)
        driver.send_signal(signal.SIGCONT)
    assert driver.returncode == 1
    done_before = [record for record in records.all() if record.state.is_final]
    assert State.INTERRUPTED in {record.state for record in records.all()}
    client, runs = mlflow_runs(tmp_path, "salads")
    assert runs["sweep"][0].info.status == "KILLED"
    assert "RUNNING" not in {found.info.status for kind in runs.values() for found in kind}

    def logged(kind):
        return client.search_runs([runs["sweep"][0].info.experiment_id], f"tags.kind = '{kind}'")

    command = [sys.executable, "-m", "orchestrator.ablate", "salads", "II", *options, "--trials=3"]
    assert run(command, env=head.environment).count("1 group(s) of 1 worker(s)") == 1
    assert all(record in records.all() for record in done_before)
    summary = summary_of(stopped.folder)
    assert sum(summary["trials"].values()) == len(logged("trial")) == 6
    assert [found.info.status for found in logged("sweep")] == ["FINISHED"]
    for found in logged("trial"):
        steps = [point.step for point in client.get_metric_history(found.info.run_id, "loss/total")]
        assert sorted(steps) == list(range(1, len(steps) + 1))
    assert [split["split"] for split in summary["splits"]] == [1, 2]
    from_files = score_prediction_files(dense, stopped.predictions(split=2, seed=1))
    assert from_files == pytest.approx(summary["splits"][1]["test"])

    [table], [parent] = logged("table"), logged("ablations")
    files = {file.path for file in client.list_artifacts(table.info.run_id)}
    assert files == {"models.md", "models.csv", "models.tex", "models.png"}
    rows = {found.info.run_name: found.data for found in logged("row")}
    assert {row.tags["mlflow.parentRunId"] for row in rows.values()} == {table.info.run_id}
    assert set(rows) == {"SE", "PV", "A-ACT"}
    without_cycles = summary["refits"]["test"]["without_cycles"]
    assert rows["A-ACT"].metrics["moc"] == pytest.approx(without_cycles)
    chains = [(f.info.status, f.data.tags["mlflow.parentRunId"]) for f in logged("ablation")]
    assert chains == [("FINISHED", parent.info.run_id)] * 3 * 2 * 2  # rows, splits, seeds 0 and 1


@pytest.mark.full_size
def test_two_workers_train_the_full_size_pretrained_network(head, clips_original, tmp_path):
    backbone, data = find_backbone("microsoft/resnet-50"), tmp_path / "data"
    for subset in ("train", "val"):
        for name in CLASSES[:2]:
            shutil.copytree(clips_original / subset / name, data / subset / name)
    options = ["--data", data, "--home", tmp_path, "--workers=2", "--seeds=1", "--preset=paper"]
    options += sets(backbone=backbone, epochs=1, batch_size=2, cycles=0, size=64)
    assert "1 group(s) of 2 worker(s)" in run([*SWEEP, "clips", *options], env=head.environment)

    folder = tmp_path / "sweeps" / "clips"
    weights = load_file(folder / summary_of(folder)["splits"][0]["checkpoint"])
    assert sum(tensor.numel() for tensor in weights.values()) > 81e6
    name = "encoder.stages.3.layers.2.layer.1.convolution.weight"
    trained, pretrained = weights[f"trunk.backbone.{name}"], load_file(backbone / FILES[1])
    assert 0 < (trained - pretrained[f"resnet.{name}"]).norm() < 0.05 * trained.norm()
    assert len((folder / "predictions/split1/seed1/predictions.csv").read_text().splitlines()) == 3
    shutil.rmtree(folder)  # It holds 700 MB.
