"""What a regression says of one variable, and its residuals."""

from collections.abc import Mapping
from datetime import date

import numpy as np
import pandas as pd
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator

from mushstat.design.predictors import MISSING_LEVEL
from mushstat.errors import MushstatError
from mushstat.formatting import MINUS
from mushstat.inference.regression_table import describe_level
from mushstat.inference.residuals import binned_residuals, pearson_residuals
from mushstat.report import wording
from mushstat.report.plots import style
from mushstat.report.plots.style import Target, canvas, styled
from mushstat.report.sample import Sample
from mushstat.resampling.study import Study, Tuned

# More bands than this would hide one another.
MOST_BANDS = 6
MOST_SERIES = 28
MOST_LEVELS = 100
# For `effect_table`: enough for a curve to look smooth.
CURVE_STEPS = 25


@styled
def effects(table: pd.DataFrame, sample: Sample, ax: Target = None, quantity: str = "") -> Axes:
    """An `effect_table`: curves with bands along a number, or dots on intervals for levels.

    Each class, and each level of ``by``, is a series. `quantity` replaces the name of the risk or
    mean.
    """
    series, name = _series(table, sample), str(table.index.names[-1])
    levels = table.index.unique(-1)
    is_curve = table.attrs["is_curve"] and len(levels) > 1
    if len(series) > MOST_SERIES or (len(levels) > MOST_LEVELS and not is_curve):
        raise MushstatError(
            f"The plot takes up to {MOST_SERIES} series of {MOST_LEVELS} levels, and this has "
            f"{len(series):,} of {len(levels):,}. Choose levels with at=, or leave out by=."
        )
    keys = style.distinct_labels(series, 30, 1) if len(series) > 1 else []
    columns = 2 if style.legend_width(keys, 2) <= 5.4 else 1
    ticks = style.distinct_labels(levels)
    row = max(0.14 * len(series) + 0.16, style.text_height(ticks) + 0.1)
    height = 3.4 if is_curve else 1.3 + min(row * len(levels), 22)
    width = max(
        4.8 if is_curve else 3.9 + style.text_width(ticks), style.legend_width(keys, columns)
    )
    axes = canvas(ax, width, height + style.legend_height(keys, columns))
    handles = _curves(axes, series) if is_curve else _dots(axes, series, ticks)
    along, across = (axes.xaxis, axes.yaxis) if is_curve else (axes.yaxis, axes.xaxis)
    along.set_label_text(style.label(sample.label(name), 44 if is_curve else int(11 * height) - 8))
    subject = "each class" if sample.outcome.width > 2 else wording.subject(sample.shown)
    quantity = quantity or f"{'Risk' if 'risk' in table else 'Mean'} of {subject}"
    across.set_label_text(style.label(quantity, 34 if is_curve else 44))
    across.grid(color=style.RULE, linewidth=0.6)
    across.set_major_locator(MaxNLocator(5, steps=[1, 2, 5, 10]))
    if "risk" in table:
        (axes.set_ylim if is_curve else axes.set_xlim)(0, None)
        across.set_major_formatter(_percent)
    if keys:
        style.legend_below(axes, handles, keys, columns)
    return axes


def _series(table: pd.DataFrame, sample: Sample) -> dict[str, pd.DataFrame]:
    """By name, each series' estimate and interval, indexed by the variable's values."""
    table, outer = table.iloc[:, :3], [str(name) for name in table.index.names[:-1]]
    if not outer:
        return {"": table}
    names = list(map(sample.label, outer))
    if sample.outcome.width > 2 and outer[0] == "class":
        names[0] = sample.shown.name
    texts = [
        describe_level("levels", "", tuple(zip(names, key, strict=False))) for key in table.index
    ]
    table = table.set_axis(table.index.get_level_values(-1))
    return {str(text): part for text, part in table.groupby(np.array(texts), sort=False)}


