"""Matrices drawn as shaded cells."""

from collections.abc import Callable, Iterable

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.collections import QuadMesh
from matplotlib.colors import Colormap, Normalize

from mushstat import formatting
from mushstat.arrays import Array, Floats
from mushstat.report.plots import style
from mushstat.report.plots.style import Target, canvas, styled

# Past this many columns the cells are too small for numbers, and a colour bar stands in.
MOST_NUMBERED = 30
MEASURES = {
    "theils_u": ("Theil's U", "Variable known", "Variable explained"),
    "cramers_v": ("Cramér's V", "", ""),
}


@styled
def associations(matrix: pd.DataFrame, ax: Target = None) -> Axes:
    """A matrix of associations from -1 to 1. ``matrix.attrs["measure"]`` names the axes."""
    values = matrix.to_numpy(dtype=float, na_value=np.nan)
    numbered = len(matrix.columns) <= MOST_NUMBERED
    cell = float(np.clip(3 / max(matrix.shape), 0.27, 0.7)) if numbered else 0.16
    axes = _labelled_grid(ax, matrix.index, matrix.columns, cell, cell)
    signed = bool((values < 0).any())
    colours = style.DIVERGING if signed else style.SEQUENTIAL
    mesh = shade(axes, values, colours, Normalize(-1 if signed else 0, 1))
    if numbered:
        write_cells(axes, mesh, values, _two_digits, 9 if cell > 0.4 else 7.5)
    else:
        axes.figure.colorbar(mesh, ax=axes, shrink=0.4)
    name, across, down = MEASURES.get(matrix.attrs.get("measure", ""), ("", "", ""))
    named = matrix.attrs.get("measures", {})
    if named and all(set(row.values()) == {"pearson_r"} for row in named.values()):
        return style.entitle(axes, "Pearson's r")
    axes.set(xlabel=across, ylabel=down)
    return style.entitle(axes, name, "With a numeric variable, η or r" if name else "")


@styled
def confusion(counts: pd.DataFrame, ax: Target = None, weights: pd.DataFrame | None = None) -> Axes:
    """Counts with the truth in rows, shaded by their share of the row, or that of `weights`."""
    values = counts.to_numpy()
    totals = values if weights is None else weights.to_numpy()
    shares = totals / np.maximum(totals.sum(axis=1, keepdims=True), 1e-300)
    needed = 0.1 + 0.068 * len(f"{values.max():,}")
    roomy = 2.4 / len(values)
    axes = _labelled_grid(ax, counts.index, counts.columns, max(roomy, needed), max(roomy, 0.27))
    mesh = shade(axes, shares, style.SEQUENTIAL, Normalize(0, 1))
    if len(values) <= 4:
        cells = zip(values.flat, shares.flat, strict=True)
        texts = [f"{count:,}\n{formatting.percent(share)}" for count, share in cells]
        write_cells(axes, mesh, np.reshape(texts, values.shape), str, 10)
    elif len(values) <= MOST_NUMBERED:
        write_cells(axes, mesh, values, lambda count: f"{count:,}" if count else "", 8)
    else:
        axes.figure.colorbar(mesh, ax=axes, shrink=0.4, label="Share of the true class")
    axes.set(xlabel="Predicted class", ylabel="True class")
    return axes


def shade(ax: Axes, values: Floats, colours: Colormap, scale: Normalize) -> QuadMesh:
    """Fill a cell for each value, centred on whole numbers, with the first row on top."""
    across, down = (np.arange(size + 1) - 0.5 for size in values.shape[::-1])
    mesh = ax.pcolormesh(
        across, down, values, cmap=colours, norm=scale, edgecolors="white", linewidth=0.5
    )
    ax.set_ylim(down[-1], down[0])
    ax.spines[:].set_visible(False)
    ax.tick_params(length=0)
    return mesh


def write_cells(
    ax: Axes, mesh: QuadMesh, values: Array, text_of: Callable[..., str], size: float
) -> None:
    """Write each value on its cell of `mesh`, in white where the cell is dark."""
    colours = mesh.to_rgba(np.ma.filled(mesh.get_array(), 0))  # type: ignore[arg-type]
    is_dark = colours[..., :3] @ [0.299, 0.587, 0.114] < 0.5
    for (row, column), value in np.ndenumerate(values):
        if text := text_of(value):
            colour = "white" if is_dark[row, column] else style.INK
            look = {"ha": "center", "va": "center", "size": size, "in_layout": False}
            ax.text(column, row, text, color=colour, **look)  # type: ignore[arg-type]


def column_labels(names: Iterable[object], cell: float) -> tuple[list[str], bool]:
    """Labels for columns `cell` inches wide, and whether they must be turned upright to fit."""
    names = list(names)
    room = int(cell / style.CHARACTER)
    words = [word for name in names for word in str(name).split()]
    if room > 1 and all(len(word) <= room for word in words):
        across = style.distinct_labels(names, room, 3)
        if style.text_width(across) <= cell:
            return across, False
    return style.distinct_labels(names, lines=_lines_in(cell)), True


def _labelled_grid(
    target: Target, rows: pd.Index, columns: pd.Index, width: float, height: float
) -> Axes:
    """Axes with a labelled row and column for each name, and cells of the given inches."""
    down = style.distinct_labels(rows, lines=_lines_in(height))
    across, upright = column_labels(columns, width)
    below = style.text_width(across) if upright else style.text_height(across)
    ax = canvas(
        target,
        0.7 + style.text_width(down) + max(width * len(across), 2.6),
        0.8 + below + max(height * len(down), 2.4),
    )
    ax.set_yticks(range(len(down)), down)
    ax.set_xticks(range(len(across)), across, rotation=90 if upright else 0)
    return ax


def _lines_in(inches: float) -> int:
    return 2 if inches > 0.36 else 1


def _two_digits(value: float) -> str:
    text = formatting.score(round(value, 2), 2)
    return text.replace("0.", ".").replace(".00", "" if abs(value) >= 0.5 else "0")
