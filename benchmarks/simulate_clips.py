"""Write a folder of synthetic clips at Something-Something's height, to time `sweep clips` on.

python benchmarks/simulate_clips.py OUT [--per-class 30]
"""

from pathlib import Path

import typer

from orchestrator.commands.request import SYNTHETIC_MARK
from trainables.datasets.clips.demo import write_clips


def main(out: Path, per_class: int = 30, height: int = 240) -> None:
    out.mkdir(parents=True)
    (out / SYNTHETIC_MARK).touch()
    list(write_clips(lambda n, _, name: out / name / f"{n}.webm", {"all": per_class}, height))


if __name__ == "__main__":
    typer.run(main)