def _curves(axes: Axes, series: Mapping[str, pd.DataFrame]) -> list[Artist]:
    handles: list[Artist] = []
    for position, part in enumerate(series.values()):
        part, look = part[part.index != MISSING_LEVEL], style.line_style(position)
        is_dated = all(isinstance(value, date) for value in part.index)
        x = pd.DatetimeIndex(part.index).to_numpy() if is_dated else part.index.to_numpy(float)
        order = np.argsort(x)
        x, (estimate, low, high) = x[order], part.to_numpy(dtype=float)[order].T
        handles += axes.plot(x, estimate, marker="o" if len(x) <= 5 else "", **look)
        if len(series) <= MOST_BANDS:
            axes.fill_between(x, low, high, color=look["color"], alpha=0.15, linewidth=0)
    if is_dated:
        style.date_ticks(axes)
    else:
        axes.xaxis.set_major_locator(MaxNLocator(5, steps=[1, 2, 5, 10]))
    return handles


def _dots(axes: Axes, series: Mapping[str, pd.DataFrame], ticks: list[str]) -> list[Artist]:
    handles: list[Artist] = []
    for position, part in enumerate(series.values()):
        part, look = part[~part.index.duplicated()], style.point_style(position)
        y = np.arange(len(part)) + 0.7 * ((position + 0.5) / len(series) - 0.5)
        estimate, low, high = part.to_numpy(dtype=float).T
        axes.hlines(y, low, high, color=look["color"], linewidth=1.2)
        handles += axes.plot(estimate, y, linestyle="none", clip_on=False, **look)
    for between in np.arange(len(ticks) - 1) + 0.5 if len(series) > 1 else ():
        axes.axhline(between, color=style.RULE, linewidth=0.6)
    axes.set_yticks(range(len(ticks)), ticks)
    axes.set_ylim(len(ticks) - 0.5, -0.5)
    return handles


@styled
def residuals(study: Study, tuned: Tuned, ax: Target = None) -> Axes:
    """Residuals against fitted values: in bins for classes, and otherwise case by case."""
    if study.table.outcome.kind == "classes":
        return _binned(binned_residuals(study, tuned), ax)
    is_raw = study.table.outcome.family.name == "gaussian" and not study.blueprint.precision_weights
    return _scattered(
        pearson_residuals(study, tuned), "Residual" if is_raw else "Pearson residual", ax
    )


def _scattered(cases: pd.DataFrame, name: str, ax: Target) -> Axes:
    axes = canvas(ax, 4.8, 3.6)
    alpha = min(0.7, 12 / len(cases) ** 0.5)
    axes.scatter(cases["fitted"], cases["residual"], 12, style.BLUE, alpha=alpha, linewidths=0)
    axes.plot(cases["fitted"], cases["trend"], color=style.RED)
    axes.axhline(0, color=style.MUTED, linewidth=0.8, linestyle="dashed", zorder=1)
    axes.xaxis.set_major_locator(MaxNLocator(5, steps=[1, 2, 5, 10]))
    axes.set(xlabel="Fitted mean (line: smoothed residual)", ylabel=name)
    return axes


def _binned(bins: pd.DataFrame, ax: Target) -> Axes:
    parts = dict(iter(bins.groupby("class", sort=False))) if "class" in bins else {"": bins}
    keys = style.distinct_labels(parts, 22, 1) if len(parts) > 1 else []
    axes = canvas(ax, max(4.8, style.legend_width(keys, 2)), 3.6 + style.legend_height(keys, 2))
    handles = []
    for position, part in enumerate(parts.values()):
        reach = 2 * part["std_error"]
        axes.vlines(part["fitted"], -reach, reach, color=style.RULE, linewidth=3, zorder=0)
        look = style.point_style(position)
        handles += axes.plot(part["fitted"], part["residual"], linestyle="none", ms=4, **look)
    axes.axhline(0, color=style.MUTED, linewidth=0.8, linestyle="dashed", zorder=1)
    for axis in (axes.xaxis, axes.yaxis):
        axis.set_major_locator(MaxNLocator(5, steps=[1, 2, 5, 10]))
        axis.set_major_formatter(_percent)
    axes.set(xlabel="Fitted risk (grey: two standard errors)", ylabel="Observed less fitted share")
    if keys:
        style.legend_below(axes, handles, keys, 2)
    return axes


def _percent(share: float, _: object) -> str:
    return f"{round(100 * share, 9):zg}%".replace("-", MINUS)
