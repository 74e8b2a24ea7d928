"""Curves of performance: ROC, precision and recall, calibration, net benefit, and training."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator, PercentFormatter
from numpy.typing import ArrayLike

from mushstat import formatting
from mushstat.report.plots import style
from mushstat.report.plots.style import Target, canvas, styled

# More classes than this would make a tangle of their lines and intervals.
MOST_WITH_INTERVALS = 4


@styled
def roc(curves: Mapping[str, pd.DataFrame], areas: pd.DataFrame, ax: Target = None) -> Axes:
    """ROC curves (``fpr``, ``tpr``), each keyed with its row of `areas`, the AUC and interval."""
    names = [
        f"{name}: {formatting.with_span(row)}"
        for name, (_, row) in zip(
            style.distinct_labels(curves, lines=1), areas.iterrows(), strict=True
        )
    ]
    axes = _overlay(ax, [(curve["fpr"], curve["tpr"]) for curve in curves.values()], names)
    _diagonal(axes)
    axes.set_xlabel(f"False positive rate (1 {formatting.MINUS} specificity)")
    axes.set_ylabel("True positive rate (recall)")
    return axes


@styled
def precision_recall(curves: Mapping[str, pd.DataFrame], ax: Target = None) -> Axes:
    """Curves of ``precision`` on ``recall``, over the precision of guessing if they share one."""
    names = [
        f"{name}: {formatting.score(curve.attrs['average_precision'])}"
        for name, curve in zip(style.distinct_labels(curves, lines=1), curves.values(), strict=True)
    ]
    # Precision does not vary linearly between two thresholds, so the points are joined by steps.
    lines = [
        (np.append(0, curve["recall"]), np.append(curve["precision"].iloc[0], curve["precision"]))
        for curve in curves.values()
    ]
    axes = _overlay(ax, lines, names, "steps-pre")
    axes.set(xlabel="Recall", ylabel="Precision")
    guessing, *others = {round(curve.attrs["prevalence"], 9) for curve in curves.values()}
    if not others:
        axes.axhline(guessing, color=style.MUTED, linewidth=0.8, linestyle="dashed", zorder=1)
        axes.set_ylabel("Precision (dashed: guessing)")
    return axes


@styled
def calibration(bins: pd.DataFrame, ax: Target = None, *, smooth: pd.DataFrame) -> Axes:
    """The ``observed`` share of each bin against its ``predicted`` risk, on the `smooth` curve."""
    curves = _by_class(bins)
    names = style.distinct_labels(dict(curves), 22, 1) if "class" in bins else []
    width = max(4.6, style.legend_width(names, columns=2))
    axes = canvas(ax, width, width - 0.5 + style.legend_height(names, columns=2))
    handles = []
    for position, ((_, curve), (_, line)) in enumerate(zip(curves, _by_class(smooth), strict=True)):
        look = style.point_style(position)
        x, y = curve["predicted"].to_numpy(), curve["observed"].to_numpy()
        if len(curves) <= MOST_WITH_INTERVALS:
            handles += axes.plot(x, y, ms=4, linestyle="none", **look)
            axes.plot(line["predicted"], line["observed"].clip(0, 1), lw=1.3, color=look["color"])
            axes.vlines(x, curve["conf_low"], curve["conf_high"], lw=0.9, color=look["color"])
        else:
            sizes = 6 + 70 * np.sqrt(curve["n"] / bins["n"].max())
            axes.scatter(x, y, sizes, alpha=0.75, linewidths=0, **look)
            handles += axes.plot([], [], linestyle="none", **look)
    # Rare events would otherwise huddle in one corner.
    _square(axes, min(1.0, 1.1 * float(np.nanmax(bins[["predicted", "conf_high"]]))))
    _diagonal(axes)
    axes.xaxis.set_major_formatter(PercentFormatter(1))
    axes.yaxis.set_major_formatter(PercentFormatter(1))
    axes.set(xlabel="Predicted probability", ylabel="Observed share")
    if len(curves) > MOST_WITH_INTERVALS:
        axes.set_xlabel("Predicted probability (larger marks: more cases)")
    if names:
        style.legend_below(axes, handles, names, columns=2)
    return axes


@styled
def decisions(table: pd.DataFrame, ax: Target = None) -> Axes:
    """``net_benefit`` by ``threshold`` for each ``class``, against acting on all and on none."""
    curves = _by_class(table)
    names = style.distinct_labels(dict(curves), 22, 1) if "class" in table else ["The model"]
    has_detail = len(curves) <= MOST_WITH_INTERVALS
    names += ["Act on all"] * has_detail + ["Act on none"]
    columns = 2 if "class" in table else 3
    width = max(4.6, style.legend_width(names, columns))
    axes, handles = canvas(ax, width, 3.5 + style.legend_height(names, columns)), []
    dashed: dict[str, Any] = {"linestyle": "dashed", "linewidth": 1}
    for position, (_, curve) in enumerate(curves):
        x, look = curve["threshold"], style.line_style(position)
        handles += axes.plot(x, curve["net_benefit"], marker="o" * (len(x) < 3), zorder=3, **look)
        if has_detail:
            colour = look["color"] if "class" in table else style.MUTED
            axes.plot(x, curve["treat_all"], color=colour, **dashed)
            band = curve["conf_low"], curve["conf_high"]
            axes.fill_between(x, *band, color=look["color"], alpha=0.15, linewidth=0)
    handles += axes.plot([], [], color=style.MUTED, **dashed) * has_detail
    handles.append(axes.axhline(0, color=style.INK, linewidth=0.8))
    # Acting on all falls without limit, and would flatten the rest.
    top = 1.05 * table["conf_high"].max()
    axes.set(ylim=(-0.2 * top, top), xlabel="Threshold probability", ylabel="Net benefit")
    axes.set_xlim(left=0)
    axes.xaxis.set_major_formatter(PercentFormatter(1))
    axes.grid(color=style.RULE, linewidth=0.6)
    style.legend_below(axes, handles, names, columns)
    return axes


def _by_class(table: pd.DataFrame) -> list[tuple[Any, pd.DataFrame]]:
    return list(table.groupby("class", sort=False)) if "class" in table else [("", table)]


@styled
def history(epochs: pd.DataFrame, name: str, ax: Target = None) -> Axes:
    """A line for each column of `epochs`, which is indexed by epoch and measures `name`."""
    axes = canvas(ax, 4.6, 3.6)
    lines = []
    for position, column in enumerate(epochs):
        marker = style.MARKERS[position] if len(epochs) <= 40 else ""
        lines += axes.plot(epochs[column], marker=marker, **style.line_style(position))
    axes.xaxis.set_major_locator(MaxNLocator(integer=True, min_n_ticks=1))
    axes.grid(axis="y", color=style.RULE)
    axes.set(xlabel="Epoch", ylabel=name)
    style.legend_below(axes, lines, list(epochs.columns), columns=2)
    return axes


def _overlay(
    target: Target,
    lines: Sequence[tuple[ArrayLike, ArrayLike]],
    names: list[str],
    joining: str = "default",
) -> Axes:
    """Lines in the unit square, the first on top, with their key below."""
    width = max(4.6, style.legend_width(names))
    ax = canvas(target, width, width - 0.4 + style.legend_height(names))
    handles = []
    for position, (x, y) in enumerate(lines):
        depth = 3 - position / len(lines)
        handles += ax.plot(x, y, drawstyle=joining, zorder=depth, **style.line_style(position))
    _square(ax, 1)
    style.legend_below(ax, handles, names)
    return ax


def _square(ax: Axes, top: float) -> None:
    limits = (-0.02 * top, 1.02 * top)
    ax.set(xlim=limits, ylim=limits)
    ax.grid(color=style.RULE, linewidth=0.6)


def _diagonal(ax: Axes) -> None:
    ax.plot([0, 1], [0, 1], color=style.MUTED, linewidth=0.8, linestyle="dashed", zorder=1)
