"""The response itself: its distribution, and its values against their predictions."""

from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.dates import date2num
from matplotlib.ticker import MaxNLocator, PercentFormatter

from mushstat.arrays import Array, Floats
from mushstat.report.plots import style
from mushstat.report.plots.style import Target, canvas, styled

MOST_BARS = 40
# Cases that would be drawn within one of this many steps of each other share a mark.
GRID_STEPS = 120


@styled
def histogram(y: Floats, counts: Array, name: str, ax: Target = None) -> Axes:
    """The cases by their value, weighted if `counts` are real.

    Each bar of whole numbers holds equally many of them.
    """
    axes = canvas(ax, 4.6, 2.9)
    edges = _bars(y, round(counts.sum()), axes)
    axes.hist(y, list(edges), weights=counts, color="#7db8dc", edgecolor="white", linewidth=0.5)
    axes.yaxis.set_major_locator(MaxNLocator(5, integer=True, steps=[1, 2, 5, 10]))
    axes.grid(axis="y", color=style.RULE, linewidth=0.6)
    axes.set(
        xlabel=style.label(name, 48), ylabel="Cases" + ", weighted" * (counts.dtype.kind == "f")
    )
    return axes


@styled
def imputed(observed: Array, counts: Array, drawn: Array, name: str, ax: Target = None) -> Axes:
    """The shares of a number's or date's `observed` values, under those of the values `drawn`."""
    axes = canvas(ax, 4.6, 2.9)
    if is_dated := observed.dtype.kind == "M":
        observed, drawn = map(date2num, (observed, drawn))
    edges = list(_bars(np.append(observed, drawn), int(counts.sum()), axes))
    bars: dict[str, Any] = {"color": "#7db8dc", "edgecolor": "white", "linewidth": 0.5}
    axes.hist(observed, edges, weights=counts / counts.sum(), label="Observed", **bars)
    shares = np.full(len(drawn), 1 / len(drawn))
    axes.hist(
        drawn, edges, weights=shares, histtype="step", color=style.RED, lw=1.5, label="Imputed"
    )
    if is_dated:
        style.date_ticks(axes)
    axes.yaxis.set_major_formatter(PercentFormatter(1))
    axes.grid(axis="y", color=style.RULE, linewidth=0.6)
    axes.set(xlabel=style.label(name, 48), ylabel="Share of values")
    axes.legend(loc="lower center", bbox_to_anchor=(0.5, 1), ncols=2)
    return axes


def _bars(y: Floats, n_cases: int, axes: Axes) -> Floats:
    """The edges of a histogram's bars. Whole numbers get whole ticks too."""
    span, n_bars = float(np.ptp(y)), int(np.clip(2 * n_cases ** (1 / 3), 5, MOST_BARS))
    if np.any(y % 1) or np.abs(y).max() >= 1e12:
        return np.histogram_bin_edges(y, n_bars)
    width = 1 if span < MOST_BARS else np.ceil((span + 1) / n_bars)
    axes.xaxis.set_major_locator(MaxNLocator(6, integer=True, steps=[1, 2, 5, 10]))
    return np.asarray(y.min() - 0.5 + width * np.arange(span // width + 2))


@styled
def observed(
    points: pd.DataFrame, bins: pd.DataFrame, name: str, ax: Target = None, *, smooth: pd.DataFrame
) -> Axes:
    """``observed`` against ``predicted`` for ``n`` cases, under `bins` and their `smooth` curve."""
    axes = canvas(ax, 4.6, 4.3)
    values = points[["predicted", "observed"]]
    low, high = values.to_numpy().min(), values.to_numpy().max()
    span = high - low or 1
    cells = ((values - low) / span * GRID_STEPS).round()
    marks = points.groupby([cells["predicted"], cells["observed"]]).agg(
        {"predicted": "first", "observed": "first", "n": "sum"}
    )
    crowding = np.log(marks["n"]) / np.log(max(marks["n"].max(), 4))
    opacity = np.clip(15 / np.sqrt(len(marks)), 0.2, 0.55)
    shade = opacity + (0.95 - opacity) * crowding
    axes.scatter(marks["predicted"], marks["observed"], 11, style.BLUE, alpha=shade, linewidths=0)
    axes.axline((low, low), slope=1, color=style.MUTED, linewidth=0.8, linestyle="dashed")
    axes.plot(smooth["predicted"], smooth["observed"], color=style.RED, linewidth=1.1)
    axes.vlines(bins["predicted"], bins["conf_low"], bins["conf_high"], color=style.RED, lw=1.2)
    axes.plot(bins["predicted"], bins["observed"], "o", color=style.RED, mec="white", mew=0.5)
    limits = low - 0.04 * span, high + 0.04 * span
    axes.set(xlim=limits, ylim=limits)
    axes.grid(color=style.RULE, linewidth=0.6)
    axis: Axis
    for axis, side in ((axes.xaxis, "Predicted"), (axes.yaxis, "Observed")):
        axis.set_major_locator(MaxNLocator(5, steps=[1, 2, 2.5, 5, 10]))
        axis.set_label_text(style.label(f"{side} {name}", 44))
    return axes
