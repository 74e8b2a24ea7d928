"""One column counted against a grouping: what Table 1, level shares and quality checks read."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy import special

from mushstat.arrays import Bools, Ints
from mushstat.stats.bootstrap import degrees_of_freedom
from mushstat.stats.crosstabs import crosstab
from mushstat.stats.intervals import clump_size
from mushstat.stats.weighted import weighted_quantile

MISSING = "(missing)"


@dataclass(frozen=True, eq=False)
class Breakdown:
    """A column's cases by value and group.

    Attributes
    ----------
    values
        The levels that occur, in their order, or the distinct numbers, ascending.
    table
        The cases, with a row for each value and a column for each group.
    missing
        The cases of each group that have no value.
    """

    values: pd.Index
    table: Ints
    missing: Ints
    is_number: bool
    is_ordered: bool

    @property
    def is_mostly_unique(self) -> bool:
        """Whether this is a factor of names or free text: over 20 levels, most of one case."""
        singletons = np.count_nonzero(self.table.sum(axis=1) == 1)
        mostly_single = bool(2 * singletons > self.table.sum())
        return not self.is_number and len(self.values) > 20 and mostly_single


def grouping(frame: pd.DataFrame, by: str | None) -> pd.Categorical:
    """The factor `by`, or one group of all rows."""
    if by is None:
        overall = pd.CategoricalDtype(["overall"])
        return pd.Categorical.from_codes(np.zeros(len(frame), np.int8), dtype=overall)
    return pd.Categorical(frame[by])


def break_down(column: pd.Series, counts: Ints, groups: pd.Categorical) -> Breakdown:
    """Count a categorical or float column within `groups`. Rows without a group are left out."""
    factor = pd.Categorical(column)
    # Missing values take the first row of the table.
    shape = len(factor.categories) + 1, len(groups.categories)
    table = crosstab(factor.codes.astype(np.intp) + 1, groups.codes, counts, shape)
    occurs = np.flatnonzero(table[1:].any(axis=1))
    is_number = not isinstance(column.dtype, pd.CategoricalDtype)
    return Breakdown(
        factor.categories[occurs], table[1:][occurs], table[0], is_number, bool(factor.ordered)
    )


def level_shares(frame: pd.DataFrame, counts: Ints, response: str) -> pd.DataFrame:
    """Each class's share of the cases at each level of every other column.

    The columns are `variable`, `level` (as text), `class`, `count`, `total` (the level's cases)
    and `share`. Numbers are cut at their quartiles, and missing values are a level.
    """
    groups = grouping(frame, response)
    rows = [
        (name, level, label, int(count), int(cases.sum()), count / cases.sum())
        for name in frame.columns.drop(response)
        for level, cases in _by_level(break_down(frame[name], counts, groups))
        if cases.any()
        for label, count in zip(groups.categories, cases, strict=True)
    ]
    return pd.DataFrame(rows, columns=["variable", "level", "class", "count", "total", "share"])


def design_effects(
    frame: pd.DataFrame, counts: Ints, group: Ints, is_event: Bools, level: float
) -> dict[tuple[str, str], float]:
    """By variable and level, how many grouped cases tell as much of the event's share as one alone.

    It includes Korn and Graubard's (1998) allowance for few groups, at this confidence `level`.
    """
    effects, everyone = {}, grouping(frame, None)
    for name in frame.columns:
        labels, totals = zip(*_by_level(break_down(frame[name], counts, everyone)), strict=True)
        # In the column's order, with missing values last, each level is a run of cases.
        order = frame[name].reset_index(drop=True).sort_values().index.to_numpy()
        ends = np.searchsorted(np.cumsum(counts[order]), np.cumsum(totals), side="right")
        for label, rows in zip(labels, np.split(order, ends[:-1]), strict=True):
            if len(rows):
                effects[name, label] = _design_effect(
                    counts[rows], group[rows], is_event[rows], level
                )
    return effects


def _design_effect(counts: Ints, group: Ints, is_event: Bools, level: float) -> float:
    cases, events = (np.bincount(group, values) for values in (counts, counts * is_event))
    clump = clump_size(events, cases, whole=cases @ cases / cases.sum())
    grouped, alone = (
        special.stdtrit(df, (1 + level) / 2)
        for df in (degrees_of_freedom(counts, group), max(cases.sum() - 1, 1))
    )
    return float(clump * (grouped / alone) ** 2)


def _by_level(column: Breakdown) -> list[tuple[str, Ints]]:
    if column.is_number and len(column.values):
        levels = _by_quartile(column)
    else:
        levels = list(zip(map(str, column.values), column.table, strict=True))
    return [*levels, (MISSING, column.missing)]


def _by_quartile(column: Breakdown) -> list[tuple[str, Ints]]:
    """Runs of values that end at the quartiles; up to five values each stand alone."""
    values = column.values.to_numpy()
    ends = np.arange(1, len(values) + 1)
    if len(values) > 5:
        quartiles = weighted_quantile(values, column.table.sum(axis=1), [0.25, 0.5, 0.75, 1])
        ends = np.unique(np.searchsorted(values, quartiles, side="right"))
    runs = list(zip([0, *ends[:-1]], ends, strict=True))
    labels = _distinct_labels([(values[start], values[end - 1]) for start, end in runs])
    totals = [column.table[start:end].sum(axis=0) for start, end in runs]
    return list(zip(labels, totals, strict=True))


def _distinct_labels(spans: list[tuple[float, float]]) -> list[str]:
    """``1.5 to 2.25`` for each span, to as many digits as tell all their ends apart."""
    ends = {end for span in spans for end in span}
    digits = next(d for d in range(4, 18) if len({f"{end:.{d}g}" for end in ends}) == len(ends))
    text = {end: f"{float(f'{end:.{digits}g}'):.{max(digits, 12)}g}" for end in ends}
    return [text[low] if low == high else f"{text[low]} to {text[high]}" for low, high in spans]
