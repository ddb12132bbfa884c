"""Put simulated features beside real EK55 annotations, to time a sweep of the real size.

    python benchmarks/simulate_epic.py ANNOTATIONS OUT

The features are noisy codes of the true labels, so scores on them mean nothing.
"""

import shutil
from pathlib import Path

import typer

from trainables.datasets.rulstm_demo import simulate_store
from trainables.datasets.rulstm_files import read_actions, read_segments

LISTS = {
    "training.csv": True,
    "validation.csv": True,
    "test_seen.csv": False,
    "test_unseen.csv": False,
}


def main(annotations: Path, out: Path, feature_dim: int = 1024) -> None:
    out.mkdir(parents=True)
    for name in ("actions.csv", *LISTS):
        shutil.copyfile(annotations / name, out / name)
    actions = read_actions(out / "actions.csv")
    segments = [
        segment
        for name, labelled in LISTS.items()
        for segment in read_segments(out / name, actions, labelled=labelled)
    ]
    simulate_store(out / "rgb", segments, actions, feature_dim)


if __name__ == "__main__":
    typer.run(main)
