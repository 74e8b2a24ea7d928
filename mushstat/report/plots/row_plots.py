"""Charts with a labelled row for each method, predictor or level."""

from collections.abc import Iterable, Mapping
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.colors import LinearSegmentedColormap, Normalize, to_rgba
from matplotlib.lines import Line2D
from matplotlib.markers import CARETLEFT, CARETRIGHT
from matplotlib.ticker import LogLocator, MaxNLocator, NullLocator, PercentFormatter

from mushstat import formatting
from mushstat.arrays import Floats, Ints
from mushstat.inference.scales import Scale
from mushstat.outcomes.outcome import Outcome
from mushstat.report import wording
from mushstat.report.plots import style
from mushstat.report.plots.heat_maps import MOST_NUMBERED, column_labels, shade, write_cells
from mushstat.report.plots.style import Target, canvas, styled

# Ratios beyond this, or below its inverse, are off the scale.
GREATEST_RATIO = 1e8
WIDEST_LABEL = 40
MOST_GROUPS_NAMED = 40


class _Rows(NamedTuple):
    """The labels from top to bottom, and which of them are the table's rows, not headings."""

    labels: list[str]
    positions: Ints
    bold: list[int]


@styled
def comparison(scores: pd.DataFrame, ax: Target = None) -> Axes:
    """Each method's ``estimate`` of ``attrs["metric"]``, as a dot on its interval."""
    rows = _plain_rows(scores.index)
    axes = _row_axes(ax, rows, margin=0.6, least=0.3)
    _dots(axes, rows.positions, scores)
    metric = scores.attrs["metric"]
    figures = (wording.metric_format(metric, row)(row["estimate"]) for _, row in scores.iterrows())
    _margin(axes, rows.positions, figures)
    name = wording.capital(wording.metric_name(metric))
    axes.set_xlabel(style.label(f"{name}, with {wording.interval(scores.attrs['level'])}", 40))
    return axes


@styled
def importance(table: pd.DataFrame, impurity: str, ax: Target = None) -> Axes:
    """A bar for each ``importance``: its share of the `impurity`, or with an interval, a loss."""
    axes, rows = _bars(ax, table["importance"])
    measure = f"Share of the fall in {impurity}"
    if "conf_low" in table:
        axes.hlines(rows.positions, table["conf_low"], table["conf_high"], color=style.INK, lw=1)
        measure = f"Rise in {wording.metric_name(table.attrs['metric'])} when shuffled"
    axes.set_xlabel(style.label(measure, 40))
    return axes


@styled
def class_sizes(sizes: pd.Series, ax: Target = None) -> Axes:
    """A bar for the cases of each class, or for its weighted share."""
    axes = _bars(ax, sizes)[0]
    axes.set_xlabel("Weighted share" if sizes.dtype.kind == "f" else "Cases")
    return axes


@styled
def forest(table: pd.DataFrame, scale: Scale, ax: Target = None, *, spans: bool = False) -> Axes:
    """A forest plot of ``estimate`` by ``variable`` and ``level``; logarithmic for ratios.

    A ``reference`` level is a hollow dot. An estimate off the scale is an arrowhead. With
    `spans`, the margin has each interval too.
    """
    records = table.to_dict("records")
    headings = [(f"{r['class']}: " if "class" in r else "") + wording.term(r) for r in records]
    # One label of two lines doubles the height of every row, so they wrap only if they must.
    rows = _grouped_rows(headings, table["level"], WIDEST_LABEL)
    figures = ["reference" if r["reference"] else _figure(r, scale, spans) for r in records]
    axes = _row_axes(ax, rows, margin=max(0.8, style.text_width(figures, 8.5) + 0.15))
    values = table[["estimate", "conf_low", "conf_high"]].astype(float)
    low, high = (_ratio_axis if scale.is_ratio else _difference_axis)(axes, values.to_numpy())
    axes.axvline(scale.null, color=style.MUTED, linewidth=0.8)
    y, estimate, is_reference = rows.positions, values["estimate"], table["reference"].to_numpy()
    inside = estimate.where(estimate.between(low, high) & ~is_reference)
    _dots(axes, y, values.clip(low, high).assign(estimate=inside))
    nulls = np.full(is_reference.sum(), scale.null)
    axes.plot(nulls, y[is_reference], "o", color=style.MUTED, mfc="white")
    for edge, off, arrow in ((low, estimate < low, CARETLEFT), (high, estimate > high, CARETRIGHT)):
        axes.plot(np.full(off.sum(), edge), y[off], marker=arrow, ms=7, ls="", c=style.RED)
    _margin(axes, y, figures)
    axes.set_xlabel(wording.capital(scale.noun) + " (logarithmic scale)" * scale.is_ratio)
    return axes


