"""One column counted against a grouping: what Table 1 and the quality checks read."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from mushstat.arrays import Ints
from mushstat.stats.crosstabs import crosstab

CASES, MISSING = "(cases)", "(missing)"
TEST_COLUMNS = ("test", "statistic", "df", "p_value", "p_adjusted", "effect", "effect_size")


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
