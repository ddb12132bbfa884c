"""What EK100 and EGTEA add to the layout, and the real annotations."""

import shutil

import numpy as np
import pytest
import torch

from orchestrator.space import load_sweep
from tests.next_action_support import DATASETS, append, demo_folder, oracle, task_of
from trainables.datasets.annotations import Table
from trainables.datasets.rulstm.demo import simulate_store
from trainables.datasets.rulstm.files import Segment, vocabulary_of
from trainables.datasets.rulstm.sampling import observed_actions, past_frames
from trainables.datasets.rulstm.store import egtea_store
from trainables.errors import InputError
from trainables.scores.next_action import Truth, leaderboard, tally
from trainables.tasks.next_action.task import NextAction
from trainables.tasks.next_action.views import rows_of


@pytest.fixture
def epic100(tmp_path):
    return demo_folder(tmp_path, "epic100")


@pytest.fixture
def egtea(tmp_path):
    return demo_folder(tmp_path, "egtea")


@pytest.mark.parametrize("name", DATASETS)
def test_a_sweeps_defaults_lie_inside_its_ranges(name):
    sweep = load_sweep(name)
    assert type(sweep.dataset) is type(DATASETS[name])
    for settings in (sweep.defaults, sweep.defaults.updated(sweep.demo)):
        for key, values in sweep.ranges.items():
            assert values.low <= getattr(settings, key) <= values.high


@pytest.mark.parametrize(("name", "added"), [("epic", 0), ("epic100", 1)])
def test_a_discarded_row_is_a_miss_on_ek100_and_left_out_on_ek55(tmp_path, name, added):
    def scores():
        views = (task := task_of(folder)).views("validation")
        return task.score(views, task.tally(views, oracle(task)(views))), len(views)

    folder = demo_folder(tmp_path, name)
    before, _ = scores()
    append(folder / "validation.csv", f"{'P21_01_' * added}999,P21_01,8,50,0,0,0\n")
    after, num_views = scores()
    assert after.metrics["samples"] == before.metrics["samples"] + added
    assert after.metrics["top1_action"] == pytest.approx(100 * num_views / len(after.contributions))
    assert np.mean(after.contributions) == pytest.approx(after.value)


def test_subsets_that_are_absent_or_empty_have_no_metrics(epic100):
    (epic100 / "validation_tail_verbs_ids.csv").unlink()
    (epic100 / "validation_tail_nouns_ids.csv").write_text("\n")
    task = task_of(epic100)
    report = task.report("validation", oracle(task))
    assert [name for name in report if "tail" in name] == ["recall5_tail_action"]
    assert np.isfinite(list(report.values())).all()
    assert "validation_tail_verbs_ids.csv" in task.data.description.facts["metrics"]


def test_data_prepared_for_a_long_context_serves_a_short_one(epic100):
    long, short = task_of(epic100, context_s=8), task_of(epic100, context_s=5)
    assert (long.shape.num_observed_frames, short.shape.num_observed_frames) == (32, 20)
    served, views = NextAction(long.data, short.settings, refit=False), short.views("train")
    for ours, theirs in zip(
        (*served.observe(views), *served.targets(views)),
        (*short.observe(views), *short.targets(views)),
        strict=True,
    ):
        assert torch.equal(ours, theirs)
    with pytest.raises(InputError, match="less context than context_s=8"):
        NextAction(short.data, long.settings, refit=False)


def test_egtea_holds_people_out_of_training_and_a_refit_puts_them_back(egtea):
    search, refit = task_of(egtea, split=2), task_of(egtea, refit=True, split=2)
    people = np.array([line.split(",")[1][:3] for line in (egtea / "training2.csv").open()])
    train, validation = (rows_of(search.views(subset)) for subset in ("train", "validation"))
    assert (len(set(people[train])), len(set(people[validation]))) == (20, 5)
    assert not set(people[train]) & set(people[validation])
    assert sorted(rows_of(refit.views("train"))) == sorted([*train, *validation])
    assert len(refit.views("validation")) == 0
    listed = [int(line.split(",")[-1]) for line in (egtea / "validation2.csv").open()]
    assert refit.labels(refit.views("test"))[:, 0].tolist() == listed
    assert search.data.description.splits == [1, 2, 3]


def test_egtea_holds_out_all_videos_of_a_person(tmp_path):
    videos = [f"{person}-R0{n}-Pizza" for person in ("OP01", "P01", "P02") for n in (1, 2, 3)]
    segments = [Segment("0", video, 9, 20) for video in videos]
    held_out = DATASETS["egtea"].held_out_videos(tmp_path, 1, segments)
    assert (len(held_out), len({video.split("-")[0] for video in held_out})) == (3, 1)


