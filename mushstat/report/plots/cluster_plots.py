"""Plots of a clustering: how many clusters, how well they part, and where they lie."""

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator, StrMethodFormatter
from numpy.typing import ArrayLike

from mushstat.report.plots import style
from mushstat.report.plots.style import Target, canvas, styled


@styled
def elbow(scores: pd.DataFrame, ax: Target = None) -> Axes:
    """The ``inertia`` of `scores` against its index, the number of clusters."""
    axes = _by_k(scores["inertia"], ax)
    axes.set_ylabel("Within-cluster sum of squares")
    axes.yaxis.set_major_formatter(StrMethodFormatter("{x:,.10g}"))
    return axes


@styled
def silhouette_scores(scores: pd.DataFrame, ax: Target = None) -> Axes:
    """The mean ``silhouette`` of `scores` against its index, the number of clusters."""
    axes = _by_k(scores["silhouette"], ax)
    axes.set_ylabel("Mean silhouette (higher is better)")
    return axes


@styled
def silhouette_diagram(silhouettes: ArrayLike, labels: ArrayLike, ax: Target = None) -> Axes:
    """Each row's silhouette, sorted within its cluster. Rows without one are left out."""
    rows = pd.DataFrame({"width": np.asarray(silhouettes, float), "cluster": np.asarray(labels)})
    rows = rows.dropna()
    clusters = list(rows.groupby("cluster")["width"])
    names = [f"{style.label(name, lines=1)} (n = {len(widths):,})" for name, widths in clusters]
    axes = canvas(ax, 4 + style.text_width(names), max(4, 3.4 + 0.17 * len(clusters)))
    # The gap alone keeps the labels of two small clusters apart.
    gap = len(rows) * 0.06
    start, middles = 0.0, []
    for position, (_, widths) in enumerate(clusters):
        ranked = np.sort(widths.to_numpy())[::-1]
        edges = start + np.arange(len(ranked) + 1)
        colour = style.line_style(position)["color"]
        axes.fill_betweenx(edges, np.append(ranked, ranked[-1]), step="post", color=colour, lw=0)
        middles.append(edges.mean())
        start = edges[-1] + gap
    axes.set_yticks(middles, names)
    axes.tick_params(axis="y", length=0)
    axes.invert_yaxis()
    axes.xaxis.set_major_locator(MaxNLocator(6, steps=[1, 2, 5, 10]))
    mean = rows["width"].mean()
    axes.axvline(mean, color=style.INK, linestyle="dashed", linewidth=1)
    axes.set(xlabel=f"Silhouette (dashed: the mean, {mean:.2f})", ylabel="Cluster")
    return axes


@styled
def projection(coordinates: pd.DataFrame, labels: ArrayLike, ax: Target = None) -> Axes:
    """The rows on two principal components, whose shares are ``attrs["explained"]``."""
    points = pd.DataFrame(np.asarray(coordinates, float)[:, :2], columns=["x", "y"])
    clusters = list(points.groupby(np.asarray(labels)))
    names = [f"Cluster {style.label(name, 12, 1)}" for name, _ in clusters]
    axes = canvas(ax, 5, 4 + style.legend_height(names, columns=3))
    size = float(np.clip(12_000 / max(len(points), 1), 3, 20))
    handles = []
    for position, (_, members) in enumerate(clusters):
        look = style.point_style(position)
        distinct = members.drop_duplicates()
        axes.scatter(distinct["x"], distinct["y"], size, alpha=0.6, linewidths=0, **look)
        handles += axes.plot([], [], linestyle="none", **look)
    first, second = (f"({share:.0%} of variance)" for share in coordinates.attrs["explained"])
    axes.set(xlabel=f"First component {first}", ylabel=f"Second component {second}")
    style.legend_below(axes, handles, names, columns=3)
    return axes


def _by_k(values: pd.Series, target: Target) -> Axes:
    ax = canvas(target, 4.6, 3.3)
    ax.plot(values.index, values.to_numpy(), marker="o", color=style.BLUE)
    ax.xaxis.set_major_locator(MaxNLocator(12, integer=True, min_n_ticks=1))
    ax.grid(axis="y", color=style.RULE)
    ax.set_xlabel("Number of clusters, k")
    return ax
