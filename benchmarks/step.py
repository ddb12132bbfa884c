"""Time A-ACT's training step, its epoch and its trials, on synthetic data that is made on the spot.

    python -m benchmarks.step [--device cuda|cpu] [--small] [--sharing 1 --sharing 2] [--json FILE]

It needs no Ray. The step is timed on the CPU, and the rest on the device, if that is present. At
EK55's size the data takes 7 GB in the temporary folder. A table is printed, and then JSON.
"""

import json
import platform
from collections.abc import Iterator
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Annotated, Literal

import torch
import typer

from benchmarks.steps.baseline import baseline_trial
from benchmarks.steps.cpu_rate import cpu_rate
from benchmarks.steps.kitchens import EK55, SMALL, Size, make_kitchens
from benchmarks.steps.trials import fast_team, trial, trials_per_hour, without_each_lever

SHARING = [1, 2, 4]
BATCHES_FOR_THE_STEP = 8
EPOCH_GAIN = "epoch: times faster than the baseline"
TRIALS_GAIN = "trials: times as many as the baseline"


@dataclass(frozen=True)
class Figure:
    """Without a value, it was not measured."""

    name: str
    value: float | None
    target: str = ""

    def __str__(self) -> str:
        value = "not measured" if self.value is None else f"{self.value:,.3f}"
        return f"{self.name:<58}{value:>14}  {self.target}".rstrip()


def step_figures(size: Size, folder: Path) -> Iterator[Figure]:
    num_training = min(size.num_training, BATCHES_FOR_THE_STEP * size.settings.batch_size)
    kitchens = make_kitchens(replace(size, num_training=num_training, num_validation=1), folder)
    plain = replace(kitchens.setup, settings=size.settings.updated({"fast_path": False}))
    rate, fast = (cpu_rate(setup, 2 * size.feature_dim) for setup in (plain, kitchens.setup))
    flop_per_s = rate.step_flop / rate.step_s
    yield Figure("CPU step: seconds in float32", rate.step_s)
    yield Figure("CPU step: GFLOP/s", flop_per_s / 1e9)
    yield Figure("CPU matrix product: GFLOP/s", rate.matmul_flop_per_s / 1e9)
    yield Figure("CPU step: % of that rate", 100 * flop_per_s / rate.matmul_flop_per_s, ">= 85")
    yield Figure("CPU step: % spent on input", 100 * rate.input_s / rate.step_s, "< 2")
    yield Figure("CPU step: times faster on the fast path", rate.step_s / fast.step_s)


def device_figures(
    size: Size, folder: Path, device: torch.device, sharing: list[int]
) -> Iterator[Figure]:
    kitchens, team = make_kitchens(size, folder), fast_team(device)
    setup, baseline = kitchens.setup, baseline_trial(kitchens, device)
    fast = trial(setup, team)
    plain = trial(replace(setup, settings=setup.settings.updated({"fast_path": False})), team)
    for name, own in {"baseline": baseline, "plain path": plain, "fast path": fast}.items():
        yield Figure(f"epoch: seconds, {name}", own.epoch_s, "<= 1" if own is fast else "")
        yield Figure(f"validation top-5: %, {name}", own.accuracy)
    yield Figure(EPOCH_GAIN, baseline.epoch_s / fast.epoch_s, ">= 5")

    for lever, without in without_each_lever(setup, team):
        ratio = without.epoch_s / fast.epoch_s if without else None
        yield Figure(f"epoch: times slower without {lever}", ratio)

    rates = {count: trials_per_hour(setup, team, count) for count in sharing}
    yield Figure("trials an hour: baseline", 3600 / baseline.seconds)
    for count, rate in rates.items():
        yield Figure(f"trials an hour: fast path, {count} at a time", rate)
    if rates:
        yield Figure(TRIALS_GAIN, max(rates.values()) * baseline.seconds / 3600, ">= 8")


def main(
    device: Literal["cuda", "cpu"] = "cuda",
    small: Annotated[bool, typer.Option(help="Tiny sizes, whose times mean nothing.")] = False,
    sharing: Annotated[
        list[int], typer.Option(min=1, help="Trials that share the device. Repeatable.")
    ] = SHARING,
    json_file: Annotated[
        Path | None, typer.Option("--json", help="In place of printing it.")
    ] = None,
) -> None:
    torch.set_flush_denormal(True)  # As in a sweep's workers.
    size, has_gpu = SMALL if small else EK55, torch.cuda.is_available()

    def measured(folder: Path) -> Iterator[Figure]:
        yield from step_figures(size, folder / "step")
        if device == "cpu" or has_gpu:
            place = torch.device("cuda:0" if device == "cuda" else "cpu")
            yield from device_figures(size, folder / "epochs", place, sharing)
        else:
            yield from (Figure(EPOCH_GAIN, None, ">= 5"), Figure(TRIALS_GAIN, None, ">= 8"))

    figures = []
    with TemporaryDirectory() as scratch:
        for figure in measured(Path(scratch)):
            print(figure, flush=True)
            figures.append(asdict(figure))
    conditions = {
        "size": "small" if small else "EK55",
        "device": device,
        "gpu": torch.cuda.get_device_name() if has_gpu else None,
        "cpu": f"{platform.machine()}, {torch.backends.cpu.get_cpu_capability()}",
        "threads": torch.get_num_threads(),
        "torch": torch.__version__,
    }
    text = json.dumps({**conditions, "figures": figures})
    if json_file:
        json_file.write_text(text)
    else:
        print(text)


if __name__ == "__main__":
    typer.run(main)
