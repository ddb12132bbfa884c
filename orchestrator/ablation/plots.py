"""A sheet as a picture: curves through the columns that have a place, and dots for the rest."""

import io
import math
import textwrap
from collections import defaultdict
from typing import Any

import matplotlib
from matplotlib.axes import Axes
from matplotlib.figure import Figure as Canvas

from orchestrator.ablation.sheet import Line, Sheet
from orchestrator.ablation.tables import Column, Place
from orchestrator.record.intervals import LEVEL

_STYLES: dict[str, dict[str, Any]] = {
    "ours": {"linestyle": "-", "linewidth": 1.8, "marker": "o", "zorder": 3},
    "baseline": {"linestyle": ":", "linewidth": 1.2, "marker": "x"},
    "published": {"linestyle": "--", "linewidth": 1.0, "marker": "s", "fillstyle": "none"},
}


def as_png(sheet: Sheet) -> bytes:
    panels: dict[str, list[tuple[Column, Place]]] = defaultdict(list)
    for column in sheet.table.columns:
        if column.place:
            panels[column.place.panel].append((column, column.place))
    single = [column for column in sheet.judged if not column.place]
    count = len(panels) + len(single)

    with matplotlib.rc_context({"text.parse_math": False, "font.size": 9}):
        canvas = Canvas(figsize=(3 + 3.8 * count, 4.4), dpi=140, layout="constrained")
        axes = list(canvas.subplots(1, count, squeeze=False)[0])
        for index, (title, places) in enumerate(panels.items()):
            axes[index].set_title(title)
            _draw_curves(axes[index], sheet.scores.lines, places)
            if index:
                axes[index].sharey(axes[0])
                axes[0].autoscale()
        for panel, column in zip(axes[len(panels) :], single, strict=True):
            _draw_dots(panel, sheet.scores.lines, column)
        if panels:
            # Left to find its labels, a legend would drop those that start with an underscore.
            labels = [line.heading for line in sheet.scores.lines]
            canvas.legend(axes[0].containers, labels, loc="outside lower center", ncols=3)
        has_bars = any(f and f.interval for f in sheet.scores.lines[0].figures.values())
        bars = f"; bars are {LEVEL:.0%} intervals over seeds" * has_bars
        canvas.suptitle(f"{sheet.title}\n{sheet.scores.title}{bars}")
        picture = io.BytesIO()
        canvas.savefig(picture, format="png")
    return picture.getvalue()


def _draw_curves(axes: Axes, lines: list[Line], places: list[tuple[Column, Place]]) -> None:
    xs = [place.x for _, place in places]
    nudge = (xs[-1] - xs[0]) / 120  # So that one row's bars do not hide another's.
    middle = (sum(line.kind == "ours" for line in lines) - 1) / 2
    for index, line in enumerate(lines):
        means, margins = zip(*(_point(line, column) for column, _ in places), strict=True)
        shift = (index - middle) * nudge if line.kind == "ours" else 0
        style = _style(index, line)
        axes.errorbar([x + shift for x in xs], means, margins, **style)
    axes.set(xticks=xs, xlabel=places[0][1].axis, ylabel=f"{places[0][1].score} (%)")
    axes.xaxis.set_inverted(xs[0] > xs[-1])
    axes.grid(alpha=0.25)


def _draw_dots(axes: Axes, lines: list[Line], column: Column) -> None:
    for index, line in enumerate(lines):
        mean, margin = _point(line, column)
        axes.errorbar([mean], [index], xerr=[margin], **_style(index, line))
    axes.set_yticks(range(len(lines)), [textwrap.fill(line.heading, 28) for line in lines])
    axes.set(xlabel=f"{column.label} (%)", ylim=(len(lines) - 0.5, -0.5))
    axes.grid(alpha=0.25)


def _point(line: Line, column: Column) -> tuple[float, float]:
    """A mean and its margin. Matplotlib leaves out NaN."""
    if not (figure := line.figures.get(column.label)):
        return math.nan, math.nan
    return figure.mean, math.nan if figure.margin is None else figure.margin


def _style(index: int, line: Line) -> dict[str, Any]:
    return {"color": f"C{index}", "markersize": 5, "capsize": 2.5, **_STYLES[line.kind]}
