"""Synthetic salads in MS-TCN's layout: people follow one of two recipes, at their own pace."""

from pathlib import Path

import numpy as np

from trainables.data.arrow import Integers
from trainables.datasets.mstcn.recognised import decoded_folder
from trainables.scores import moc

_VEGETABLES = ("cut_tomato", "place_tomato_into_bowl", "cut_cheese", "place_cheese_into_bowl")
_DRESSING = ("add_oil", "add_vinegar", "add_salt", "mix_dressing")
_ENDING = ("add_dressing", "mix_ingredients", "serve_salad_onto_plate")
_RECIPES = (_VEGETABLES + _DRESSING + _ENDING, _DRESSING + _VEGETABLES + _ENDING)
_NUM_PEOPLE, _NUM_TEST_PEOPLE, _FEATURE_DIM = 20, 5, 32


def write_demo(folder: Path) -> None:
    rng = np.random.default_rng(0)
    classes = _RECIPES[0]
    looks = rng.normal(size=(len(classes), _FEATURE_DIM))
    usual_frames = rng.uniform(15, 45, len(classes))
    for name in ("features", "splits"):
        (folder / name).mkdir()
    (folder / "mapping.txt").write_text("".join(f"{n} {name}\n" for n, name in enumerate(classes)))

    lists: dict[str, list[str]] = {"train": [], "test": []}
    for person in range(1, _NUM_PEOPLE + 1):
        for take, recipe in enumerate(_RECIPES, start=1):
            video = f"rgb-{person:02d}-{take}"
            steps = np.array([classes.index(name) for name in recipe])
            durations = usual_frames[steps] * rng.uniform(0.6, 1.4, len(steps))
            labels = np.repeat(steps, durations.astype(int))
            features = looks[labels] + rng.normal(size=(len(labels), _FEATURE_DIM))
            np.save(folder / "features" / f"{video}.npy", features.T.astype(np.float32))
            _write_labels(folder / "groundTruth" / f"{video}.txt", labels)
            if person <= _NUM_TEST_PEOPLE:
                recognised = (features @ looks.T).argmax(axis=1)
                for share in moc.OBSERVED_SHARES:
                    path = decoded_folder(folder, 1) / f"obs-{share}" / f"{video}.txt"
                    _write_labels(path, recognised[: moc.num_observed(len(labels), share)])
            lists["test" if person <= _NUM_TEST_PEOPLE else "train"].append(f"{video}.txt\n")
    for subset, lines in lists.items():
        (folder / "splits" / f"{subset}.split1.bundle").write_text("".join(lines))


def _write_labels(path: Path, labels: Integers) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text("".join(f"{_RECIPES[0][label]}\n" for label in labels))
