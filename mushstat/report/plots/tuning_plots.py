"""How a method's candidates scored.

Grids are seldom evenly spaced and need not be numbers, so each value tried gets an equal step.
"""

import math
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.colors import Normalize
from matplotlib.patches import Rectangle

from mushstat.report import wording
from mushstat.report.plots import style
from mushstat.report.plots.heat_maps import shade
from mushstat.report.plots.style import Target, canvas, styled
from mushstat.resampling.study import Tuned
from mushstat.stats.metrics import METRICS

MOST_TICKS = 15


@styled
def tuning(tuned: Tuned, metric: str, ax: Target = None) -> Axes:
    """Each candidate's score, with the chosen one marked.

    A grid of penalties by mixtures is a heat map. Any other is a curve over the parameter with
    the most values, for each combination of the rest.
    """
    steps = {name: _steps([c[name] for c in tuned.candidates]) for name in tuned.params}
    varied = pd.DataFrame({name: s for name, s in steps.items() if len(s.categories) > 1})
    name = wording.capital(wording.mean_of(metric))
    scores = pd.DataFrame({"mean": tuned.scores.mean, "std_error": tuned.scores.std_error})
    if set(varied) == {"penalty", "mixture"}:
        rising = METRICS[metric].sign > 0
        return _surface(varied, scores["mean"], tuned.best, name, rising, ax)
    return _curves(varied, scores, tuned.best, name, ax)


def _steps(values: list[Any]) -> "pd.Categorical[str]":
    """Values as ordered labels: numbers rising, then whatever else was tried."""
    distinct = {repr(value): value for value in values}
    numbers = sorted(value for value in distinct.values() if isinstance(value, Real))
    ordered = numbers + [value for value in distinct.values() if not isinstance(value, Real)]
    labels = [wording.setting(value) for value in ordered]
    if len(set(labels)) < len(labels):
        labels = list(map(repr, ordered))
    position = {repr(value): code for code, value in enumerate(ordered)}
    codes = [position[repr(value)] for value in values]
    return pd.Categorical.from_codes(codes, pd.Index(labels))


def _surface(
    varied: pd.DataFrame, means: pd.Series, chosen: int, name: str, rising: bool, target: Target
) -> Axes:
    across, down = varied["penalty"].cat, varied["mixture"].cat
    grid = np.full((len(down.categories), len(across.categories)), np.nan)
    grid[down.codes, across.codes] = means
    ax = canvas(target, 4.8, max(3.3, 1.4 + 0.2 * len(grid)))
    # The heaviest penalties score like guessing, and would leave the rest all one shade.
    low, high = np.nanquantile(grid, [0.25, 1] if rising else [0, 0.75])
    colours = style.SEQUENTIAL if rising else style.SEQUENTIAL.reversed()
    pad = 0.001 * (low == high)
    mesh = shade(ax, grid, colours, Normalize(low - pad, high + pad * (not rising)))
    bar = ax.figure.colorbar(mesh, ax=ax, label=name, extend="min" if rising else "max")
    bar.ax.ticklabel_format(useOffset=False)
    bar.ax.spines[:].set(color=style.MUTED, linewidth=0.5)
    corner = (across.codes[chosen] - 0.5, down.codes[chosen] - 0.5)
    ax.add_patch(Rectangle(corner, 1, 1, fill=False, color=style.RED, lw=2, clip_on=False))
    ax.set_yticks(range(len(grid)), list(down.categories))
    _label_steps(ax, varied["penalty"], chosen)
    ax.tick_params(axis="x", length=3)
    ax.set(xlabel="penalty (outlined: chosen)", ylabel="mixture (0 is ridge, 1 the lasso)")
    return ax


def _curves(
    varied: pd.DataFrame, scores: pd.DataFrame, chosen: int, name: str, target: Target
) -> Axes:
    along = str(varied.nunique().idxmax())
    rest = varied.drop(columns=along).sort_values(list(varied.columns.drop(along)))
    keys = pd.Series([wording.settings(dict(row)) for _, row in rest.iterrows()], rest.index)
    curves = list(scores.assign(step=varied[along].cat.codes).groupby(keys[scores.index]))
    curves.sort(key=lambda curve: list(keys).index(curve[0]))
    names = [style.label(key, 48, 1) for key, _ in curves if key]
    columns = 2 if style.text_width(names) < 1.5 else 1
    ax = canvas(target, 4.8, 3.3 + style.legend_height(names, columns))
    lines = []
    for position, (_, curve) in enumerate(curves):
        curve = curve.sort_values("step")
        x = curve["step"] + 0.2 * (position - (len(curves) - 1) / 2) / len(curves)
        look = style.line_style(position)
        low, high = curve["mean"] - curve["std_error"], curve["mean"] + curve["std_error"]
        ax.vlines(x, low, high, color=look["color"], linewidth=0.9)
        lines += ax.plot(x, curve["mean"], marker="o", markersize=3.5, **look)
        if chosen in curve.index:
            ring = {"ms": 11, "mfc": "none", "mec": style.INK, "zorder": 4}
            ax.plot(x[chosen], curve["mean"][chosen], "o", **ring)  # type: ignore[arg-type]
    _label_steps(ax, varied[along], chosen)
    if scores["mean"].between(1 - 1e-9, 1).all():
        ax.set_ylim(0.99, 1.001)  # Perfect throughout: matplotlib would centre the axis on 1.
    ax.grid(axis="y", color=style.RULE)
    ax.ticklabel_format(axis="y", useOffset=False)
    ax.set(xlabel=f"{along} (circled: chosen)", ylabel=f"{name} ± SE")
    if names:
        style.legend_below(ax, lines, names, columns)
    return ax


def _label_steps(ax: Axes, steps: pd.Series, chosen: int) -> None:
    """Label as many of the steps as fit side by side, the `chosen` candidate's among them."""
    labels = [style.label(value, 14, 1) for value in steps.cat.categories]
    most = min(MOST_TICKS, int(3.2 / (style.text_width(labels) + 0.1)))
    every = math.ceil(len(labels) / most)
    first = int(steps.cat.codes[chosen]) % every
    ax.set_xticks(range(first, len(labels), every), labels[first::every])
