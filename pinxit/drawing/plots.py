"""The charts of the experiments. They touch none of matplotlib's global state, so threads may draw them."""

import io
import textwrap
from collections.abc import Sequence
from typing import Literal

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator
from numpy.typing import ArrayLike

from pinxit.drawing.colours import FAINT_INK, INK, PAPER, PENS, RULE
from pinxit.wording.caveat import CAVEAT

BLUE, RUST = PENS[:2]
UNIT_RANGE = (-0.02, 1.02)


def sweep_plot(
    setting: str, values: Sequence[str], accuracy: ArrayLike, low: ArrayLike, high: ArrayLike, guessing: float
) -> bytes:
    """A PNG of held-out accuracy, from 0 to 1, with its interval, at each value of a setting."""
    axes = _axes(f"Held-out accuracy by {setting}", setting, "Accuracy")
    places = np.arange(len(values))
    axes.axhline(
        guessing, linestyle=":", color=FAINT_INK, linewidth=1, label="Always guessing the larger side"
    )
    axes.vlines(places, low, high, color=BLUE, alpha=0.25, linewidth=5, label="95% interval")
    axes.plot(places, accuracy, "o-", color=BLUE, linewidth=1, markersize=5, label="Accuracy")
    names = [textwrap.fill(value, 18, max_lines=3, placeholder="…") for value in values]
    crowded = len(values) * max(min(len(value), 18) for value in values) > 60
    axes.set_xticks(places, names, parse_math=False, rotation=90 if crowded else 0)
    axes.set_xlim(-0.5, len(values) - 0.5)
    return _file(axes, "lower right")


def corroboration_plot(
    false_positives: ArrayLike,
    scores: ArrayLike,
    kept: ArrayLike,
    slope: float,
    intercept: float,
    r_squared: float,
    title: str,
) -> bytes:
    """A PNG with a point for each retrained model. `kept` marks those with no false negative.

    The line is left out if `slope` is NaN, as when all the models made the same number of mistakes.
    """
    axes = _axes(
        title, "False positives among the held-out comparative works", "Score of the questioned work"
    )
    x, y, marked = np.asarray(false_positives), np.asarray(scores), np.asarray(kept, bool)
    for which, fill, label in [(marked, BLUE, "No false negative"), (~marked, PAPER, "Some false negative")]:
        if which.any():
            axes.plot(x[which], y[which], "o", color=BLUE, markerfacecolor=fill, alpha=0.85, label=label)
    if np.isfinite(slope):
        ends = np.array([x.min(), x.max()])
        label = "Least squares" + (f", R² = {r_squared:.2f}" if np.isfinite(r_squared) else "")
        axes.plot(ends, intercept + slope * ends, color=RUST, linewidth=1.2, label=label, zorder=1.9)
    axes.set_xlim(-0.5, x.max() + 0.5)
    axes.xaxis.set_major_locator(MaxNLocator(integer=True, min_n_ticks=1))
    return _file(axes, "best")


def _axes(title: str, across: str, up: str) -> Axes:
    figure = Figure((6.4, 4.4), dpi=200, facecolor=PAPER)
    axes = figure.add_subplot(ylim=UNIT_RANGE, axisbelow=True)
    heading = textwrap.fill(title, 56, max_lines=2, placeholder="…")
    axes.set_title(heading, loc="left", family="DejaVu Serif", size=12, color=INK, pad=10, parse_math=False)
    axes.set_xlabel(across, size=9, color=INK, parse_math=False)
    axes.set_ylabel(up, size=9, color=INK)
    axes.spines[["top", "right"]].set_visible(False)
    axes.spines[["left", "bottom"]].set_color(FAINT_INK)
    axes.tick_params(colors=FAINT_INK, labelsize=8)
    axes.grid(axis="y", color=RULE, linewidth=0.5)
    figure.set_layout_engine("constrained", w_pad=0.16, h_pad=0.12)
    figure.supxlabel(CAVEAT, size=7.5, color=FAINT_INK)
    return axes


def _file(axes: Axes, legend_at: Literal["best", "lower right"]) -> bytes:
    legend = axes.legend(
        loc=legend_at, fontsize=8, labelcolor=INK, edgecolor=RULE, fancybox=False, framealpha=0.9
    )
    for text in legend.get_texts():
        text.set_parse_math(False)
    file = io.BytesIO()
    axes.figure.canvas.print_figure(file, format="png", dpi=200, metadata={"Disclaimer": CAVEAT})
    return file.getvalue()
