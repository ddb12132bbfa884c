"""Each test changes something that a prediction must not depend on, and something that it must."""

import lmdb
import numpy as np
import torch

from tests.support import predictor, setup_of, train_chain
from trainables.datasets.rulstm.files import read_actions, read_segments
from trainables.datasets.rulstm.sampling import past_frames
from trainables.datasets.rulstm.store import frame_key
from trainables.tasks import open_task
from trainables.tasks.next_action.views import rows_of, views_at


def validation_logits(folder, links):
    """At each of the 8 horizons."""
    task = open_task(setup_of(folder))
    predict, rows = predictor(links, task).predict, rows_of(task.views("validation"))
    return torch.stack([predict(views_at(rows, horizon)) for horizon in range(8)])


def test_true_labels_observed_or_future_cannot_change_a_next_action_prediction(epic, tmp_path):
    def refit_logits(name):
        links, _ = train_chain(setup_of(epic, seed=1, refit=True, cycles=1), tmp_path / name)
        return validation_logits(epic, links)

    def relabel_list(name):
        rows = [line.split(",")[:4] for line in (epic / name).read_text().splitlines()]
        (epic / name).write_text("".join(f"{','.join(row)},0,0,0\n" for row in rows))

    before = refit_logits("a")
    relabel_list("validation.csv")  # Each row's observed action is another row's label.
    assert torch.equal(refit_logits("b"), before)
    relabel_list("training.csv")
    assert not torch.equal(refit_logits("c"), before)


def test_frames_after_each_cut_cannot_change_a_next_action_prediction(epic, tmp_path):
    links, _ = train_chain(setup_of(epic, cycles=1), tmp_path / "rounds")
    actions = read_actions(epic / "actions.csv")
    segment = read_segments(epic / "validation.csv", actions, labelled=True)[-3]
    cuts = past_frames(np.array([segment.start]))[0, -8:]
    assert (segment.start - cuts >= 7.5 * np.arange(8, 0, -1)).all()

    def logits_after_overwriting(first):
        with lmdb.open(str(epic / "rgb"), map_size=1 << 30) as store, store.begin(write=True) as t:
            for frame in range(first, segment.end + 300):
                t.put(frame_key(segment.video, frame), np.full(16, 9, np.float32).tobytes())
        return validation_logits(epic, links)[:, -3]

    before = validation_logits(epic, links)[:, -3]
    for horizon in reversed(range(8)):
        after = logits_after_overwriting(cuts[horizon] + 1)
        unchanged = [torch.equal(*pair) for pair in zip(after, before, strict=True)]
        assert unchanged == [other <= horizon for other in range(8)]
