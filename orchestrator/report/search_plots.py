"""The search in pictures: its progress, the loss weights' landscape, and where trials lie."""

from itertools import accumulate, combinations
from typing import Any

import numpy as np
from matplotlib.axis import Axis
from matplotlib.cm import ScalarMappable
from matplotlib.colors import Normalize
from matplotlib.figure import Figure as Canvas

from orchestrator.record.records import DEFAULT_TRIAL, ChainRecord, State
from orchestrator.record.run import Range
from orchestrator.report.canvas import GREY, INK, colour, dots, legend_above, plot
from orchestrator.report.compute import Clock, last_active
from orchestrator.report.search import EDGE, position, standings
from orchestrator.report.snapshot import Snapshot
from orchestrator.report.wording import number, symbol, time_unit

TOP_SHARE = 0.25

_PRUNED: dict[str, Any] = {"marker": "x", "color": GREY, "s": 18, "lw": 1, "label": "pruned"}
_WINNER: dict[str, Any] = {"marker": "*", "s": 170, "edgecolors": INK, "lw": 0.7, "zorder": 4}
_DEFAULT: dict[str, Any] = {"marker": "D", "s": 70, "facecolors": "none", "edgecolors": INK}


@plot
def progress(canvas: Canvas, snapshot: Snapshot, clock: Clock) -> None:
    axes, trials = canvas.subplots(), sorted(snapshot.trials, key=last_active)
    end_s = clock.at(last_active(trials[-1]))
    unit, size = time_unit(end_s)

    def points(own: list[ChainRecord]) -> list[tuple[float, float]]:
        return [(clock.at(last_active(trial)) / size, trial.score or 0) for trial in own]

    complete = [trial for trial in trials if trial.state == State.COMPLETE]
    for index, split in enumerate(snapshot.splits):
        if own := points([trial for trial in complete if trial.split == split]):
            xs, ys = zip(*own, (end_s / size, 0), strict=True)
            label = f"split {split}" if snapshot.splits[1:] else "best so far"
            axes.step(xs, [*accumulate(ys, max)], where="post", color=colour(index), label=label)
            dots(axes, own, color=colour(index), s=20, lw=0)
    floor = {"marker": "|", "s": 50, "lw": 1, "transform": axes.get_xaxis_transform()}
    for state, shade in ((State.PRUNED, GREY), (State.FAILED, "#c23b3b")):
        ends = [(x, 0.03) for x, _ in points([trial for trial in trials if trial.state == state])]
        dots(axes, ends, color=shade, label=state, **floor)
    defaults = [trial for trial in complete if trial.trial == DEFAULT_TRIAL]
    dots(axes, points(defaults), label="default settings", **_DEFAULT)
    dots(axes, points([*snapshot.winners.values()]), color="gold", label="best", **_WINNER)
    axes.set(xlabel=f"Running time ({unit})", ylabel="Validation score (%)")
    axes.set(xlim=np.array([-0.01, 1.02]) * (end_s / size or 1), ymargin=0.15)
    legend_above(axes)


