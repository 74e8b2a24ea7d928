"""One column counted against a grouping: what Table 1 and the quality checks read."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from mushstat.arrays import Array, Ints
from mushstat.stats.crosstabs import crosstab
from mushstat.stats.survey import SurveyDesign

CASES, MISSING = "(cases)", "(missing)"
TEST_COLUMNS = (
    "test",
    "statistic",
    "df",
    "df_denominator",
    "p_value",
    "p_adjusted",
    "effect",
    "effect_size",
)


@dataclass(frozen=True, eq=False)
class Sampled:
    """The rows of a survey `design`, each with its `place` among the values and its `group`.

    Either is -1 where it is missing.
    """

    design: SurveyDesign
    place: Ints
    group: Ints

    def weights(self, shape: tuple[int, ...]) -> Array:
        """The sampling weights by value and group, with a last row for those with no value."""
        totals, known = np.zeros((shape[0] + 1, shape[1])), self.group >= 0
        weight = self.design.count * self.design.case_weight
        np.add.at(totals, (self.place[known], self.group[known]), weight[known])
        return totals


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
    sampled: Sampled | None = None

    @cached_property
    def weights(self) -> Array:
        """`table` with `missing` as its last row; in a survey, their sampling weights."""
        if self.sampled:
            return self.sampled.weights(self.table.shape)
        return np.vstack([self.table, self.missing])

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


def break_down(
    column: pd.Series, counts: Ints, groups: pd.Categorical, design: SurveyDesign | None = None
) -> Breakdown:
    """Count a categorical or float column within `groups`. Rows without a group are left out."""
    factor = pd.Categorical(column)
    # Missing values take the first row of the table.
    shape = len(factor.categories) + 1, len(groups.categories)
    table = crosstab(factor.codes.astype(np.intp) + 1, groups.codes, counts, shape)
    occurs = np.flatnonzero(table[1:].any(axis=1))
    is_number = not isinstance(column.dtype, pd.CategoricalDtype)
    sampled = None
    if design:
        place = np.where(factor.codes < 0, -1, np.searchsorted(occurs, factor.codes))
        sampled = Sampled(design, place, groups.codes)
    return Breakdown(
        factor.categories[occurs],
        table[1:][occurs],
        table[0],
        is_number,
        bool(factor.ordered),
        sampled,
    )
