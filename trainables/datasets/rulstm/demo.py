"""Synthetic kitchens in RU-LSTM's layouts: habitual sequences of actions, seen through noise."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import count, product
from pathlib import Path

import lmdb
import numpy as np

from trainables.data.arrow import Integers
from trainables.datasets.rulstm.files import EGTEA_SPLITS, UNLABELLED, Action, Segment
from trainables.datasets.rulstm.groups import MANY_SHOT_FILES, SUBSET_FILES
from trainables.datasets.rulstm.sampling import FPS, NUM_PAST_FRAMES, action_frames, past_frames
from trainables.datasets.rulstm.store import egtea_store, frame_key

_VERBS = ("take", "put", "open", "close", "wash", "cut", "mix", "pour")  # EK55's first eight
_NOUNS = ("pan", "cup", "jar", "box", "bowl", "bag")
_ACTIONS = [
    Action(f"{verb}_{noun}", _VERBS.index(verb), _NOUNS.index(noun))
    for verb, noun in product(_VERBS, _NOUNS)
]
_MODALITIES = ("rgb", "flow", "obj")
_NUM_FULL_FRAMES = 40  # 10 s


def write_demo(folder: Path, actions_per_video: int = 60, feature_dim: int = 32) -> None:
    """EK55's layout, with small stores."""
    lines = [f"{number}, {a.name},{a.verb},{a.noun}" for number, a in enumerate(_ACTIONS)]
    _write(folder / "actions.csv", ["id,action,verb,noun", *lines])
    for part, names in (("verb", _VERBS[:5]), ("noun", _NOUNS[:3])):
        lines = [f"{number},{name}" for number, name in enumerate(names)]
        _write(folder / MANY_SHOT_FILES[f"many_shot_{part}"], [f"{part}_class,{part}", *lines])
    sizes = {"training": 20, "validation": 10, "test_seen": 2, "test_unseen": 1}
    lists = _draw_lists(sizes, actions_per_video, "P{:02d}_01")
    for name, segments in lists.items():
        padded = [replace(segment, id=segment.id.zfill(5)) for segment in segments]
        _write_list(folder / f"{name}.csv", padded, ", ")
    everything = [segment for segments in lists.values() for segment in segments]
    for seed, modality in enumerate(_MODALITIES, start=1):
        simulate_store(folder / modality, everything, _ACTIONS, feature_dim, seed)


def write_epic100_demo(folder: Path, actions_per_video: int = 60, feature_dim: int = 32) -> None:
    lines = [f"{number},{a.verb},{a.noun},{a.name}" for number, a in enumerate(_ACTIONS)]
    _write(folder / "actions.csv", ["id,verb,noun,action", *lines])
    sizes = {"training": 20, "validation": 10, "test_timestamps": 3}
    lists = {
        name: [replace(segment, id=f"{segment.video}_{segment.id}") for segment in segments]
        for name, segments in _draw_lists(sizes, actions_per_video, "P{:02d}_01").items()
    }
    for name, segments in lists.items():
        _write_list(folder / f"{name}.csv", segments)
    validation = lists["validation"]
    groups = {
        "unseen": validation[-2 * actions_per_video :],
        "tail_verb": [s for s in validation if _ACTIONS[s.action].verb >= 6],
        "tail_noun": [s for s in validation if _ACTIONS[s.action].noun >= 5],
    }
    groups["tail_action"] = list(dict.fromkeys(groups["tail_verb"] + groups["tail_noun"]))
    for group, members in groups.items():
        _write(folder / SUBSET_FILES[group], [segment.id for segment in members])
    everything = [segment for segments in lists.values() for segment in segments]
    for seed, modality in enumerate(_MODALITIES, start=1):
        store = folder / f"{modality}_full"
        simulate_store(store, everything, _ACTIONS, feature_dim, seed, _NUM_FULL_FRAMES)


