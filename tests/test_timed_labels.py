"""Spreadsheets of timed labels, and the next-action sweep's folder."""

import numpy as np
import pytest
import torch

from orchestrator.space import load_sweep
from tests.next_action_support import guesser, oracle
from tests.support import edit, predictor, train_chain
from trainables.data.prepared import prepare
from trainables.datasets.timed import demo as timed_demo
from trainables.datasets.timed.labels import read_sheet
from trainables.errors import InputError
from trainables.rounds import Setup
from trainables.tasks import open_task
from trainables.tasks.next_action.views import views_at

SWEEP = load_sweep("next-action")
SHEET = """video,start,end,label,person,split
a,1,2,cut,Ann,train
b,1,2,mix,Bo,train
c,1,2,cut,Cy,test
"""


def sheet_of(folder, text):
    (folder / "sheet.csv").write_text(text)
    return read_sheet(folder / "sheet.csv", lambda row: row.fields[0])


def timed_setup(folder, refit=False, **changes):
    settings = SWEEP.defaults.updated({**SWEEP.demo, "split": 1, **changes})
    data = prepare(SWEEP.dataset, folder, settings, folder.parent / "prepared")
    return Setup(data, settings, 0, refit)


@pytest.fixture
def timed(tmp_path):
    (tmp_path / "timed").mkdir()
    timed_demo.write_demo(tmp_path / "timed", num_people=5, actions_per_video=24)
    return tmp_path / "timed"


@pytest.mark.parametrize(
    ("text", "seconds"),
    [
        ("1:23.5", 83.5),
        ("01:01:23,500", 3683.5),
        ("75:00", 4500),
        ("83,5", 83.5),
        ("1,283.5", 1283.5),
        ("1.283,5", 1283.5),
        ("83.5 s", 83.5),
        ("8.35E+01", 83.5),
    ],
)
def test_times_are_read_as_people_write_them(text, seconds, tmp_path):
    sheet = sheet_of(tmp_path, SHEET + f'a,"{text}",9000,mix')
    assert sheet["a"].spans[1].start_s == seconds


@pytest.mark.parametrize(
    ("row", "message"),
    [
        ("a,5,4,mix", "the end, 4, is before the start, 5"),
        ("a,-1,4,mix", "the start is '-1'"),
        ("a,1,1:75,mix", "the end is '1:75'"),
        ("a,1,nan,mix", "the end is 'nan'"),
        ('a,1,"1,234",mix', "the end '1,234' can be read in two ways"),
        ('a,"1,5",1.234,mix', "the end '1.234' can be read in two ways"),
        ("a,1.0,0:02,cut", "this repeats line 2"),
        ("a,3,4,Cut", "the label 'Cut' differs only in case from 'cut' in line 2"),
        ("a,3,4,", "the label is missing"),
        ("a,3,4,cut,Bo", "a has the person bo here, and ann in line 2"),
        ("d,3,4,cut", "d has no person"),
        ("d,3,4,cut,Di", "di has no split"),
        ("d,3,4,cut,ANN,test", "ann has the split test here, and train in line 2"),
        ("d,3,4,cut,Di,tset", "Unknown split 'tset'. Did you mean test"),
    ],
)
def test_a_wrong_row_is_named_by_its_line(row, message, tmp_path):
    with pytest.raises(InputError, match=f"sheet.csv, line 5: {message}"):
        sheet_of(tmp_path, SHEET + row)


def test_without_a_split_column_whole_people_are_tested(tmp_path):
    rows = [f"v{n},1,2,l{n % 2},p{n % 10}\n" for n in range(30)]
    sheet = sheet_of(tmp_path, "".join(["video,start,end,label,person\n", *rows]))
    tested = [video.person for video in sheet.values() if video.subset == "test"]
    assert (len(tested), len(set(tested))) == (6, 2)
    with pytest.raises(InputError, match=r"has 2 person.* and needs 3"):
        sheet_of(tmp_path, "".join(["video,start,end,label,person\n", *rows[:2]]))


