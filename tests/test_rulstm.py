import shutil

import lmdb
import numpy as np
import pytest

from tests.next_action_support import append
from tests.support import contents, edit, setup_of
from trainables.datasets.rulstm.files import Segment, read_actions, read_segments
from trainables.datasets.rulstm.sampling import action_frames, observed_actions, past_frames
from trainables.datasets.rulstm.store import frame_key
from trainables.errors import InputError
from trainables.scores.next_action import MAIN_HORIZON
from trainables.tasks import open_task
from trainables.tasks.next_action.views import views_at


def segments_of(folder, name="training.csv"):
    return read_segments(folder / name, read_actions(folder / "actions.csv"), labelled=True)


def change_store(folder, changes):
    with lmdb.open(str(folder / "rgb")) as store, store.begin(write=True) as transaction:
        for key, value in changes.items():
            transaction.put(key, value) if value else transaction.delete(key)


@pytest.mark.parametrize(
    ("start", "frames"),
    [
        (8, [0] * 14),
        (9, [1] * 14),
        (20, [4] * 13 + [12]),
        (46, [1] * 9 + [8, 16, 23, 31, 38]),
        (152, [46, 54, 61, 69, 77, 84, 92, 99, 107, 114, 122, 129, 137, 144]),
        (1000, [895, 902, 910, 917, 925, 932, 940, 947, 955, 962, 970, 977, 985, 992]),
    ],
)
def test_past_frames_are_those_of_rulstm(start, frames):
    assert past_frames(np.array([start])).tolist() == [frames]


def test_action_frames_leave_out_the_first_of_nine():
    assert action_frames(Segment("0", "v", 100, 120)).tolist() == [
        *(102, 105, 107, 110, 112, 115, 117, 120)
    ]


def test_the_observed_action_began_by_the_cut_and_reaches_into_the_window():
    segments = [
        Segment("0", "v", 1000, 1100, 10),  # Its window is 895 to 970.
        Segment("1", "v", 980, 995, 11),  # the previous action, which starts after the cut
        Segment("2", "v", 800, 900, 12),
        Segment("3", "v", 850, 860, 13),  # a later start, but over before the window
        Segment("4", "other", 960, 990, 14),
    ]
    observed = observed_actions(segments, past_frames(np.array([s.start for s in segments])))
    assert observed[0, 10] == 12
    assert observed[0, 13] == 11
    assert observed[2, 10] == observed[4, 10] == -1


def test_samples_hold_the_stores_own_vectors(epic):
    task = open_task(setup_of(epic))
    segment = segments_of(epic)[5]
    with lmdb.open(str(epic / "rgb")) as store, store.begin() as transaction:
        past, future = (
            [np.frombuffer(transaction.get(frame_key(segment.video, f)), "f4") for f in frames]
            for frames in (past_frames(np.array([segment.start]))[0, :11], action_frames(segment))
        )
    view = views_at(np.array([5]), MAIN_HORIZON)
    np.testing.assert_array_equal(task.observe(view).frames[0, :11], past)
    np.testing.assert_array_equal(task.targets(view).future_frames[0], future)
    assert task.labels(view).tolist() == [[segment.action]]


def test_without_frames_inside_the_action_the_future_is_the_gap(epic):
    last = segments_of(epic)[11]
    change_store(epic, {frame_key(last.video, last.end): None})
    setup = setup_of(epic)
    targets = open_task(setup).targets(views_at(np.full(8, 11), np.arange(8)))
    distinct = [len(frames.unique(dim=0)) for frames in targets.future_frames[:7]]
    assert distinct == [7, 6, 5, 4, 3, 2, 1]
    assert targets.has_future_frames.tolist() == [True] * 7 + [False]
    assert setup.data.description.facts["future"].endswith("the frames before it for 1")


def test_data_is_prepared_once_and_the_source_is_never_written(epic):
    before = contents(epic)
    first = setup_of(epic).data
    written_at = (first.folder / "frames.arrow").stat().st_mtime_ns
    (epic / "training.csv").touch()
    assert setup_of(epic).data == first
    assert (first.folder / "frames.arrow").stat().st_mtime_ns == written_at
    assert contents(epic) == before


def test_an_edited_source_is_prepared_again(epic):
    first = setup_of(epic).data.fingerprint
    lines = (epic / "validation.csv").read_text().splitlines(keepends=True)
    (epic / "validation.csv").write_text("".join(lines[:-1]))
    assert setup_of(epic).data.fingerprint != first


def needed_key(folder):
    segment = segments_of(folder, "validation.csv")[3]
    return frame_key(segment.video, past_frames(np.array([segment.start]))[0, 10])