def write_egtea_demo(folder: Path, actions_per_video: int = 60, feature_dim: int = 32) -> None:
    """As in the real splits, each video gives some samples to training and some to the test."""
    lines = [f"{n}, {a.verb}_{a.noun}, {a.name.capitalize()}" for n, a in enumerate(_ACTIONS)]
    _write(folder / "actions.csv", lines)
    [segments] = _draw_lists({"all": 25}, actions_per_video, "P{:02d}-R01-Salad").values()
    seeds = count(1)
    for split in EGTEA_SPLITS:
        training = [segment for row, segment in enumerate(segments) if row % 5 != split]
        _write_list(folder / f"training{split}.csv", training)
        _write_list(folder / f"validation{split}.csv", segments[split::5])
        for modality in _MODALITIES[:2]:
            store = folder / egtea_store(split, modality)
            simulate_store(store, segments, _ACTIONS, feature_dim, next(seeds))


def simulate_store(
    folder: Path,
    segments: Iterable[Segment],
    actions: list[Action],
    feature_dim: int,
    seed: int = 1,
    num_past_frames: int = NUM_PAST_FRAMES,
) -> None:
    """Write the frames that the samples use. Each shows the last action begun."""
    rng = np.random.default_rng(seed)
    verbs = rng.normal(size=(max(action.verb for action in actions) + 1, feature_dim))
    nouns = rng.normal(size=(max(action.noun for action in actions) + 1, feature_dim))
    looks = np.array([verbs[action.verb] + nouns[action.noun] for action in actions])
    by_video = defaultdict(list)
    for segment in sorted(segments, key=lambda segment: (segment.video, segment.start)):
        by_video[segment.video].append(segment)

    with lmdb.open(str(folder), map_size=1 << 40, lock=False, sync=False) as environment:
        for video, in_video in by_video.items():
            frames, shown = _sampled_frames(in_video, num_past_frames)
            features = rng.normal(size=(len(frames), feature_dim))
            features[shown != UNLABELLED] += looks[shown[shown != UNLABELLED]]
            with environment.begin(write=True) as transaction:
                for frame, vector in zip(frames.tolist(), features.astype(np.float32), strict=True):
                    transaction.put(frame_key(video, frame), vector.tobytes())


def _sampled_frames(segments: list[Segment], num_past_frames: int) -> tuple[Integers, Integers]:
    starts = np.array([segment.start for segment in segments])
    frames = np.union1d(past_frames(starts, num_past_frames), list(map(action_frames, segments)))
    frames = frames[frames >= 1]
    shown = np.array([UNLABELLED, *(segment.action for segment in segments)])
    return frames, shown[np.searchsorted(starts, frames, side="right")]


def _draw_lists(
    num_videos: dict[str, int], actions_per_video: int, video_name: str
) -> dict[str, list[Segment]]:
    """Lists of segments, in which each video has a person of its own."""
    rng = np.random.default_rng(0)
    habits = rng.dirichlet(np.full(len(_ACTIONS), 0.05), len(_ACTIONS))
    ids, people = count(), count(1)

    def draw_video() -> Iterator[Segment]:
        video, end, action = video_name.format(next(people)), 0, int(rng.integers(len(_ACTIONS)))
        for _ in range(actions_per_video):
            start = end + int(rng.integers(1, FPS))
            end = start + int(rng.integers(FPS, 4 * FPS))
            action = rng.choice(len(_ACTIONS), p=habits[action])
            yield Segment(str(next(ids)), video, start, end, action)

    return {
        name: [segment for _ in range(size) for segment in draw_video()]
        for name, size in num_videos.items()
    }


def _write_list(path: Path, segments: Sequence[Segment], separator: str = ",") -> None:
    def line(s: Segment) -> str:
        labels = (_ACTIONS[s.action].verb, _ACTIONS[s.action].noun, s.action)
        fields = (s.id, s.video, s.start, s.end, *(() if "test" in path.name else labels))
        return separator.join(map(str, fields))

    _write(path, map(line, segments))


def _write(path: Path, lines: Iterable[str]) -> None:
    path.write_text("".join(f"{line}\n" for line in lines))