def test_an_egtea_split_reads_its_own_store_and_no_test_label(egtea):
    def tensors(split):
        views = (task := task_of(egtea, refit=True, split=split)).views("train")
        return *task.observe(views), *task.targets(views)

    before = {split: tensors(split) for split in (1, 2)}
    rows = [line.split(",")[:4] for line in (egtea / "validation1.csv").open()]
    (egtea / "validation1.csv").write_text("".join(f"{','.join(row)},0,0,0\n" for row in rows))
    shutil.copy(egtea / egtea_store(1, "flow") / "data.mdb", egtea / egtea_store(2, "rgb"))
    assert all(map(torch.equal, tensors(1), before[1]))
    assert not torch.equal(tensors(2)[0], before[2][0])


def narrower_store(folder):
    dataset = DATASETS["egtea"]
    actions = dataset.read_actions(folder / "actions.csv")
    lists = dataset.read_lists(folder, dataset.lists()[3], actions).values()
    segments = [segment for samples in lists for segment in samples.segments]
    simulate_store(folder / egtea_store(3, "rgb"), segments, actions, feature_dim=2)


@pytest.mark.parametrize(
    ("name", "damage", "message"),
    [
        ("epic100", lambda f: append(f / "training.csv", "7,v,9,20,0,0,0"), "use the sweep epic"),
        ("epic100", lambda f: append(f / "validation_tail_verbs_ids.csv", "x"), "no sample 'x'"),
        ("egtea", lambda f: append(f / "actions.csv", "48, 9_0, Fly_pan"), "row for the verb Fly"),
        ("egtea", lambda f: append(f / "actions.csv", "48,9,0,fly"), "not a line of EGTEA's"),
        ("egtea", lambda f: (f / "validation2.csv").unlink(), "validation2.csv is missing"),
        ("egtea", lambda f: shutil.rmtree(f / egtea_store(3, "rgb")), "s3_rgb.*--download"),
        ("egtea", narrower_store, "features number 4 in .* and 2 in .*s3_rgb"),
    ],
)
def test_damage_is_named(tmp_path, name, damage, message):
    damage(folder := demo_folder(tmp_path, name))
    with pytest.raises(InputError, match=message):
        task_of(folder)


def test_a_missing_store_names_the_setting_that_downloads_it(epic100):
    shutil.rmtree(epic100 / "flow_full")
    with pytest.raises(InputError, match=r"--download.*--set modality=flow"):
        task_of(epic100, modality="flow")


def test_egtea_has_no_object_features(egtea):
    with pytest.raises(InputError, match="no object features"):
        task_of(egtea, modality="obj")


def test_the_table_has_every_verb_of_ek100():
    assert not Table(DATASETS["epic100"].verb_table, "verb_id").lacks(list(map(str, range(97))))


@pytest.mark.parametrize(
    ("name", "source", "sizes", "discarded", "scored", "prior"),
    [
        ("epic", "epic55", [125, 352, 2_513], [21, 7, 8, 3], 4_972, (2.6, 8.2)),
        ("epic100", "epic100", [97, 300, 3_806], [35, 10, 4], 9_668, (2.1, 8.9)),
    ],
)
def test_the_real_annotations(real_data, name, source, sizes, discarded, scored, prior):
    dataset, folder = DATASETS[name], real_data / source
    actions = dataset.read_actions(folder / "actions.csv")
    lists, vocabulary = (
        dataset.read_lists(folder, dataset.lists()[1], actions),
        vocabulary_of(actions),
    )
    assert list(vocabulary.sizes.values()) == sizes
    assert [(~samples.kept).sum() for samples in lists.values()] == discarded

    validation = lists["validation"]
    groups = {group: members[validation.scored] for group, members in validation.groups.items()}
    truth = Truth(vocabulary.labels(validation.actions[validation.scored]), groups)
    counts = np.bincount(lists["train"].actions, minlength=len(actions))
    scores = vocabulary.scores(np.log1p(counts[None], dtype=np.float32))
    tallies = {
        kind: tally(np.broadcast_to(scores[kind], (scored, vocabulary.sizes[kind])), labels)
        for kind, labels in truth.labels.items()
    }
    metrics = leaderboard(truth, tallies)
    assert metrics["samples"] == scored
    assert (metrics["top1_action"], metrics["top5_action"]) == pytest.approx(prior, abs=0.05)
    if name == "epic":
        either = validation.groups["many_shot_verb"] | validation.groups["many_shot_noun"]
        assert len(set(validation.actions[either])) == 883
        observed = observed_actions(lists["train"].segments, past_frames(lists["train"].starts))
        assert (observed[:, 10] < 0).mean() == pytest.approx(0.12, abs=0.005)
    else:
        assert [members.sum() for members in groups.values()] == [1_065, 1_760, 1_900, 3_105]
