"""The rows without a rival's search: busy workers, quick answers, and the training step."""

import json
import operator
import subprocess
import sys
import time
from collections.abc import Iterator
from statistics import median

from benchmarks.bench import GROUPS, SMOKE, Bench, Line
from benchmarks.measures import Chains, epochs_s, first_step_at, last_work_at
from benchmarks.runs import Contest, environment

_COMPARISONS = {">=": operator.ge, "<=": operator.le, "<": operator.lt}


def busy(bench: Bench) -> Iterator[Line]:
    """The default sweep, from its first step until the command ends.

    Only epochs count. Computing representations, hints and test predictions counts against us.
    """
    timed = bench.runner.ours(bench.breakfast(bench.size.default_trials))
    chains, trials = timed.chains, timed.trials
    available_s = GROUPS * (timed.began_at + timed.seconds - first_step_at(chains))
    share = epochs_s(chains) / available_s
    yield Line("Workers' time in epochs", f"{share:.1%}", target="95%", met=share >= 0.95)
    score = timed.summary.refits["test"]
    yield Line("That sweep", f"{timed.seconds:.0f} s", result=f"test {score.score:.2f}")
    search_s = GROUPS * (last_work_at(trials) - first_step_at(trials))
    yield Line("The same, during the search alone", f"{epochs_s(trials) / search_s:.1%}")


def start(bench: Bench) -> Iterator[Line]:
    """With an embedded Ray, one group and prepared data. All times are medians."""
    contest = Contest(bench.breakfast(bench.size.default_trials, groups=1))
    runs = (bench.runner.ours_until(contest, _has_trained) for _ in range(bench.size.repeats))
    seconds = median(first_step_at(timed.chains) - timed.began_at for timed in runs)
    yield Line("Command to first step", f"{seconds:.1f} s", target="25 s", met=seconds <= 25)

    home = ["--home", str(bench.runner.folder / "refused")]
    answers = {
        "`--help`": (0, ["--help"]),
        "An unknown sweep": (2, ["brekfast", *home]),
        "An unknown setting": (2, ["breakfast", "--set", "lamda_s=1", *home]),
        "Missing data": (2, ["breakfast", *home]),
    }
    for measure, (status, words) in answers.items():
        seconds = median(_answer_s(words, status) for _ in range(bench.size.repeats))
        yield Line(measure, f"{seconds:.2f} s", target="1 s", met=seconds <= 1)


def step(bench: Bench) -> Iterator[Line]:
    """The figures of `benchmarks.step`, which needs a GPU for some."""
    bench.runner.folder.mkdir(parents=True, exist_ok=True)
    file, small = bench.runner.folder / "step.json", ["--small"] * (bench.size == SMOKE)
    command = [sys.executable, "-m", "benchmarks.step", "--json", str(file), *small]
    subprocess.run(command, env=environment(), stdout=sys.stderr, check=True)
    found = json.loads(file.read_bytes())
    yield Line("GPU", found["gpu"] or "none")
    for figure in found["figures"]:
        value, target, met = figure["value"], figure["target"], None
        if target and value is not None:
            sign, limit = target.split()
            met = _COMPARISONS[sign](value, float(limit))
        text = "not measured" if value is None else f"{value:,.3f}"
        yield Line(figure["name"], text, target=target, met=met)


def _has_trained(chains: Chains) -> bool:
    return any(round_.epochs for chain in chains for round_ in chain.rounds)


def _answer_s(words: list[str], status: int) -> float:
    command, began_at = [sys.executable, "-m", "orchestrator.sweep", *words], time.perf_counter()
    answer = subprocess.run(command, env=environment(), capture_output=True, text=True)
    if answer.returncode != status:
        raise RuntimeError(f"{words} ended with status {answer.returncode}: {answer.stderr}")
    return time.perf_counter() - began_at
