"""Draws a chart as SVG."""

import io
from itertools import cycle
from typing import Any

import matplotlib
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from .metrics import Interval
from .sections import Chart

# Okabe and Ito's colours, which stay apart for the colour-blind.
_COLOURS = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#555555")
_MARKERS = "os^Dv"


def svg_of(chart: Chart) -> str:
    """The same chart gives the same bytes. Text stays text, which keeps them few."""
    figure = Figure(figsize=(5.6, 3.4), layout="constrained")
    axes = figure.subplots()
    _draw(axes, chart)
    axes.set_title(chart.title, loc="left", fontsize=11, fontweight="bold")
    axes.spines[["top", "right"]].set_visible(False)
    axes.locator_params("x", nbins=6)
    axes.grid(color="#e5e5e5")
    if len(chart.series) > 1:
        figure.legend(loc="outside right upper", frameon=False, fontsize=9)
    out = io.StringIO()
    with matplotlib.rc_context({"svg.fonttype": "none", "svg.hashsalt": "trustream"}):
        figure.savefig(out, format="svg", metadata={"Date": None, "Creator": None})
    return out.getvalue()


def _draw(axes: Axes, chart: Chart) -> None:
    positions = list(next(iter(chart.series.values())))
    by_category = isinstance(positions[0], str)
    places = np.arange(len(positions)) if by_category else np.array(positions)
    styles = zip(cycle(_COLOURS), cycle(_MARKERS))
    for number, (name, points) in enumerate(chart.series.items()):
        values, reach = list(points.values()), None
        if isinstance(values[0], Interval):
            values, reach = [one.mean for one in values], [one.high - one.mean for one in values]
        colour, marker = next(styles)
        style: dict[str, Any] = {"color": colour, "marker": marker, "lw": 1.3, "label": name}
        # Intervals at one position would hide each other.
        aside = number - (len(chart.series) - 1) / 2 if reach else 0
        if by_category:
            axes.errorbar(values, places + 0.2 * aside, xerr=reach, ls="", ms=7, **style)
        else:
            axes.errorbar(places + 0.012 * np.ptp(places) * aside, values, reach, ms=4, **style)
    if by_category:
        axes.set_yticks(places, positions)
        axes.set(xlabel=chart.value_label, ylim=(len(places) - 0.5, -0.5))
    else:
        axes.set(xlabel=chart.position_label, ylabel=chart.value_label)
        if np.prod(axes.get_ylim()) < 0:
            axes.axhline(0, color="black", lw=0.8)