def _figure(row: Mapping[Any, Any], scale: Scale, spans: bool) -> str:
    return formatting.with_span(row, scale.format(row)) if spans else scale.figure(row)


def is_off_scale(estimates: pd.Series, scale: Scale) -> pd.Series:
    """Which estimates `forest` cannot draw as dots."""
    if scale.is_ratio:
        return estimates.gt(GREATEST_RATIO) | estimates.lt(1 / GREATEST_RATIO)
    return estimates.abs().eq(np.inf)


@styled
def by_level(table: pd.DataFrame, outcome: Outcome, what: str, target: Target = None) -> Axes:
    """A `level_table` of `what`: each share or mean with its interval, or the classes' shares."""
    rows = _grouped_rows(table.index.get_level_values(0), table.index.get_level_values(1))
    if outcome.width > 2:
        return _class_shares(table, rows, target)
    ax = _row_axes(target, rows, margin=0.8)
    _dots(ax, rows.positions, table)
    ax.axvline(table.attrs["overall"], color=style.MUTED, linewidth=0.8, linestyle="dashed")
    _margin(ax, rows.positions, (f"n = {n:,}" for n in table["n"]))
    if outcome.event is None:
        # The interval of a level with two cases would squeeze all the others.
        means = table["estimate"]
        steady = [*means, *table.loc[table["n"] >= 5, ["conf_low", "conf_high"]].stack().dropna()]
        if pad := 0.06 * np.ptp(steady):
            ax.set_xlim(min(steady) - pad, max(steady) + pad)
        ax.xaxis.set_major_locator(MaxNLocator(4, steps=[1, 2, 2.5, 5, 10]))
    else:
        top = min(1.0, 1.1 * table["conf_high"].max())
        ax.set_xlim(-0.03 * top, 1.03 * top)
        ax.xaxis.set_major_formatter(PercentFormatter(1))
        what = f"share {wording.quoted(style.label(outcome.event, lines=1))}"
    name = style.label(wording.capital(what), 40)
    ax.set_xlabel(f"{name}\n(dashed: among all cases)")
    return ax


def _bars(target: Target, values: pd.Series) -> tuple[Axes, _Rows]:
    rows = _plain_rows(values.index)
    ax = _row_axes(target, rows, width=2.6)
    ax.barh(rows.positions, values, height=0.62, color="#7db8dc")
    ax.xaxis.set_major_locator(MaxNLocator(4, steps=[1, 2, 5, 10]))
    ax.axvline(0, color=style.MUTED, linewidth=0.8)
    return ax, rows


@styled
def random_effects(table: pd.DataFrame, ax: Target = None) -> Axes:
    """A caterpillar plot: each ``level``'s ``estimate`` on its interval, the highest first."""
    ranked = table.sort_values("estimate", ascending=False, kind="stable")
    if len(ranked) <= MOST_GROUPS_NAMED:
        rows = _plain_rows(pd.Index(ranked["level"]))
        axes = _row_axes(ax, rows, least=0.17)
        _dots(axes, rows.positions, ranked)
    else:
        # Evenly through the ranks, as many as can be told apart.
        ranks = np.unique(np.linspace(0, len(ranked) - 1, 1000).round().astype(int))
        axes, shown = canvas(ax, 4.4, 4.4), ranked.iloc[ranks]
        axes.hlines(ranks + 1, shown["conf_low"], shown["conf_high"], color="#7db8dc", lw=0.7)
        axes.plot(shown["estimate"].to_numpy(), ranks + 1, ".", color=style.BLUE, ms=3)
        axes.set(ylabel="Rank of the group", ylim=(1.02 * len(ranked), -0.02 * len(ranked)))
    axes.axvline(0, color=style.MUTED, linewidth=0.8)
    axes.set_xlabel(style.label(f"Difference from the average group, {table.attrs['scale']}", 44))
    return axes


