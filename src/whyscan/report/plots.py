"""A report's plots, as SVG to put in the page. Lines and markers differ in shape, so none relies on colour."""

import io
import re
import warnings
from collections.abc import Callable, Sequence
from functools import wraps
from typing import Any, Concatenate, cast

import matplotlib.style
import numpy as np
from markupsafe import Markup
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import PercentFormatter

from whyscan.arrays import Array
from whyscan.evaluate.comparison import Comparison
from whyscan.evaluate.reliance import Reliance

COLOURS = ("#0072b2", "#d55e00", "#009e73", "#000000", "#cc79a7", "#e69f00")  # Okabe and Ito's
LINES = ("-", "--", "-.", ":", (0, (6, 1, 1, 1, 1, 1)), (0, (8, 3)))
MARKERS = "ox^+s1"
GREY = "#767676"
LONGEST_NAME = 24
STYLE = {
    "svg.fonttype": "none",
    "text.parse_math": False,  # a class's name stays text
    "font.size": 9,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "legend.frameon": False,
}


def _plot[**P](draw: Callable[Concatenate[Axes, P], None]) -> Callable[P, Markup]:
    @wraps(draw)
    def svg(*arguments: P.args, **named: P.kwargs) -> Markup:
        with matplotlib.style.context(["default", STYLE | {"svg.hashsalt": draw.__name__}]), warnings.catch_warnings():
            warnings.filterwarnings("ignore", "Glyph")  # the browser draws the text, in its own fonts
            figure, file = Figure((4.2, 3.8), layout="constrained"), io.StringIO()
            draw(figure.add_subplot(), *arguments, **named)
            figure.savefig(file, format="svg", metadata=dict.fromkeys(("Creator", "Date", "Format", "Type")))
        opening, rest = file.getvalue().partition("<svg")[2].split(">", 1)
        return Markup("<svg" + re.sub(r' xmlns\S*="[^"]*"', "", opening) + f">{rest}")

    return svg


@_plot
def roc(axes: Axes, curves: dict[int, tuple[Array, Array]], classes: Sequence[str]) -> None:
    _square(axes, "1 - specificity", "Sensitivity")
    lines = [
        axes.plot(*curve, color=colour, linestyle=line)[0]
        for curve, colour, line in zip(curves.values(), COLOURS, LINES, strict=False)
    ]
    axes.legend(lines, [_short(classes[label]) for label in curves], loc="lower right", handlelength=3.5)


@_plot
def reliability(axes: Axes, reliance: Reliance) -> None:
    _square(axes, "Stated probability", "Share that was right")
    stated, right, sizes = reliance.reliability()
    axes.scatter(stated, right, 12 + 250 * sizes / sizes.max(), COLOURS[0], edgecolors="white", clip_on=False, zorder=3)


@_plot
def coverage(axes: Axes, reliance: Reliance) -> None:
    shares, accuracies = reliance.coverage()
    step = len(shares) // 1000 + 1
    axes.plot(shares[::-step], accuracies[::-step], color=COLOURS[0])
    if (ok := reliance.by_status()["ok"]).accuracy is not None:
        axes.plot(ok.share, ok.accuracy, "D", color=COLOURS[1], clip_on=False, label="those called ok")
        axes.legend(loc="lower left")
    axes.set(xlim=(0, 1), ylim=(max(0, accuracies.min() - 0.1), 1.005))
    _in_percent(axes, "Share of cases kept, the most confident first", "Accuracy")


@_plot
def embedding(axes: Axes, points: Array, labels: Array, wrong: Array, classes: Sequence[str]) -> None:
    shown, (x, y) = np.unique(labels).tolist(), points.T
    marks = [
        axes.scatter(x[labels == label], y[labels == label], s=16, c=colour, marker=marker, linewidths=1, alpha=0.8)
        for label, colour, marker in zip(shown, COLOURS, MARKERS, strict=False)
    ]
    marks.append(axes.scatter(x[wrong], y[wrong], s=70, facecolors="none", edgecolors="black", linewidths=0.7))
    names = [*(_short(classes[label]) for label in shown), "a mistake"]
    axes.legend(marks, names, loc="upper center", bbox_to_anchor=(0.5, 0), ncols=2, markerscale=1.3)
    axes.set_axis_off()


@_plot
def learning_curves(axes: Axes, found: Comparison) -> None:
    cast(Figure, axes.figure).set_size_inches(8.4, 4.4)
    lines = []
    for number, rows in enumerate(found.curves.values()):
        sizes, turn = [row.trained_on for row in rows], number // len(COLOURS)
        style: dict[str, Any] = {"color": COLOURS[number % len(COLOURS)], "marker": MARKERS[number % len(MARKERS)]}
        lines += axes.plot(sizes, [row.means["accuracy"] for row in rows], linestyle=LINES[turn % len(LINES)], **style)
    names = [_short(name, 40) for name in found.curves]
    if not found.has_questions:
        lines.append(axes.axhline(found.majority_accuracy, color=GREY, linewidth=0.7))
        names.append("the majority class")
    axes.set(xscale="log", xlabel=f"Training {'questions' if found.has_questions else 'images'}", ylabel="Accuracy")
    axes.set_xticks(sizes, [f"{size:,}" for size in sizes])
    axes.set_xticks([], minor=True)
    axes.yaxis.set_major_formatter(PercentFormatter(1))
    axes.legend(lines, names, loc="upper left", bbox_to_anchor=(1, 1), handlelength=3.5, ncols=1 + len(names) // 24)


def _square(axes: Axes, across: str, up: str) -> None:
    axes.plot([0, 1], [0, 1], color=GREY, linewidth=0.7)
    axes.set(xlim=(-0.01, 1), ylim=(0, 1.01))
    _in_percent(axes, across, up)


def _in_percent(axes: Axes, across: str, up: str) -> None:
    axes.set(xlabel=across, ylabel=up)
    for axis in (axes.xaxis, axes.yaxis):
        axis.set_major_formatter(PercentFormatter(1))


def _short(name: str, longest: int = LONGEST_NAME) -> str:
    """The start and the end, where long names tend to differ."""
    half = longest // 2
    return name if len(name) <= longest else f"{name[:half]}\u2026{name[-half:]}"
