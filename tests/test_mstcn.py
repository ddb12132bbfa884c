import shutil

import numpy as np
import pytest

from tests.support import edit, setup_of, train_chain
from trainables.data import arrow
from trainables.datasets.annotations import EK55_VERBS, SALADS_ACTIONS, Table
from trainables.datasets.mstcn.features import read_features
from trainables.datasets.mstcn.files import read_classes
from trainables.errors import InputError

FEATURES, LABELS = "features/rgb-07-1.npy", "groundTruth/rgb-07-1.txt"
TRAIN, TEST = "splits/train.split1.bundle", "splits/test.split1.bundle"


def change_features(folder, change):
    np.save(folder / FEATURES, change(np.load(folder / FEATURES)))


def videos_by_subset(folder):
    videos = arrow.read_table(setup_of(folder).data.folder / "videos.arrow")
    return {name: set(videos["name"][videos["split1"] == name]) for name in set(videos["split1"])}


def test_whole_people_are_held_out_of_the_training_list(dense):
    subsets = videos_by_subset(dense)
    people = {name: {video[:6] for video in videos} for name, videos in subsets.items()}
    assert {name: len(group) for name, group in people.items()} == {
        "train": 12,
        "validation": 3,
        "test": 5,
    }
    assert {f"{video}.txt" for video in subsets["test"]} == set((dense / TEST).read_text().split())


def test_a_groups_file_says_who_is_who(dense):
    rows = [f"{path.stem};take {path.stem[-1]}\n" for path in dense.glob("features/*")]
    rows = sorted(rows)
    rows[10:20] = [row.replace("take ", "Take\N{NO-BREAK SPACE}") for row in rows[10:20]]
    (dense / "groups.csv").write_text("Video;Person\n" + "".join(rows))
    held_out = videos_by_subset(dense)["validation"]
    assert len(held_out) == 15
    assert len({video[-1] for video in held_out}) == 1


def resave_text(folder):
    for path in [*folder.rglob("*.txt"), *folder.rglob("*.bundle")]:
        path.write_bytes(("\ufeff" + path.read_text().replace("\n", " \r\n") + "\r\n").encode())


def use_the_2018_layout(folder):
    for subset in ("train", "test"):
        names = (folder / f"splits/{subset}.split1.bundle").read_text().split()
        lines = ["#bundle", *(f"./data/groundTruth/{name}" for name in names)]
        (folder / f"split1.{subset}").write_text("\n".join(lines))
    shutil.rmtree(folder / "splits")


@pytest.mark.parametrize(
    "vary",
    [
        resave_text,
        use_the_2018_layout,
        lambda folder: change_features(folder, lambda x: x.T.astype(np.float64)),
        lambda folder: change_features(folder, lambda x: np.pad(x, [(0, 0), (0, 10)])),
    ],
)
def test_ordinary_variations_give_the_same_data(dense, vary):
    clean = setup_of(dense).data.fingerprint
    vary(dense)
    assert setup_of(dense).data.fingerprint == clean


