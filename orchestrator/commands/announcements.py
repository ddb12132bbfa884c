"""What the sweep command prints before it starts and when it ends."""

import shlex
import sys

from orchestrator.commands.request import Experiment
from orchestrator.console import console, say
from orchestrator.record.intervals import LEVEL
from orchestrator.record.records import DEFAULT_TRIAL
from orchestrator.record.run import Run
from orchestrator.record.summary import DefaultScores, RefitScores, SplitSummary, Summary
from trainables.data.prepared import PreparedData


def describe_data(data: PreparedData) -> None:
    say("Data", str(data.folder))
    for name, fact in data.description.facts.items():
        say("", f"{name}: {fact}")


def describe_experiment(experiment: Experiment) -> None:
    describe_data(experiment.data)
    if experiment.synthetic:
        say("", "SYNTHETIC data: its scores say nothing about real video")
    say(
        "Search",
        f"{', '.join(experiment.ranges) or 'none, as every setting is fixed'}; "
        f"{experiment.trials} trial(s) and {experiment.seeds} refit(s) "
        f"on each of {len(experiment.splits)} split(s)",
    )


def describe_result(experiment: Experiment, run: Run, summary: Summary) -> None:
    console.print()
    counts = ", ".join(f"{count} {state}" for state, count in summary.trials.items())
    say("Result", f"{summary.metric}, in percent{' (SYNTHETIC data)' * summary.synthetic}")
    say("Trials", counts)
    for split in summary.splits:
        _describe_split(experiment, split)
    if summary.splits[1:]:
        say("All splits", f"validation, selected: {summary.validation:.2f}")
        _describe_refits(summary.refits, summary.splits)
    say("Summary", str(run.summary))
    if run.report.exists():
        say("Report", str(run.report))
    for split in summary.splits:
        say("Model", str(run.folder / split.model))
    command = [sys.executable, "-m", "orchestrator.predict", str(run.folder)]
    say("Predict", f"{shlex.join(command)} --data DIR --out predictions.csv")


def _describe_split(experiment: Experiment, split: SplitSummary) -> None:
    which = " with the default settings" * (split.trial == DEFAULT_TRIAL)
    kept = f"kept {split.best_cycle} cycle(s)"
    say(f"Split {split.split}", f"trial {split.trial} won{which}, and {kept}")
    if experiment.ranges:
        found = {name: split.params[name] for name in experiment.ranges}
        short = {name: f"{v:.3g}" if isinstance(v, float) else v for name, v in found.items()}
        say("", " ".join(f"{name}={value}" for name, value in short.items()))
    say("", f"validation, selected: {split.validation:.2f}")
    _describe_refits(split.refits, [split])


def _describe_refits(refits: dict[str, RefitScores], splits: list[SplitSummary]) -> None:
    for subset, scores in refits.items():
        selected = " as selected on it" if subset == "validation" else ""
        say("", f"{subset}, refitted{selected}: {_scores(scores)}")
        if any(split.trial != DEFAULT_TRIAL for split in splits):
            say("", f"  default settings: {_defaults(scores.defaults)}")
        say("", f"  baselines: {_baselines(scores.baselines)}")
        # Those with a slash repeat the others under further conditions, and are in the summary.
        main = {name: value for name, value in scores.metrics.items() if "/" not in name}
        say("", "  " + " ".join(f"{name}={value:.4g}" for name, value in main.items()))


def _scores(scores: RefitScores) -> str:
    spread = "" if scores.deviation is None else f" ± {scores.deviation:.2f} sd"
    each = f" ({', '.join(f'{score:.2f}' for score in scores.by_seed)})" * bool(spread)
    return (
        f"{scores.score:.2f}{spread} over {len(scores.by_seed)} seed(s){each}; "
        f"without cycles {scores.without_cycles:.2f}"
    )


def _defaults(defaults: DefaultScores | None) -> str:
    if not defaults:
        return "no score, as they failed or were not refitted by the same code"
    text = f"{defaults.score:.2f}; the winner's paired gain is {defaults.gain:+.2f}"
    if defaults.gain_interval:
        low, high = defaults.gain_interval
        text += f" ({LEVEL:.0%} interval {low:+.2f} to {high:+.2f})"
    return text


def _baselines(scores: dict[str, float]) -> str:
    return ", ".join(f"{name.replace('_', ' ')} {score:.2f}" for name, score in scores.items())
