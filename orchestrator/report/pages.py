"""Filling the templates. Jinja escapes every value, and a page may load and run nothing."""

from collections.abc import Sequence
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined

from orchestrator.record.intervals import LEVEL
from orchestrator.record.records import ChainRecord, State
from orchestrator.report import classes, search, search_plots, training_plots, wording
from orchestrator.report.chart import Chart
from orchestrator.report.comparison import differences, labelled, pair
from orchestrator.report.compute import Clock, Compute, reproducing_command
from orchestrator.report.cycles import Cycles
from orchestrator.report.snapshot import Snapshot
from orchestrator.report.verdicts import verdicts

LOSS_WEIGHT = "lambda_"
MAX_LANDSCAPE_SETTINGS = 3


def run_page(snapshot: Snapshot) -> bytes:
    result, ranges = snapshot.result, snapshot.definition.ranges
    clock, cycles, featured = Clock(snapshot.records), Cycles.of(snapshot), _featured(snapshot)
    importance = search.importance(snapshot)
    mapped = _landscape_settings(snapshot, importance)
    num_ranked = snapshot.states[State.COMPLETE] + snapshot.states[State.PRUNED]
    has_search = bool(ranges and snapshot.winners) and num_ranked > len(snapshot.splits)
    return _render(
        "run.html",
        snapshot=snapshot,
        result=result,
        verdicts=verdicts(snapshot),
        chart=result and Chart.of(result),
        edges=search.edges(snapshot),
        clock=clock,
        compute=Compute.of(snapshot),
        command=reproducing_command(snapshot),
        importance=importance,
        mapped=mapped,
        cycles=cycles,
        classes=classes.class_results(result.breakdowns) if result else {},
        ranking=sorted(snapshot.trials, key=lambda t: (-t.split, search.merit(t)), reverse=True),
        plots={
            "progress": has_search and search_plots.progress(snapshot, clock),
            "landscape": has_search and mapped[1:] and search_plots.landscape(snapshot, mapped),
            "spread": has_search and search_plots.spread(snapshot),
            "cycles": cycles and training_plots.cycle_gains(snapshot, cycles),
            "curves": featured and training_plots.curves(snapshot, featured),
        },
    )


def comparison_page(snapshots: Sequence[Snapshot]) -> bytes:
    first, *others = runs = labelled(snapshots)
    return _render(
        "comparison.html",
        runs=runs,
        first=first,
        pairings=[pair(runs, first, name) for name in others],
        differences=differences(runs),
        spent_s={name: Compute.of(own).spent_s for name, own in runs.items()},
        commands={name: reproducing_command(own) for name, own in runs.items()},
    )


def _featured(snapshot: Snapshot) -> list[ChainRecord]:
    """Each split's winner. Until there is one, the first trial that has a curve."""
    begun = [trial for trial in snapshot.trials if trial.rounds and trial.rounds[0].epochs]
    return list(snapshot.winners.values()) or begun[:1]


def _landscape_settings(snapshot: Snapshot, importance: search.Importance | None) -> list[str]:
    """The loss weights, or where fewer than two are searched, the settings that matter most."""
    names = list(snapshot.definition.ranges)
    weights = [name for name in names if name.startswith(LOSS_WEIGHT)]
    others = list(importance.shares) if importance else names
    return (weights if weights[1:] else others)[:MAX_LANDSCAPE_SETTINGS]


def _render(template: str, **values: Any) -> bytes:
    environment = Environment(
        loader=PackageLoader("orchestrator.report"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters["symbol"] = wording.symbol
    environment.globals |= {
        "say": wording,
        "level": f"{LEVEL:.0%}",
        "by_frequency": classes.by_frequency,
        "legend": classes.legend,
        "min_trials_for_importance": search.MIN_TRIALS_FOR_IMPORTANCE,
        "num_shuffles": search.NUM_SHUFFLES,
    }
    return environment.get_template(template).render(values).encode(errors="replace")
