import numpy as np
import pytest

from tests.support import setup_of
from trainables.tasks import open_task
from trainables.tasks.dense import cuts as dense_cuts
from trainables.tasks.dense.videos import Videos


def drawn(folder, **changes):
    setup = setup_of(folder, cuts_per_epoch=2000, **changes)
    cuts = open_task(setup).epoch_views(np.random.default_rng(0))
    return cuts, Videos(setup.data, setup.settings, refit=False)


@pytest.mark.parametrize("time_warp", [0, 0.4, 2])
def test_a_warped_video_stays_in_order_and_inside_itself(dense, time_warp):
    cuts, videos = drawn(dense, time_warp=time_warp)
    parts = dense_cuts.shown_rows(cuts, videos), dense_cuts.future_rows(cuts, videos)
    frames = (
        np.concatenate(parts, axis=1).reshape(len(cuts), -1) - videos.starts[cuts["video"], None]
    )
    assert (np.diff(frames) >= 0).all()
    assert (frames[:, 0] >= 0).all()
    assert (frames[:, -1] < cuts["num_frames"]).all()
    cut_moved = frames[:, parts[0][0].size - 1] != cuts["num_observed"] - 1
    assert cut_moved.any() == bool(time_warp)


@pytest.mark.parametrize("errors", [0, 0.5, 1])
def test_made_up_errors_come_from_training_videos_as_often_as_asked(dense, errors):
    cuts, videos = drawn(dense, observed="recognised", recogniser_errors=errors)
    shown, true = dense_cuts.shown_rows(cuts, videos), dense_cuts.observed_rows(cuts, videos)
    assert (shown != true).any(axis=(1, 2)).mean() == pytest.approx(0.92 * errors, abs=0.04)
    assert set(np.searchsorted(videos.starts, shown.ravel(), "right") - 1) == set(videos.training)


def test_a_share_of_the_data_keeps_that_share_of_the_videos(dense):
    cuts, videos = drawn(dense, data_share=0.5)
    assert len(set(cuts["video"])) == len(videos.of("train")) / 2