def truncate(path):
    path.write_bytes(path.read_bytes()[: path.stat().st_size // 2])


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda f: change_store(f, {needed_key(f): None}), r"no frame P21_01_frame_.*rgb_full"),
        (lambda f: change_store(f, {needed_key(f): b"abcd"}), "P21_01_frame_.* has 4 bytes"),
        (lambda f: change_store(f, {needed_key(f): b"\xff" * 64}), "P21_01_frame_.* not finite"),
        (lambda f: truncate(f / "rgb/data.mdb"), "data.mdb is damaged: it ends after"),
        (lambda f: (f / "rgb/data.mdb").write_text("<html>" * 999), "data.mdb is damaged"),
        (lambda f: shutil.rmtree(f / "rgb"), "data.mdb is missing.*--demo"),
        (lambda f: (f / "training.csv").write_text(""), "training.csv is empty"),
        (lambda f: (f / "training.csv").write_text("uid,start_timestamp\n"), "50 or 60 a second"),
        (lambda f: (f / "training.csv").write_text("0,v,9,20", "utf-16"), "not UTF-8"),
        (lambda f: append(f / "training.csv", "999,v,9"), "line 241: there are 3 values"),
        (lambda f: append(f / "training.csv", "999,v,1.5,9,0,0,0"), "start frame is '1.5'"),
        (lambda f: append(f / "training.csv", "999,v,20,9,0,0,0"), "before its start"),
        (lambda f: append(f / "training.csv", "999,v,9,20,0,0,77"), "no action 77"),
        (lambda f: append(f / "training.csv", "999,v,9,20,3,0,0"), "this row does not"),
        (lambda f: append(f / "training.csv", "0,v,9,20,0,0,0"), "earlier line has the id 0"),
        (lambda f: append(f / "training.csv", "999,,9,20,0,0,0"), "video is missing"),
        (lambda f: append(f / "training.csv", "P01_01_0,v,9,20,0,0,0"), "the sweep epic100"),
        (lambda f: append(f / "EPIC_many_shot_verbs.csv", "8,fly"), "of actions.csv end at 7"),
        (lambda f: shutil.copy(f / "training.csv", f / "validation.csv"), "in training.csv too"),
        (lambda f: edit(f / "actions.csv", "noun", "object"), "0 columns named 'noun'"),
    ],
)
def test_damage_is_named_and_leaves_nothing_behind(epic, damage, message):
    damage(epic)
    with pytest.raises(InputError, match=message):
        setup_of(epic)
    assert not list((epic.parent / "prepared").glob("*"))


def test_a_longer_past_ends_with_the_frames_of_a_shorter_one():
    starts = np.arange(1, 2000)
    np.testing.assert_array_equal(past_frames(starts, 40)[:, -14:], past_frames(starts))
    assert past_frames(np.array([900]), 40)[0, 0] == 600


def test_a_small_store_refuses_a_longer_context(epic):
    assert open_task(setup_of(epic, context_s=2.6)).shape.num_observed_frames == 10
    with pytest.raises(InputError, match=r"for context_s=5\. Beyond 3.5 s.*rgb_full/data.mdb"):
        setup_of(epic, context_s=5)


def test_modalities_have_their_own_features_and_the_same_views(epic):
    rgb, flow = (open_task(setup_of(epic, modality=name)) for name in ("rgb", "flow"))
    for subset in ("train", "validation"):
        views = rgb.views(subset)
        np.testing.assert_array_equal(flow.views(subset), views)
        np.testing.assert_array_equal(flow.labels(views), rgb.labels(views))
        assert not flow.observe(views).frames.equal(rgb.observe(views).frames)


def test_training_views_are_fixed_and_cover_every_horizon(epic):
    task = open_task(setup_of(epic))
    fixed, drawn = task.views("train"), task.epoch_views(np.random.default_rng(1))
    np.testing.assert_array_equal(task.views("train"), fixed)
    np.testing.assert_array_equal(task.labels(drawn), task.labels(fixed))
    assert (drawn != fixed).mean() > 0.5
    for views in (fixed, drawn):
        observation = task.observe(views)
        horizons_s, counts = observation.timing.unique(return_counts=True)
        assert horizons_s.tolist() == [0.25, 0.5, 0.75, 1, 1.25, 1.5, 1.75, 2]
        assert counts.max() - counts.min() <= 1
        assert (observation.visible.sum(dim=1) == 15 - 4 * observation.timing[:, 0]).all()
        assert not observation.frames[~observation.visible].any()
    assert task.observe(task.views("validation")).timing.unique().tolist() == [1]


def test_a_share_of_the_data_is_that_share_of_each_class(epic):
    whole, part = (open_task(setup_of(epic, data_share=share)) for share in (1, 0.3))
    all_counts, counts = (
        np.bincount(task.labels(task.views("train"))[:, 0], minlength=48) for task in (whole, part)
    )
    assert counts.sum() == round(0.3 * all_counts.sum())
    assert np.abs(counts - 0.3 * all_counts).max() <= 1
    assert len(part.epoch_views(np.random.default_rng(3))) == counts.sum()
    np.testing.assert_allclose(part.class_shares(), (counts + 1) / (counts + 1).sum(), rtol=1e-6)
    np.testing.assert_array_equal(part.views("validation"), whole.views("validation"))