def _class_shares(counts: pd.DataFrame, rows: _Rows, target: Target) -> Axes:
    cell = max(2.8 / len(counts.columns), 0.26)
    across, upright = column_labels(counts.columns, cell)
    below = style.text_width(across) if upright else style.text_height(across)
    ax = _row_axes(target, rows, margin=0.8, width=cell * len(across), below=below)
    shares = np.full((len(rows.labels), len(across)), np.nan)
    shares[rows.positions] = counts.div(counts.sum(axis=1), axis=0)
    mesh = shade(ax, shares, style.SEQUENTIAL, Normalize(0, 1))
    if len(across) <= MOST_NUMBERED:
        write_cells(ax, mesh, shares, lambda s: f"{100 * s:.0f}" if s >= 0.005 else "", 8)
    ax.grid(False)
    ax.set_xticks(range(len(across)), across, rotation=90 if upright else 0)
    _margin(ax, rows.positions, (f"n = {n:,.0f}" for n in counts.sum(axis=1)))
    ax.set_xlabel("Per cent of the level's cases in each class")
    return ax


@styled
def explanation(
    values: Floats,
    names: list[str],
    cells: list[pd.Series | None],
    quantity: str,
    top: int,
    ax: Target = None,
) -> Axes:
    """Shapley `values` by row and predictor, then the baseline: bars for one row, else dots.

    `cells` are each predictor's values. Those past the `top` predictors are added up.
    """
    order = np.argsort(-np.abs(values[:, :-1]).mean(axis=0), kind="stable")
    kept, others = order[:top], order[top:]
    lines = [(names[at], cells[at], values[:, at]) for at in kept]
    if len(others):
        lines.append((f"{len(others):,} more", None, values[:, others].sum(axis=1)))
    title = style.label(f"Change in the {quantity}", 44, lines=1)
    if len(values) == 1:
        labels = [n if own is None else f"{n}: {_cell(own.iloc[0])}" for n, own, _ in lines]
        parts, rows = np.ravel([line[2] for line in lines]), _plain_rows(pd.Index(labels))
        write = formatting.estimate_format(np.abs(parts).max(), np.nan, np.nan)
        ends = formatting.estimate_format(
            max(abs(values[0, -1]), abs(values.sum())), np.nan, np.nan
        )
        axes = _row_axes(ax, rows, margin=0.7, below=0.2)
        axes.barh(rows.positions, parts, 0.62, color=np.where(parts > 0, style.RED, style.BLUE))
        _margin(axes, rows.positions, ("+" * int(x > 0) + write(x) for x in parts))
        title += f"\nFrom the baseline, {ends(values[0, -1])}, to {ends(values.sum())}"
    else:
        axes = _row_axes(
            ax, _plain_rows(pd.Index([line[0] for line in lines])), width=3.2, below=0.3, least=0.28
        )
        _swarms(axes, [line[1:] for line in lines])
    axes.axvline(0, color=style.MUTED, linewidth=0.8)
    axes.xaxis.set_major_locator(MaxNLocator(4, steps=[1, 2, 5, 10]))
    axes.set_xlabel(title)
    return axes


def _cell(value: Any) -> str:
    if pd.isna(value):
        return "missing"
    return f"{value:.6g}" if isinstance(value, float) else str(value).removesuffix(" 00:00:00")


def _swarms(ax: Axes, lines: list[tuple[pd.Series | None, Floats]]) -> None:
    """A strip of dots for each line, coloured by the rank of its cells if they are numbers."""
    colours = LinearSegmentedColormap.from_list("ranks", [style.BLUE, "#c9c2c9", style.RED])
    for position, (cells, parts) in enumerate(lines):
        y = position + np.random.default_rng(position).uniform(-0.28, 0.28, len(parts))
        ranks = np.full(len(parts), np.nan)
        if cells is not None and cells.dtype.kind in "biufM":
            ranks = cells.rank(method="dense").to_numpy(float, na_value=np.nan) - 1
            ranks /= np.fmax.reduce(ranks, initial=1)
        shades = np.where(np.isnan(ranks)[:, None], to_rgba(style.INK), colours(ranks))
        ax.scatter(parts, y, 9, shades, alpha=0.75, linewidths=0)
    keys = [Line2D([], [], color=c, marker="o", ls="") for c in (style.BLUE, style.RED, style.INK)]
    style.legend_below(ax, keys, ["Low", "High", "No number"], 3)


def _plain_rows(names: pd.Index) -> _Rows:
    return _Rows(style.distinct_labels(names), np.arange(len(names)), [])


