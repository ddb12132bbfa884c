"""Synthetic kitchens in RU-LSTM's layout: habitual sequences of actions, seen through noise."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from itertools import count, product
from pathlib import Path

import lmdb
import numpy as np

from trainables.datasets.rulstm_files import UNLABELLED, Action, Segment
from trainables.datasets.rulstm_sampling import FPS, action_frames, past_frames
from trainables.datasets.rulstm_store import frame_key

_VERBS = ("take", "put", "open", "close", "wash", "cut", "mix", "pour")  # EK55's first eight
_NOUNS = ("pan", "cup", "jar", "box", "bowl", "bag")
_VIDEOS = {"training": 20, "validation": 10, "test_seen": 2, "test_unseen": 1}


def write_demo(folder: Path, actions_per_video: int = 60, feature_dim: int = 32) -> None:
    rng = np.random.default_rng(0)
    actions = [
        Action(f"{verb}_{noun}", _VERBS.index(verb), _NOUNS.index(noun))
        for verb, noun in product(_VERBS, _NOUNS)
    ]
    lines = [f"{number}, {a.name},{a.verb},{a.noun}\n" for number, a in enumerate(actions)]
    (folder / "actions.csv").write_text("id,action,verb,noun\n" + "".join(lines))

    habits = rng.dirichlet(np.full(len(actions), 0.05), len(actions))
    ids, people = count(), count(1)
    everything: list[Segment] = []
    for subset, num_videos in _VIDEOS.items():
        lines = []
        for _ in range(num_videos):
            video, end, action = f"P{next(people):02d}_01", 0, int(rng.integers(len(actions)))
            for _ in range(actions_per_video):
                start = end + int(rng.integers(1, FPS))
                end = start + int(rng.integers(FPS, 4 * FPS))
                action = rng.choice(len(actions), p=habits[action])
                everything.append(Segment(next(ids), video, start, end, action))
                lines.append(_line(everything[-1], actions, labelled="test" not in subset))
        (folder / f"{subset}.csv").write_text("".join(lines))
    simulate_store(folder / "rgb", everything, actions, feature_dim)


def simulate_store(
    folder: Path, segments: Iterable[Segment], actions: list[Action], feature_dim: int
) -> None:
    """Write the frames that RU-LSTM's small stores hold. Each shows the last action begun."""
    rng = np.random.default_rng(1)
    verbs = rng.normal(size=(max(action.verb for action in actions) + 1, feature_dim))
    nouns = rng.normal(size=(max(action.noun for action in actions) + 1, feature_dim))
    looks = np.array([verbs[action.verb] + nouns[action.noun] for action in actions])
    by_video = defaultdict(list)
    for segment in sorted(segments, key=lambda segment: (segment.video, segment.start)):
        by_video[segment.video].append(segment)

    with lmdb.open(str(folder), map_size=1 << 40, lock=False, sync=False) as environment:
        for video, in_video in by_video.items():
            frames, shown = np.array(list(_sampled_frames(in_video))).T
            features = rng.normal(size=(len(frames), feature_dim))
            features[shown != UNLABELLED] += looks[shown[shown != UNLABELLED]]
            with environment.begin(write=True) as transaction:
                for frame, vector in zip(frames, features.astype(np.float32), strict=True):
                    transaction.put(frame_key(video, frame), vector.tobytes())


def _sampled_frames(segments: list[Segment]) -> Iterator[tuple[int, int]]:
    starts = np.array([segment.start for segment in segments])
    for frame in np.union1d(past_frames(starts), [action_frames(s) for s in segments]):
        begun = np.searchsorted(starts, frame, side="right")
        if frame >= 1:
            yield frame, segments[begun - 1].action if begun else UNLABELLED


def _line(segment: Segment, actions: list[Action], *, labelled: bool) -> str:
    line = f"{segment.id:05d}, {segment.video}, {segment.start:010d}, {segment.end:010d}"
    if labelled:
        action = actions[segment.action]
        line += f", {action.verb:03d}, {action.noun:03d}, {segment.action:04d}"
    return line + "\n"
