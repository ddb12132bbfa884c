import json
import shutil

import pytest
from typer.testing import CliRunner

from orchestrator.cli import app
from tests.support import CPU, setup_of, train_chain
from trainables.training.assessment import assess

ONE = "obs-0.2/rgb-01-1.txt"


def score(data, predictions, *options, status=0):
    arguments = ["score", "dense", f"--data={data}", f"--predictions={predictions}", *options]
    result = CliRunner().invoke(app, arguments)
    assert result.exit_code == status, result.output
    return result.output


def ratings(data, predictions):
    return json.loads(score(data, predictions, "--json"))


@pytest.fixture
def perfect(dense, tmp_path):
    """Predictions that are the truth, from the cut to the video's end."""
    for share in (0.2, 0.3):
        (folder := tmp_path / "perfect" / f"obs-{share}").mkdir(parents=True)
        for name in (dense / "splits/test.split1.bundle").read_text().split():
            labels = (dense / "groundTruth" / name).read_text().split()
            (folder / name).write_text("\r\n".join(labels[int(share * len(labels)) :]))
    shutil.rmtree(dense / "features")
    return tmp_path / "perfect"


def test_our_own_files_get_the_recorded_score(dense, tmp_path):
    setup = setup_of(dense, seed=1, refit=True, cycles=0)
    links, _ = train_chain(setup, tmp_path / "rounds")
    (out := tmp_path / "out").mkdir()
    recorded = assess(setup, links, out, CPU).final["test"]
    [rating] = ratings(dense, out)
    assert (rating["metrics"], rating["notes"]) == (recorded, [])


def test_missing_frames_count_as_wrong_and_folders_are_averaged(dense, perfect, tmp_path):
    assert "100.00" in score(dense, perfect)
    for seed in ("seed1", "seed2"):
        shutil.copytree(perfect, tmp_path / "run/split1" / seed)
    (tmp_path / "run/split1/seed2" / ONE).write_text("")
    length = len((dense / "groundTruth/rgb-01-1.txt").read_text().split())
    whole, short, mean = ratings(dense, tmp_path / "run")
    assert short["metrics"]["moc"] < whole["metrics"]["moc"] == pytest.approx(100)
    assert short["notes"][0].startswith(f"{int(0.7 * length) - int(0.2 * length)} frames")
    assert mean["metrics"]["moc"] == pytest.approx((100 + short["metrics"]["moc"]) / 2)


def from_the_start(share):
    def write(data, predictions):
        labels = (data / "groundTruth/rgb-01-1.txt").read_text().split()
        (predictions / ONE).write_text("\n".join(labels[: int(share * len(labels))]))

    return write


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda _, p: (p / ONE).unlink(), "rgb-01-1.txt is missing"),
        (lambda _, p: (p / ONE).write_text("3\n"), "line 1: the mapping file has no class '3'"),
        (lambda _, p: shutil.rmtree(p / "obs-0.2"), "no folder named obs-0.2"),
        (lambda _, p: shutil.rmtree(p), "does not exist"),
        (lambda d, _: (d / "splits/test.split1.bundle").write_text("other"), "no test video"),
        (from_the_start(1), "include the observed part"),
        (from_the_start(0.7), "include the observed part"),
    ],
)
def test_files_that_cannot_be_rated_are_named(dense, perfect, damage, message):
    damage(dense, perfect)
    assert message in score(dense, perfect, status=2)


@pytest.fixture
def two_splits(dense, perfect):
    """The test videos are divided between two splits."""
    names = (dense / "splits/test.split1.bundle").read_text().split()
    shutil.copy(dense / "splits/train.split1.bundle", dense / "splits/train.split2.bundle")
    for split, own in {1: names[:4], 2: names[4:]}.items():
        (dense / f"splits/test.split{split}.bundle").write_text("\n".join(own))
    return {1: names[:4], 2: names[4:]}


def test_one_split_can_be_picked_from_a_runs_folder(dense, perfect, two_splits, tmp_path):
    for split, names in two_splits.items():
        folder = shutil.copytree(perfect, tmp_path / f"run/split{split}/seed1")
        for path in folder.glob("*/*.txt"):
            if path.name not in names:
                path.unlink()
    [rating] = json.loads(score(dense, tmp_path / "run", "--json", "--set=split=2"))
    assert (rating["name"][:7], rating["metrics"]["videos"]) == ("split 2", 6)
    message = score(dense, tmp_path / "run/split1", "--set=split=2", status=2)
    assert "no predictions for split 2" in message


def test_a_split_that_lacks_a_file_is_not_dropped_from_the_mean(dense, perfect, two_splits):
    assert ratings(dense, perfect)[-1]["name"].startswith("mean of 2 of 2")
    (perfect / "obs-0.2" / two_splits[2][0]).unlink()
    assert f"{two_splits[2][0]} is missing" in score(dense, perfect, status=2)
    assert "100.00" in score(dense, perfect, "--set=split=1")


def test_leftovers_of_other_programs_are_not_predictions(dense, perfect):
    for leftover in ("__MACOSX", ".draft-1"):
        (perfect / leftover / "obs-0.2").mkdir(parents=True)
    assert len(ratings(dense, perfect)) == 1