def _grouped_rows(
    variables: Iterable[str], levels: Iterable[str], width: int = style.LABEL_CHARACTERS
) -> _Rows:
    """A heading for each variable over its levels. One with no level is its own row."""
    labels: list[str] = []
    positions, bold, previous = [], [], None
    for variable, level in zip(variables, levels, strict=True):
        if variable != previous:
            bold.append(len(labels))
            labels.append(variable)
        if variable == previous or level != "":
            labels.append(level)
        positions.append(len(labels) - 1)
        previous = variable
    return _Rows(style.distinct_labels(labels, width), np.array(positions, dtype=int), bold)


def _row_axes(
    target: Target,
    rows: _Rows,
    *,
    margin: float = 0,
    width: float = 2.8,
    below: float = 0,
    least: float = 0.2,
) -> Axes:
    """Axes `width` inches wide, with `margin` at their right and rows `least` inches apart."""
    step = max(least, style.text_height(rows.labels) + 0.03)
    headings = style.text_width((rows.labels[row] for row in rows.bold), weight="bold")
    beside = 0.3 + max(style.text_width(rows.labels), headings, 0.8) + margin
    ax = canvas(target, beside + width, 1.2 + below + step * len(rows.labels))
    ax.set_yticks(range(len(rows.labels)), rows.labels)
    ax.set_ylim(len(rows.labels) - 0.4, -0.6)
    labels = ax.get_yticklabels()
    for position in rows.bold:
        labels[position].set_fontweight("bold")
        if position:
            ax.axhline(position - 0.5, color=style.RULE, linewidth=0.6)
    ax.spines["left"].set_visible(False)
    ax.tick_params(axis="y", length=0)
    ax.xaxis.set_major_locator(MaxNLocator(5, steps=[1, 2, 2.5, 5, 10]))
    ax.ticklabel_format(axis="x", useOffset=False)
    ax.grid(axis="x", color=style.RULE, linewidth=0.6)
    if len(rows.labels) > 45:
        ax.tick_params(axis="x", top=True, labeltop=True)
    return ax


def _dots(ax: Axes, y: Ints, table: pd.DataFrame) -> None:
    ax.hlines(y, table["conf_low"], table["conf_high"], color=style.BLUE, linewidth=1.3)
    ax.plot(table["estimate"].to_numpy(), y, "o", color=style.BLUE)


def _margin(ax: Axes, y: Ints, texts: Iterable[str]) -> None:
    """Write a figure to the right of each row."""
    for position, text in zip(y, texts, strict=True):
        ax.annotate(
            text,
            (1, position),
            (7, 0),
            xycoords=ax.get_yaxis_transform(),
            textcoords="offset points",
            va="center",
            color=style.MUTED,
            size=8.5,
        )


def _ratio_axis(ax: Axes, values: Floats) -> tuple[float, float]:
    """Make the x axis logarithmic, wide enough for the finite ratios within reason."""
    finite = np.append(values[np.isfinite(values) & (values > 0)], [0.8, 1.25])
    powers = np.log10(finite.clip(1 / GREATEST_RATIO, GREATEST_RATIO))
    first, last = powers.min(), powers.max()
    low, high = 10 ** (first - 0.07 * (last - first)), 10 ** (last + 0.07 * (last - first))
    ax.set(xscale="log", xlim=(low, high))
    if last - first < 0.7:
        ax.xaxis.set_major_locator(MaxNLocator(4, steps=[1, 2, 2.5, 5, 10]))
    elif last - first < 2.2:
        ax.xaxis.set_major_locator(LogLocator(subs=(1, 2, 5)))
    else:
        every = int(np.ceil((last - first) / 4))
        steps = np.arange(np.ceil(first / every), np.floor(last / every) + 1)
        ax.set_xticks(10 ** (every * steps))
    ax.xaxis.set_minor_locator(NullLocator())
    ax.xaxis.set_major_formatter(lambda value, _: formatting.round_number(value))
    return low, high


def _difference_axis(ax: Axes, values: Floats) -> tuple[float, float]:
    """Make the x axis wide enough for 0 and the finite differences."""
    finite = np.append(values[np.isfinite(values)], 0)
    pad = 0.07 * np.ptp(finite) or 1
    ax.set_xlim(finite.min() - pad, finite.max() + pad)
    ax.xaxis.set_major_locator(MaxNLocator(4, steps=[1, 2, 2.5, 5, 10]))
    return ax.get_xlim()