@pytest.mark.parametrize("rate", [1, 4, 10, 29.97])
def test_a_sample_sees_the_latest_frames_that_are_not_after_their_times(rate, tmp_path):
    (folder := tmp_path / "clock").joinpath("features").mkdir(parents=True)
    times = np.arange(int(20 * rate)) / rate
    for number, video in enumerate("abc"):
        np.save(folder / "features" / video, np.c_[times, np.full_like(times, number)])
    (folder / "rate.txt").write_text(str(rate))
    (folder / "labels.csv").write_text(
        "video,start,end,label,split\na.mp4,1,2,cut,val\n"
        "b,0.9,8,cut,train\nb,10.1,13,mix\nc,1,2,cut,test\n"
    )
    task = open_task(timed_setup(folder, context_s=5))
    [row] = task.views("train") // 8
    for horizon, horizon_s in enumerate(np.arange(2, 0, -0.25)):
        views = views_at(np.array([row]), horizon)
        observation = task.observe(views)
        wanted = 10.1 - np.arange(5, horizon_s - 0.1, -0.25)
        latest = [[times[times <= time + 1e-9][-1], 1] for time in wanted]
        assert np.allclose(observation.frames[observation.visible], latest)
    targets = task.targets(views)
    assert targets.observed_labels.tolist() == [[0]]
    assert 10.1 - 1 / rate < targets.future_frames[0, :, 0].min()
    assert 13 - 1.01 / rate < targets.future_frames[0, :, 0].max() < 13


def test_a_search_learns_nothing_from_the_test_people(timed, tmp_path):
    def trained(name):
        return train_chain(timed_setup(timed, epochs=1, cycles=0), tmp_path / name)

    search, refit = (open_task(timed_setup(timed, refit)) for refit in (False, True))
    assert [len(search.views(s)) for s in ("train", "validation", "test")] == [72, 24, 24]
    assert [len(refit.views(s)) for s in ("train", "validation", "test")] == [96, 0, 24]
    [before], [first] = trained("before")
    sheet = read_sheet(timed / "labels.csv", lambda row: row.fields[0])
    [tested] = [name for name, video in sheet.items() if video.subset == "test"]
    path = timed / "features" / f"{tested}.npy"
    np.save(path, -np.load(path))
    [after], [second] = trained("after")
    assert (after.digest, second.score) == (before.digest, first.score)


def test_the_demo_is_learnt_through_a_cycle(timed, tmp_path):
    setup = timed_setup(timed, cycles=1, annotations="action,effect", batch_size=8)
    links, _ = train_chain(setup, tmp_path / "rounds")
    task = open_task(setup)
    metrics = task.report("test", predictor(links, task).predict)
    assert metrics["top1_action"] > task.baselines("test")["class_prior"]["top1_action"] + 20
    assert {c.metric for table in SWEEP.tables for c in table.columns} <= metrics.keys()


def test_score_agrees_with_the_task_and_needs_no_features(timed, tmp_path):
    task = open_task(timed_setup(timed, refit=True))
    (timed / "features").rename(tmp_path / "elsewhere")
    for predict in (oracle(task), guesser(task), lambda v: torch.zeros(len(v), 1, 8)):
        task.write_predictions(predict, tmp_path)
        [rating] = SWEEP.dataset.rate(timed, SWEEP.defaults, tmp_path / "predictions.csv")
        assert rating.metrics["top1_action"] == task.report("test", predict)["top1_action"]


def changed(change):
    def apply(folder):
        path = folder / "features" / "kitchen02.npy"
        np.save(path, change(np.load(path)))

    return apply


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (changed(lambda rows: rows[:, 1:]), r"kitchen02.npy has the shape .*from one network"),
        (changed(lambda rows: rows[:100]), r"labels.csv, line \d+: .* ends at 20 s.*rate.txt"),
        (changed(lambda rows: rows * np.nan), "kitchen02.npy has NaN"),
        (lambda f: (f / "rate.txt").write_text("0"), "rate.txt holds '0'"),
        (lambda f: (f / "rate.txt").unlink(), "rate.txt is missing.*--videos"),
        (lambda f: edit(f / "labels.csv", "kitchen01", "kitchen1"), "line 2: .*kitchen1.npy is"),
    ],
)
def test_a_wrong_folder_is_refused(timed, damage, message):
    damage(timed)
    with pytest.raises(InputError, match=message):
        timed_setup(timed)
