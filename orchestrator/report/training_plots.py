"""Training in pictures: the curves of base rounds, and each cycle's gain and cost."""

import math
from collections import defaultdict
from collections.abc import Sequence

from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.figure import Figure as Canvas
from matplotlib.ticker import MaxNLocator

from orchestrator.record.records import ChainRecord
from orchestrator.report.canvas import GREY, INK, MAX_CURVES, colour, dots, legend_above, plot
from orchestrator.report.cycles import Cycles, gains
from orchestrator.report.snapshot import Snapshot
from orchestrator.report.wording import duration, time_unit, words

LEGEND_COLUMNS = 3
LEGEND_ROW_INCHES = 0.2
AXES_TOP_INCHES = 3.1

Curve = Sequence[tuple[float, float]]


@plot
def curves(canvas: Canvas, snapshot: Snapshot, featured: list[ChainRecord]) -> None:
    """The first featured trial's loss terms, and the validation scores of all trials."""
    losses, scores = canvas.subplots(1, 2)
    terms: dict[str, list[tuple[float, float]]] = defaultdict(list)
    for epoch in featured[0].rounds[0].epochs:
        for name in (name for name in epoch.metrics if name.startswith("loss/")):
            terms[words(name.removeprefix("loss/"))].append((epoch.number, epoch.metrics[name]))
    if len(terms) > 1:
        terms.pop("total", None)  # It would dwarf its terms.
    for index, (term, curve) in enumerate(terms.items()):
        _line(losses, curve, colour(index), term, width=1.4)
    losses.set(xlabel="Epoch", ylabel=f"Training loss of {featured[0].name}")

    _background(scores, [_validation(trial) for trial in snapshot.trials if trial.rounds])
    for trial in featured:
        own, kept = _validation(trial), trial.rounds[0].kept_epoch
        _feature(scores, snapshot, trial, own, kept)
    scores.set(xlabel="Epoch", ylabel="Validation score (%)")
    for axes in (losses, scores):
        axes.xaxis.set_major_locator(MaxNLocator(8, integer=True, min_n_ticks=1))
        legend_above(axes, LEGEND_COLUMNS)
    num_rows = math.ceil(max(len(terms), len(featured) + 1) / LEGEND_COLUMNS)
    height = AXES_TOP_INCHES + (num_rows + 0.5) * LEGEND_ROW_INCHES
    canvas.set_figheight(height)
    canvas.subplots_adjust(bottom=0.47 / height, top=AXES_TOP_INCHES / height, wspace=0.17)


@plot
def cycle_gains(canvas: Canvas, snapshot: Snapshot, cycles: Cycles) -> None:
    scores, costs = canvas.subplots(1, 2, width_ratios=(3, 2))
    canvas.subplots_adjust(wspace=0.2, top=0.85)
    seconds = cycles.mean_seconds()
    _background(scores, [list(enumerate(gains(trial))) for trial in cycles.trials])
    for best in (best for best in snapshot.winners.values() if best.action_rounds[1:]):
        _feature(scores, snapshot, best, list(enumerate(gains(best))), best.best_cycle)
    end = max(seconds) + 0.15
    if cycles.plateau is not None:
        scores.axvspan(cycles.plateau, end, color="#fdf6ea", lw=0, zorder=0, label="plateau")
    scores.axhline(0, color=INK, lw=0.6)
    scores.set(xlim=(-0.15, end), ylabel="Validation gain (points)")
    legend_above(scores, columns=4)

    unit, size = time_unit(max(seconds.values()))
    bars = costs.bar(list(seconds), [own / size for own in seconds.values()], 0.6, color=colour(0))
    costs.bar_label(bars, list(map(duration, seconds.values())), padding=2)
    costs.set(ylabel=f"Mean training time ({unit})", ymargin=0.1)
    for axes in (scores, costs):
        axes.set_xticks(list(seconds), [str(cycle or "base") for cycle in seconds])
        axes.set_xlabel("Cycle")


def _validation(trial: ChainRecord) -> Curve:
    return [(e.number, e.score) for e in trial.rounds[0].epochs if e.score is not None]


def _background(axes: Axes, all_curves: list[Curve]) -> None:
    shown = all_curves[:: math.ceil(len(all_curves) / MAX_CURVES)]
    lines = LineCollection([own for own in shown if own], colors=GREY, lw=0.8, label="other trials")
    axes.add_collection(lines)
    dots(axes, [own[-1] for own in shown if own], color=GREY, s=8, lw=0)


def _feature(
    axes: Axes, snapshot: Snapshot, trial: ChainRecord, curve: Curve, kept: int | None
) -> None:
    label = f"split {trial.split}, " * bool(snapshot.splits[1:]) + f"trial {trial.trial}"
    _line(axes, curve, colour(snapshot.splits.index(trial.split)), label, width=1.8)
    ring = {"s": 70, "facecolors": "none", "edgecolors": INK, "zorder": 4}
    dots(axes, [point for point in curve if point[0] == kept], **ring)


def _line(axes: Axes, curve: Curve, color: str, label: str, width: float) -> None:
    xs, ys = [x for x, _ in curve], [y for _, y in curve]
    axes.plot(xs, ys, color=color, lw=width, marker="o" * (len(xs) < 15), ms=2.5, label=label)
