"""``cut`` and ``lump``: fewer levels from a number or a factor, held as plain data."""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from mushstat.arrays import Floats, Ints
from mushstat.data.columns import codes_of, levels_of, recode
from mushstat.data.dates import Dates
from mushstat.data.labels import find_levels
from mushstat.errors import MushstatError, check_flag, check_whole, listing, show

OTHER = "Other"
MAX_INTERVALS = 1_000


@dataclass(frozen=True)
class Intervals:
    """R's ``cut``. Without `labels` the result is each interval's number, from 1."""

    breaks: tuple[float, ...]
    labels: tuple[str, ...]
    right: bool
    include_lowest: bool
    is_ordered: bool

    def apply(self, x: pd.Series, is_training: bool) -> pd.Series:
        """Each value's interval. A new value outside them all gets a level that training lacks."""
        values, n_intervals = x.to_numpy(), len(self.breaks) - 1
        place = np.searchsorted(self.breaks, values, "left" if self.right else "right") - 1
        if self.include_lowest:
            place[values == self.breaks[0]], place[values == self.breaks[-1]] = 0, n_intervals - 1
        is_outside = ((place < 0) | (place == n_intervals)) & ~np.isnan(values)
        strays, stray = np.unique(values[is_outside], return_inverse=True)
        if len(strays) and (is_training or not self.labels):
            is_on_edge = np.isin(strays, self.breaks).all()
            raise MushstatError(
                f"no interval holds {listing(strays, 3)}, which R would make missing. "
                + ("Add include.lowest=TRUE" if is_on_edge else "Add -Inf or Inf to the breaks")
                + ", or leave out such rows."
            )
        if not self.labels:
            return pd.Series(place + 1.0, x.index).mask(x.isna())
        place[is_outside], place[np.isnan(values)] = n_intervals + stray, -1
        labels = [*self.labels, *(f"{value:.12g} (outside the breaks)" for value in strays)]
        return recode(x, place, labels, list(dict.fromkeys(labels)), self.is_ordered)


def learn_cut(
    x: Floats,
    dates: Dates | None,
    breaks: int | Sequence[float],
    labels: Sequence[Hashable] | bool | None = None,
    include_lowest: bool = False,
    right: bool | None = None,
    dig_lab: int = 3,
    ordered_result: bool = False,
) -> Intervals:
    """``cut(x, breaks)``. As in R, an interval of dates holds its first day and is named by it."""
    right = dates is None if right is None else check_flag("right", right)
    include_lowest = check_flag("include.lowest", include_lowest)
    edges = _given_breaks(breaks) if isinstance(breaks, list) else _even_breaks(x, breaks)
    if labels is None and dates:
        names = [str(dates.shown(edge)) for edge in edges[:-1]]
    elif labels is None:
        names = _interval_names(
            edges, right, include_lowest, check_whole("dig.lab", dig_lab, 1, 17)
        )
    elif labels is False:
        names = []
    elif isinstance(labels, list) and len(labels) == len(edges) - 1:
        names = list(map(str, labels))
    else:
        raise MushstatError(
            f"labels must be FALSE or name each of the {len(edges) - 1} intervals; got "
            f"{show(labels)}."
        )
    if not isinstance(breaks, list):
        # The ends are only where training's values happened to stop.
        edges = [-np.inf, *edges[1:-1], np.inf]
    is_ordered = check_flag("ordered_result", ordered_result)
    return Intervals(tuple(edges), tuple(names), right, include_lowest, is_ordered)


def _given_breaks(breaks: list[float]) -> list[float]:
    are_numbers = all(isinstance(x, int | float) and not np.isnan(x) for x in breaks)
    if not are_numbers or not 2 <= len(set(breaks)) == len(breaks):
        raise MushstatError(
            f"breaks must be two or more different numbers or dates; got {listing(breaks)}."
        )
    return sorted(map(float, breaks))


def _even_breaks(x: Floats, n_intervals: object) -> list[float]:
    """Intervals of equal width, with the ends moved out by a thousandth of the range."""
    n_breaks = check_whole("breaks, if it is no list,", n_intervals, 2, MAX_INTERVALS) + 1
    low, high = float(x.min()), float(x.max())
    margin = (high - low or abs(low) or 1) / 1000
    edges = np.linspace(*((low, high) if low < high else (low - margin, high + margin)), n_breaks)
    return [low - margin, *edges[1:-1].tolist(), high + margin]


def _interval_names(edges: list[float], right: bool, is_closed: bool, digits: int) -> list[str]:
    """``(0,10]``, with the fewest digits that tell the breaks apart."""
    for shown in range(digits, 18):
        ends = [f"{edge + 0:.{shown}g}".replace("inf", "Inf") for edge in edges]
        if len(set(ends)) == len(ends):
            break
    if ends[0] == "-Inf" and ends[-1] == "Inf":
        ends[-1] = " Inf"  # R pads the two to one width.
    opening, closing = "(]" if right else "[)"
    names = [f"{opening}{ends[at]},{ends[at + 1]}{closing}" for at in range(len(ends) - 1)]
    if is_closed:
        names[0] = f"[{names[0][1:]}"
        names[-1] = f"{names[-1][:-1]}]"
    return names


@dataclass(frozen=True)
class CommonLevels:
    """What ``lump`` keeps, and whether training had any case of `OTHER`."""

    levels: tuple[Hashable, ...]
    has_other: bool

    def apply(self, factor: pd.Series) -> pd.Series:
        """Every other level as `OTHER`. If training had no such case, they stay unseen."""
        own, kept = levels_of(factor).tolist(), list(map(str, self.levels))
        labels = [
            kept[at] if at >= 0 else OTHER if self.has_other else str(level)
            for level, at in zip(own, find_levels(own, self.levels), strict=True)
        ]
        return recode(factor, codes_of(factor), labels, list(dict.fromkeys(kept + labels)), False)


def learn_lump(x: pd.Series, counts: Ints, n: int) -> CommonLevels:
    """``lump(x, n)``: the `n` levels with most cases and any that tie, as forcats' fct_lump_n."""
    codes, levels = codes_of(x), levels_of(x).tolist()
    cases = np.bincount(codes[codes >= 0], counts[codes >= 0], len(levels))
    least = np.sort(cases)[-check_whole("n", n, 1) :].min(initial=np.inf)
    is_kept = (cases >= max(least, 1)) & (np.array(levels, dtype=object) != OTHER)
    kept = tuple(level for level, keep in zip(levels, is_kept, strict=True) if keep)
    return CommonLevels(kept, bool(cases[~is_kept].any()))
