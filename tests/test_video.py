"""Decoding, sampling and views."""

from fractions import Fraction

import av
import numpy as np
import pytest
import torch

from trainables.datasets.clips.demo import write_video
from trainables.errors import InputError
from trainables.settings import ClipSettings
from trainables.video import decoding
from trainables.video.decoding import decoded, read_frames
from trainables.video.sampling import centres, random_frames
from trainables.video.views import look, normalised

TPN = ClipSettings(sampling="tpn", size=56)


def counting(length, height=64, width=96):
    """Red says which frame it is, and green how far to the right a pixel lies."""
    frames = np.zeros((length, height, width, 3), np.uint8)
    frames[..., 0] = 20 + 7 * np.arange(length)[:, None, None]
    frames[..., 1] = 40 + np.linspace(0, 180, width)
    return frames


def pixels(views):
    black, white = (normalised(torch.full((1, 1, 1, 3), value)) for value in (0, 255))
    return 255 * (views - black) / (white - black)


def frame_numbers(views):
    return ((pixels(views)[..., 0, :, :].mean(dim=(-1, -2)) - 19) / 7).round().int().tolist()


@pytest.fixture(scope="module")
def video(tmp_path_factory):
    path = tmp_path_factory.mktemp("video") / "counting.webm"
    write_video(path, counting(32))
    return path


def test_sampling_follows_the_protocol():
    assert centres(47, 8, TPN).tolist() == [2, 8, 14, 20, 26, 32, 38, 44]
    assert centres(8, 8, TPN).tolist() == [0] * 8
    drawn = np.stack([random_frames(47, TPN, np.random.default_rng(seed)) for seed in range(200)])
    assert drawn.min(axis=0).tolist() == list(range(0, 40, 5))
    assert drawn.max(axis=0).tolist() == list(range(4, 40, 5))
    assert not random_frames(7, TPN, np.random.default_rng(0)).any()


def test_even_sampling_sees_all_of_a_short_clip():
    assert centres(3, 8, ClipSettings()).tolist() == [0, 0, 0, 1, 1, 2, 2, 2]
    drawn = [random_frames(15, ClipSettings(), np.random.default_rng(s)) for s in range(50)]
    assert np.unique(drawn).tolist() == list(range(15))


def test_frames_are_decoded_only_as_far_as_needed(video, monkeypatch):
    seen = []
    monkeypatch.setattr(
        decoding, "decoded", lambda path: (seen.append(f) or f for f in decoded(path))
    )
    frames = read_frames(video, [4, 1, 4], short_side=32)
    assert frames.shape == (3, 32, 48, 3)
    assert frames[..., 0].mean(axis=(1, 2)) == pytest.approx([48, 27, 48], abs=3)
    assert len(seen) == 5


def test_six_views_are_three_crops_of_two_interleaved_clips(video):
    views = look(video, 32, TPN, seed=0, mirrored=False, count=6)
    assert views.shape == (6, 8, 3, 64, 64)
    assert frame_numbers(views) == [list(range(1, 32, 4))] * 3 + [list(range(3, 32, 4))] * 3
    assert pixels(views)[:3, :, 1].mean(dim=(1, 2, 3)).tolist() == pytest.approx(
        [100, 130, 160], abs=3
    )
    single = look(video, 32, TPN, seed=0, mirrored=False, count=1)
    assert single.shape == (1, 8, 3, 56, 56)
    assert frame_numbers(single) == [list(range(2, 32, 4))]


def test_a_seed_fixes_a_training_view_and_all_its_frames_change_alike(video):
    first, again, other = (look(video, 32, TPN, seed, False, 1) for seed in (1, 1, 2))
    assert torch.equal(first, again)
    assert not torch.allclose(first, other, atol=0.1)
    assert torch.equal(look(video, 32, TPN, 1, True, 1), first.flip(-1))
    plain = look(video, 32, TPN.updated({"colour_jitter": 0}), 1, False, 1)
    assert [number // 4 for number in frame_numbers(plain)[0]] == list(range(8))
    assert pixels(plain)[0, :, 1].std(dim=0).mean() < 2  # Green is the place, so the crop stays.
    assert not torch.allclose(plain, first, atol=0.1)


@pytest.mark.parametrize(
    ("turn", "pixel_shape", "shape"), [(90, 1, (48, 32)), (0, Fraction(2), (32, 96))]
)
def test_frames_come_as_a_player_shows_them(tmp_path, turn, pixel_shape, shape):
    with av.open(str(tmp_path / "phone.mp4"), "w") as container:
        stream = container.add_stream("libx264", 30, width=96, height=64)
        stream.codec_context.sample_aspect_ratio = Fraction(pixel_shape)
        stream.set_display_rotation(turn)
        container.mux(stream.encode(av.VideoFrame.from_ndarray(counting(1)[0], "rgb24")))
        container.mux(stream.encode())
    [frame] = read_frames(tmp_path / "phone.mp4", [0], short_side=32)
    assert frame.shape[:2] == shape
    greenest = frame[0] if turn else frame[:, -1]  # A quarter turn anticlockwise lifts the right.
    assert greenest[:, 1].mean() > 200


@pytest.mark.parametrize(
    ("suffix", "codec"),
    [("webm", "libvpx-vp9"), ("mkv", "libx264"), ("avi", "mpeg4"), ("flv", "flv")],
)
def test_a_truncated_file_is_an_error_though_its_beginning_plays(tmp_path, suffix, codec):
    noise = np.random.default_rng(0).integers(255, size=(36, 32, 32, 3), dtype=np.uint8)
    write_video(path := tmp_path / f"cut.{suffix}", noise, codec=codec)
    assert len(list(decoded(path))) == 36
    path.write_bytes(path.read_bytes()[: path.stat().st_size * 4 // 5])
    assert len(read_frames(path, [0], 32)) == 1
    with pytest.raises(InputError, match=f"cut.{suffix} (is cut short|cannot be decoded)"):
        list(decoded(path))
