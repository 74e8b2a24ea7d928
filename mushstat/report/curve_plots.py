"""Curves of performance: ROC, precision and recall, calibration, and a network's training."""

from collections.abc import Mapping

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator, PercentFormatter

from mushstat.report import style, wording
from mushstat.report.style import Target, canvas, styled


@styled
def roc(curves: Mapping[str, pd.DataFrame], areas: pd.DataFrame, ax: Target = None) -> Axes:
    """ROC curves (``fpr``, ``tpr``), each keyed with its row of `areas`, the AUC and interval."""
    names = [
        f"{style.label(name, lines=1)}: {wording.score(row['estimate'])} ({wording.span(row)})"
        for name, (_, row) in zip(curves, areas.iterrows(), strict=True)
    ]
    axes = _overlay(ax, [(curve["fpr"], curve["tpr"]) for curve in curves.values()], names)
    _diagonal(axes)
    axes.set_xlabel(f"False positive rate (1 {wording.MINUS} specificity)")
    axes.set_ylabel("True positive rate (recall)")
    return axes


@styled
def precision_recall(
    curves: Mapping[str, pd.DataFrame], prevalence: float | None, ax: Target = None
) -> Axes:
    """Curves of ``precision`` on ``recall``, over the precision of guessing if there is one."""
    lines = [(curve["recall"], curve["precision"]) for curve in curves.values()]
    # Precision does not vary linearly between two thresholds, so the points are joined by steps.
    axes = _overlay(ax, lines, [style.label(name, 44, 1) for name in curves], "steps-pre")
    guessing = ""
    if prevalence is not None:
        axes.axhline(prevalence, color=style.MUTED, linewidth=0.8, linestyle="dashed", zorder=1)
        guessing = " (dashed: guessing)"
    axes.set(xlabel="Recall", ylabel="Precision" + guessing)
    return axes


@styled
def calibration(bins: pd.DataFrame, ax: Target = None) -> Axes:
    """The ``observed`` share of each bin, with its interval, against its ``predicted`` risk."""
    axes = canvas(ax, 4.4, 3.9)
    axes.vlines(bins["predicted"], bins["conf_low"], bins["conf_high"], color=style.BLUE, lw=1)
    axes.plot(bins["predicted"], bins["observed"], "o", color=style.BLUE)
    # Rare events would otherwise huddle in one corner.
    top = min(1.0, 1.1 * float(np.nanmax(bins[["predicted", "observed", "conf_high"]])))
    _square(axes, top)
    _diagonal(axes)
    axes.xaxis.set_major_formatter(PercentFormatter(1))
    axes.yaxis.set_major_formatter(PercentFormatter(1))
    axes.set(xlabel="Predicted probability", ylabel="Observed share")
    return axes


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
    lines: list[tuple[pd.Series, pd.Series]],
    names: list[str],
    joining: str = "default",
) -> Axes:
    """Lines in the unit square, the first on top, with their key below."""
    width = max(4.4, style.text_width(names) + 1.1)
    ax = canvas(target, width, width - 0.4 + style.legend_height(names))
    handles = []
    for position, (x, y) in enumerate(lines):
        look = style.line_style(position) | {"zorder": 3 - position / len(lines)}
        handles += ax.plot(x.to_numpy(), y.to_numpy(), drawstyle=joining, **look)
    _square(ax, 1)
    style.legend_below(ax, handles, names)
    return ax


def _square(ax: Axes, top: float) -> None:
    limits = (-0.02 * top, 1.02 * top)
    ax.set(xlim=limits, ylim=limits)
    ax.grid(color=style.RULE, linewidth=0.6)


def _diagonal(ax: Axes) -> None:
    ax.plot([0, 1], [0, 1], color=style.MUTED, linewidth=0.8, linestyle="dashed", zorder=1)
