"""Matplotlib figures as SVG for a page. Their text stays text, and their bytes are repeatable."""

import io
import warnings
from collections.abc import Callable, Sequence
from functools import wraps
from typing import Any, Concatenate, ParamSpec

import matplotlib.style
from markupsafe import Markup
from matplotlib.axes import Axes
from matplotlib.figure import Figure as Canvas

GREY = "#b4bcc6"
INK = "#1c2530"
MAX_VECTOR_POINTS = 400  # More are drawn as one picture, which keeps the page small.
MAX_CURVES = 120

_COLOURS = ("#1f6fc5", "#d9730d", "#13926b", "#b5479b", "#7a5c00", "#5b4fc7", "#c23b3b", "#2a9fb8")
_STYLE = {
    "text.parse_math": False,
    "svg.fonttype": "none",
    "svg.hashsalt": "cyclesweep",
    "font.size": 9,
    "text.color": INK,
    "axes.labelcolor": INK,
    "axes.edgecolor": GREY,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.axisbelow": True,
    "axes.grid": True,
    "axes.formatter.useoffset": False,
    "axes.titlesize": 9.5,
    "axes.titlelocation": "left",
    "grid.color": "#edf0f3",
    "xtick.color": "#5a6675",
    "ytick.color": "#5a6675",
    "xtick.major.size": 0,
    "ytick.major.size": 0,
    "legend.frameon": False,
    "legend.handletextpad": 0.4,
    "legend.columnspacing": 1.4,
}
_NO_METADATA = dict.fromkeys(("Creator", "Date", "Format", "Type"))

P = ParamSpec("P")


def plot(draw: Callable[Concatenate[Canvas, P], None]) -> Callable[P, Markup]:
    """Turns a function that draws on a canvas into one that gives an `<svg>` element."""

    @wraps(draw)
    def as_svg(*arguments: P.args, **options: P.kwargs) -> Markup:
        with matplotlib.style.context(["default", _STYLE]), warnings.catch_warnings():
            warnings.filterwarnings("ignore", "Glyph")  # The browser has fonts of its own.
            canvas, text = Canvas(figsize=(10, 3.2)), io.StringIO()
            # Fixed margins, as a layout engine would draw everything twice.
            canvas.subplots_adjust(left=0.065, right=0.985, bottom=0.15, top=0.86, wspace=0.24)
            draw(canvas, *arguments, **options)
            canvas.savefig(text, format="svg", dpi=130, metadata=_NO_METADATA)
        return Markup(text.getvalue()[text.getvalue().index("<svg") :])

    return as_svg


def colour(index: int) -> str:
    return _COLOURS[index % len(_COLOURS)]


def dots(axes: Axes, points: Sequence[tuple[float, float]], **style: Any) -> None:
    """Nothing, and no entry in the legend, without points."""
    if points:
        xs, ys = zip(*points, strict=True)
        axes.scatter(xs, ys, rasterized=len(points) > MAX_VECTOR_POINTS, **style)


def legend_above(axes: Axes, columns: int = 8) -> None:
    handles, labels = axes.get_legend_handles_labels()
    entries = dict(zip(labels, handles, strict=True))
    if entries:
        axes.legend(entries.values(), entries, ncols=columns, loc=(0, 1.01))
