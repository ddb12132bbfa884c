"""Measure a frozen cycle's memory and time at a tenth of SSv2's size, and at its full size.

    python benchmarks/store_memory.py

The representations are random, and as wide as TPN's. Memory is the peak of what is not mapped from
files, read from Linux's /proc.
"""

import re
import time
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from tempfile import TemporaryDirectory
from threading import Event, Thread

import numpy as np
import torch
import typer
from safetensors.torch import save_file

from orchestrator.chains.cycle_rule import BASE, next_steps
from orchestrator.commands.request import with_annotations
from trainables.data.arrow import write_array, write_table
from trainables.data.clips import CLASSES_FILE, SAMPLES_FILE
from trainables.data.prepared import Description, PreparedData
from trainables.datasets.annotations import SSV2_ACTIONS, Table
from trainables.rounds import HEAD_FILE, Link, RoundSpec, Setup
from trainables.settings import ClipSettings
from trainables.tasks.base import Subset, in_batches
from trainables.training.networks import representations_file
from trainables.training.team import Team
from trainables.training.train import train_round

SIZES: dict[Subset, int] = {"train": 168_913, "validation": 24_777}
WIDTH = 2048


def simulate_base_round(folder: Path, share: float) -> Setup:
    table, rng = Table(SSV2_ACTIONS, "action"), np.random.default_rng(0)
    classes, sizes = table.names(), {subset: round(share * n) for subset, n in SIZES.items()}
    subsets = np.repeat(list(sizes), list(sizes.values()))
    labels = rng.integers(len(classes), size=len(subsets))
    write_table(folder / SAMPLES_FILE, {"label": labels, "split1": subsets})
    write_table(folder / CLASSES_FILE, {"in_mirror": np.arange(len(classes))})
    for subset, size in sizes.items():
        blocks = (rng.random((len(b), 1, WIDTH), np.float32) for b in in_batches(np.arange(size)))
        write_array(folder / representations_file(subset), blocks)
    save_file(torch.nn.Linear(WIDTH, len(classes)).state_dict(), folder / HEAD_FILE)
    annotations = table.annotate(classes)
    description = Description(
        task="clips", metric="top1", classes=classes, annotations=annotations, splits=[1], facts={}
    )
    data = PreparedData(folder, description, folder)
    settings = ClipSettings(split=1, batch_size=32, cycles=1, cycle_epochs=1)
    return Setup(data, with_annotations(settings, data), seed=0)


def private_mb() -> int:
    return int(re.findall(r"RssAnon:\s*(\d+)", Path("/proc/self/status").read_text())[0]) >> 10


def measure(share: float) -> str:
    readings, done = [private_mb()], Event()

    def watch() -> None:
        while not done.wait(0.02):
            readings.append(private_mb())

    Thread(target=watch, daemon=True).start()
    with TemporaryDirectory() as scratch:
        setup = simulate_base_round(Path(scratch), share)
        links, started_at = [Link(BASE, Path(scratch), "")], time.perf_counter()
        while steps := next_steps([link.step for link in links], [], setup.settings):
            earlier = tuple(links)
            for step in steps:
                (folder := Path(scratch, step.module)).mkdir()
                spec = RoundSpec(setup, step, earlier)
                train_round(spec, folder, Team(torch.device("cpu")), lambda epoch: True)
                links.append(Link(step, folder, ""))
    done.set()
    seconds = time.perf_counter() - started_at
    return f"{share:.0%} of SSv2: {seconds:.0f} s, peak {max(readings)} MB ({readings[0]} at first)"


def main() -> None:
    with ProcessPoolExecutor(1, max_tasks_per_child=1) as fresh_processes:
        print(*fresh_processes.map(measure, (0.1, 1)), sep="\n")


if __name__ == "__main__":
    typer.run(main)
