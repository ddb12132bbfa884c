"""Synthetic data in EK55's layout. The features are noisy codes of the labels."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from trainables.data.prepared import prepare
from trainables.datasets.rulstm.demo import simulate_store
from trainables.datasets.rulstm.files import Action, Segment
from trainables.datasets.rulstm.published import Epic55
from trainables.datasets.rulstm.sampling import FPS
from trainables.rounds import Setup
from trainables.settings import NextActionSettings

SEGMENTS_PER_VIDEO = 100
CHANCES_OF_SUCCESSORS = (0.5, 0.2, 0.1, 0.1, 0.05, 0.05)


@dataclass(frozen=True)
class Size:
    num_training: int
    num_validation: int
    feature_dim: int
    num_verbs: int
    num_nouns: int
    num_actions: int
    settings: NextActionSettings


EK55 = Size(23_493, 4_979, 1024, 125, 352, 2513, NextActionSettings(split=1))
SMALL = Size(
    96, 48, 16, 4, 5, 12, NextActionSettings(split=1, epochs=3, batch_size=32, learning_rate=0.02)
)


@dataclass(frozen=True)
class Kitchens:
    """The same samples twice: as RU-LSTM's lists and LMDB store, and prepared."""

    training: list[Segment]
    validation: list[Segment]
    store: Path
    setup: Setup


def make_kitchens(size: Size, folder: Path) -> Kitchens:
    rng = np.random.default_rng(0)
    pairs = np.sort(rng.choice(size.num_verbs * size.num_nouns, size.num_actions, replace=False))
    actions = [Action(f"action_{pair}", *divmod(pair, size.num_nouns)) for pair in pairs.tolist()]
    training, validation = _draw_lists(size, rng)

    (source := folder / "source").mkdir(parents=True)
    lines = [f"{number},{a.name},{a.verb},{a.noun}\n" for number, a in enumerate(actions)]
    (source / "actions.csv").write_text("".join(["id,action,verb,noun\n", *lines]))
    for name, segments in (("training", training), ("validation", validation)):
        with (source / f"{name}.csv").open("w") as file:
            for s in segments:
                labels = actions[s.action].verb, actions[s.action].noun, s.action
                print(s.id, s.video, s.start, s.end, *labels, sep=",", file=file)
    simulate_store(source / "rgb", training + validation, actions, size.feature_dim)
    data = prepare(Epic55(), source, size.settings, folder / "prepared")
    return Kitchens(training, validation, source / "rgb", Setup(data, size.settings, seed=0))


def _draw_lists(size: Size, rng: np.random.Generator) -> tuple[list[Segment], list[Segment]]:
    """Each action has a few usual successors, and some actions are far more common than others."""
    popularity = 1 / np.arange(10, 10 + size.num_actions)
    shape = (size.num_actions, len(CHANCES_OF_SUCCESSORS))
    successors = rng.choice(size.num_actions, shape, p=popularity / popularity.sum())
    lists: tuple[list[Segment], list[Segment]] = [], []
    for person, count in enumerate((size.num_training, size.num_validation)):
        for row in range(count):
            video, place = divmod(row, SEGMENTS_PER_VIDEO)
            if not place:
                end, action = 4 * FPS, int(rng.integers(size.num_actions))
            start = end + int(rng.integers(1, FPS))
            end = start + int(rng.integers(FPS, 4 * FPS))
            action = int(rng.choice(successors[action], p=CHANCES_OF_SUCCESSORS))
            number, name = person * size.num_training + row, f"P{person + 1:02d}_{video:03d}"
            lists[person].append(Segment(str(number), name, start, end, action))
    return lists