def test_a_square_array_is_read_as_its_neighbours_are(tmp_path):
    arrays = {"square": np.arange(144.0).reshape(12, 12), "long": np.ones((50, 12))}
    for name, array in arrays.items():
        np.save(tmp_path / name, array)
    square, long = read_features({tmp_path / "square.npy": 12, tmp_path / "long.npy": 53})
    np.testing.assert_array_equal(square, arrays["square"])
    assert long.shape == (53, 12)


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda f: change_features(f, lambda x: x[:, :-11]), r"07-1.npy has the shape .* labels"),
        (lambda f: change_features(f, lambda x: x[:-1]), "07-1.npy has 31 features"),
        (lambda f: change_features(f, lambda x: x * np.nan), "07-1.npy has NaN"),
        (lambda f: change_features(f, lambda x: x[0]), "07-1.npy holds float32 in the shape"),
        (lambda f: change_features(f, lambda x: x.astype(object)), "Cannot read .*07-1.npy"),
        (lambda f: (f / FEATURES).write_bytes((f / FEATURES).read_bytes()[:999]), "07-1.npy"),
        (lambda f: (f / FEATURES).write_bytes(b""), "Cannot read .*07-1.npy"),
        (lambda f: (f / FEATURES).unlink(), "Cannot read .*07-1.npy"),
        (lambda f: edit(f / LABELS, "cut_tomato", "cut_potato"), "line 1: .* 'cut_potato'"),
        (lambda f: (f / LABELS).write_text("add_oil\n"), "07-1.txt has 1 labels"),
        (lambda f: edit(f / "mapping.txt", "1 ", "0 "), "line 2: an earlier line has this id"),
        (lambda f: edit(f / TRAIN, "rgb-06-1", "rgb-01-1"), "rgb-01-1 is in .* and in"),
        (lambda f: (f / TRAIN).write_text("rgb-06-1\nrgb-06-2"), "trains on one person"),
        (lambda f: (f / TEST).unlink(), "Cannot read .*test.split1.bundle"),
        (lambda f: shutil.rmtree(f / "features"), "features is missing.*--demo"),
        (lambda f: (f / "groups.csv").write_text("video,person\na,b"), "no row for the video"),
    ],
)
def test_damage_is_named_and_leaves_nothing_behind(dense, damage, message):
    damage(dense)
    with pytest.raises(InputError, match=message):
        setup_of(dense)
    assert not list((dense.parent / "prepared").glob("*"))


DECODED = "decoded/split1/obs-0.3/rgb-02-1.txt"


@pytest.mark.parametrize("observed", ["true-labels", "recognised"])
def test_labels_need_no_features_and_are_read_however_they_were_saved(dense, observed):
    clean = setup_of(dense, observed=observed).data.fingerprint
    shutil.rmtree(dense / "features")
    resave_text(dense)
    assert setup_of(dense, observed=observed).data.fingerprint == clean
    with pytest.raises(InputError, match=r"features is missing.*observed=true-labels"):
        setup_of(dense)


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda f: shutil.rmtree(f / "decoded"), "decoded/split1 is missing.*github.com"),
        (lambda f: (f / DECODED).unlink(), "Cannot read .*obs-0.3/rgb-02-1.txt"),
        (lambda f: (f / DECODED).write_text("juggle\n"), "line 1: .* 'juggle'"),
        (
            lambda f: shutil.copy(f / "groundTruth/rgb-02-1.txt", f / DECODED),
            "observed frames alone",
        ),
    ],
)
def test_damaged_recognised_labels_are_named(dense, damage, message):
    damage(dense)
    with pytest.raises(InputError, match=message):
        setup_of(dense, observed="recognised")


def test_classes_without_a_table_cycle_on_the_action_alone(dense, tmp_path):
    edit(dense / "mapping.txt", "0 ", "99 juggle\n0 ")
    setup = setup_of(dense, annotations="action", cycles=1)
    assert "cycles feed back the action alone" in setup.data.description.facts["annotations"]
    links, _ = train_chain(setup, tmp_path / "rounds")
    assert [str(link.step) for link in links] == ["base", "cycle 1 action"]


def test_a_users_table_replaces_the_built_in_one_and_must_be_complete(dense):
    rows = [
        f'{name},ready,"done, {name[:3]}",all\n' for name in read_classes(dense / "mapping.txt")
    ]
    header = "action,precondition,effect,superclass\n"
    (dense / "annotations.csv").write_text(header + "".join(rows))
    effect = setup_of(dense).data.description.annotations["effect"]
    assert [effect.names[n] for n in effect.of_action[:2]] == ["done, cut", "done, pla"]

    (dense / "annotations.csv").write_text(header + "".join(rows[1:]))
    with pytest.raises(InputError, match="no row for the action cut_tomato"):
        setup_of(dense)


def test_the_verb_table_covers_ek55():
    assert not Table(EK55_VERBS, "verb_id").lacks([str(verb) for verb in range(125)])


@pytest.mark.parametrize("folder", ["salads", "salads-cnn/split1"])
def test_the_salads_table_covers_the_real_classes(real_data, folder):
    classes = read_classes(real_data / folder / "mapping.txt")
    assert not Table(SALADS_ACTIONS, "action").lacks(classes)
