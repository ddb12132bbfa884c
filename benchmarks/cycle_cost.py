"""Time one cycle on a frozen trunk and one on a fine-tuned trunk, from the same base model.

    python benchmarks/cycle_cost.py [--backbone microsoft/resnet-50] [--size 224] [--per-class 1]

The clips are synthetic. Both cycles are Model(E,P,S,A), with one epoch in each of their 4 rounds.
"""

import time
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory

import torch
import typer

from orchestrator.chains.cycle_rule import BASE, next_steps
from orchestrator.commands.request import with_annotations
from orchestrator.record.store import RoundStore, round_key
from trainables.data.prepared import prepare
from trainables.datasets.clips.demo import write_clips
from trainables.datasets.clips.own_clips import AnyClips
from trainables.rounds import Link, RoundSpec, Setup, Step
from trainables.settings import ClipSettings
from trainables.settings.recognition import DEFAULT_BACKBONE
from trainables.training.team import Team
from trainables.training.train import train_round


def train(setup: Setup, step: Step, earlier: list[Link], store: RoundStore) -> Link:
    spec = RoundSpec(setup, step, tuple(earlier))
    team = Team(torch.device("cuda" if torch.cuda.is_available() else "cpu"))
    with store.draft(round_key(spec)) as draft:
        result = train_round(spec, draft, team, lambda epoch: True)
        assert result
        store.commit(round_key(spec), draft, result)
    return store.link(step, round_key(spec))


def time_cycle(setup: Setup, base: Link, store: RoundStore) -> float:
    links, started_at = [base], time.perf_counter()
    while steps := next_steps([link.step for link in links], [], setup.settings):
        links += [train(setup, step, links, store) for step in steps]
    return time.perf_counter() - started_at


def main(backbone: str = DEFAULT_BACKBONE, size: int = 224, per_class: int = 1) -> None:
    settings = ClipSettings(
        backbone=backbone, size=size, split=1, batch_size=2, epochs=1, cycles=1, cycle_epochs=1
    )
    with TemporaryDirectory() as scratch:
        videos, counts = Path(scratch, "videos"), {"train": per_class, "val": 1}
        list(write_clips(lambda n, subset, name: videos / subset / name / f"{n}.webm", counts, 240))
        data = prepare(AnyClips(), videos, settings, Path(scratch, "prepared"))
        setup = Setup(data, with_annotations(settings, data), seed=0)
        store = RoundStore(Path(scratch, "rounds"))
        base = train(setup, BASE, [], store)
        frozen_s, tuned_s = (
            time_cycle(replace(setup, settings=setup.settings.updated({"trunk": t})), base, store)
            for t in ("frozen", "finetune")
        )
    print(f"frozen {frozen_s:.2f} s, fine-tuned {tuned_s:.1f} s: {tuned_s / frozen_s:,.0f} times")


if __name__ == "__main__":
    typer.run(main)
