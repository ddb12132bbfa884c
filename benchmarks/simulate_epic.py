"""Put simulated features beside real EPIC-KITCHENS annotations, to run a sweep of the real size.

    python benchmarks/simulate_epic.py epic|epic100 ANNOTATIONS OUT [--feature-dim 32]

The features are noisy codes of the true labels, so a model's scores on them mean nothing.
"""

import shutil
from pathlib import Path
from typing import Annotated, Literal

import typer

from orchestrator.commands.request import SYNTHETIC_MARK
from trainables.datasets.rulstm.demo import simulate_store
from trainables.datasets.rulstm.folder import ACTIONS_FILE
from trainables.datasets.rulstm.published import Epic55, Epic100
from trainables.settings import NextActionSettings


def main(
    name: Literal["epic", "epic100"],
    annotations: Path,
    out: Path,
    feature_dim: int = 1024,
    context_s: float = 3.5,
    modality: Annotated[list[str] | None, typer.Option(help="Repeatable. Default: rgb.")] = None,
) -> None:
    dataset = Epic55() if name == "epic" else Epic100()
    out.mkdir(parents=True)
    (out / SYNTHETIC_MARK).touch()
    for file in dataset.text_files():
        shutil.copyfile(annotations / file, out / file)
    actions = dataset.read_actions(out / ACTIONS_FILE)
    lists = dataset.read_lists(out, dataset.lists()[1], actions)
    segments = [segment for samples in lists.values() for segment in samples.segments]
    num_past_frames = NextActionSettings(context_s=max(3.5, context_s)).num_past_frames
    for seed, store in enumerate(modality or ["rgb"], start=1):
        simulate_store(out / store, segments, actions, feature_dim, seed, num_past_frames)


if __name__ == "__main__":
    typer.run(main)