@plot
def landscape(canvas: Canvas, snapshot: Snapshot, names: list[str]) -> None:
    """Each pair of the named settings. Nothing is interpolated, as trials are few."""
    pairs, ranges = list(combinations(names, 2)), snapshot.definition.ranges
    complete = [trial for trial in snapshot.trials if trial.state == State.COMPLETE]
    complete.sort(key=lambda trial: trial.score or 0)
    best = {trial.split: trial.score or 0 for trial in complete}

    def behind(trials: list[ChainRecord]) -> list[float]:
        return [best[trial.split] - (trial.score or 0) for trial in trials]

    scale = {"norm": Normalize(0, max(behind(complete)) or 1), "cmap": "viridis_r"}
    winners, size = list(snapshot.winners.values()), 42 if len(complete) < 150 else 16
    groups = [
        ([trial for trial in snapshot.trials if trial.state == State.PRUNED], _PRUNED),
        (complete, {"c": behind(complete), "s": size, "edgecolors": "white", "lw": 0.5, **scale}),
        ([snapshot.default] if snapshot.default else [], {"label": "default", **_DEFAULT}),
        (winners, {"c": behind(winners), "label": "best", **_WINNER, **scale}),
    ]
    canvas.subplots_adjust(left=0.08, right=0.9 if pairs[1:] else 0.45, wspace=0.38)
    panels = canvas.subplots(1, len(pairs), squeeze=False)[0]
    for axes, (x, y) in zip(panels, pairs, strict=True):
        for trials, style in groups:
            own = [[position(t.settings[name], ranges[name]) for name in (x, y)] for t in trials]
            dots(axes, [(across, up) for across, up in own], **style)
        axes.set(xlim=(-0.05, 1.05), ylim=(-0.05, 1.05), xlabel=symbol(x), ylabel=symbol(y))
        _mark_range(axes.xaxis, ranges[x])
        _mark_range(axes.yaxis, ranges[y])
    legend_above(panels[0])
    key = canvas.add_axes((panels[-1].get_position().x1 + 0.02, 0.15, 0.012, 0.71))
    canvas.colorbar(ScalarMappable(**scale), key, label="Points behind the best")  # type: ignore[arg-type]
    key.invert_yaxis()


@plot
def spread(canvas: Canvas, snapshot: Snapshot) -> None:
    """Each range as a row, with every trial's place in it."""
    ranges, ranked = snapshot.definition.ranges, standings(snapshot)
    canvas.set_figheight(height := 0.55 + 0.3 * len(ranges))
    canvas.subplots_adjust(left=0.15, bottom=0.1 / height, top=1 - 0.4 / height)
    axes, rng = canvas.subplots(), np.random.default_rng(0)

    def points(trials: list[ChainRecord], jitter: float = 0) -> list[tuple[float, float]]:
        return [
            (position(trial.settings[name], within), row + rng.uniform(-jitter, jitter))
            for row, (name, within) in enumerate(ranges.items())
            for trial in trials
            if trial.state != State.PRUNED or name not in snapshot.definition.only_deciding
        ]

    top = [trial for trial, standing in ranked if standing >= 1 - TOP_SHARE]
    others = [trial for trial, standing in ranked if standing < 1 - TOP_SHARE]
    size = 16 if len(ranked) < 200 else 4
    dots(
        axes, points(top, 0.25), color=colour(0), s=1.5 * size, lw=0, zorder=3, label="top quarter"
    )
    dots(axes, points(others, 0.25), color=GREY, s=size, lw=0, label="other trials")
    dots(axes, points([snapshot.default] if snapshot.default else []), label="default", **_DEFAULT)
    dots(axes, points([*snapshot.winners.values()]), color="gold", label="best", **_WINNER)
    for start in (0, 1 - EDGE):
        axes.axvspan(start, start + EDGE, color="#fdf1dc", lw=0, zorder=0, label="edge")
    for row, within in enumerate(ranges.values()):
        low, *_, high = map(number, 2 * (within.choices or [within.low, within.high]))
        axes.text(-0.015, row, low, ha="right", va="center", color="#5a6675")
        high += " (log)" * within.log
        axes.text(1.015, row, high, va="center", color="#5a6675")
    axes.set(xlim=(-0.08, 1.12), ylim=(len(ranges) - 0.5, -0.5), xticks=[])
    axes.set_yticks(range(len(ranges)), list(ranges), color=INK)
    axes.spines[:].set_visible(False)
    axes.grid(visible=False)
    axes.hlines(range(len(ranges)), 0, 1, color="#e3e7ec", lw=1, zorder=0.5)
    legend_above(axes)


def _mark_range(axis: Axis, within: Range) -> None:
    if choices := within.choices:
        axis.set_ticks(np.linspace(0, 1, len(choices)), list(map(number, choices)))
        return
    values = (np.geomspace if within.log else np.linspace)(within.low, within.high, 3).tolist()
    values = sorted({round(value) for value in values}) if within.whole else values
    labels = [number(float(f"{value:.2g}")) for value in values]
    axis.set_ticks([position(value, within) for value in values], labels)
