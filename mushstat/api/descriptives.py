"""Describing data before, or beside, a model: associations, Table 1 and quality checks."""

from typing import Any

import numpy as np
import pandas as pd

from mushstat.api.base import Verbs
from mushstat.arrays import Ints
from mushstat.data.columns import (
    filled_rows,
    is_factor,
    levels_of,
    read_column,
    to_factor,
    used_levels,
)
from mushstat.data.frames import as_cases, get_column
from mushstat.data.remote import collect_counts, is_remote, read_header
from mushstat.data.screening import FEW_LEVELS, screen_case
from mushstat.data.weights import read_weights
from mushstat.design.missing import count_cases
from mushstat.errors import MushstatError, check_flag, warn
from mushstat.inference.descriptive.associations import association_table
from mushstat.inference.descriptive.quality import Finding, complaints, quality_table

_MOST_GROUPS = 500
# The square of anything larger may overflow once it is summed over the cases.
_LARGEST = 1e140


class DescriptiveVerbs(Verbs):
    """What the training cases show, whatever the model."""

    def associations(
        self, measure: str = "theils_u", bias_correction: bool = False
    ) -> pd.DataFrame:
        """The association matrix over the response and the predictors, in the cases used.

        It is `mushstat.associations` on those cases: the predictors are as the formula gives
        them, before any missing value is filled.
        """
        table = self._study.table
        frame = self._study.blueprint.model_frame(table)
        matrix = association_table(frame, table.cells.count, measure, bias_correction)
        matrix.attrs["positive"] = table.response.event
        return matrix


def associations(
    data: Any,
    measure: str = "theils_u",
    bias_correction: bool = False,
    *,
    weights: str | None = None,
) -> pd.DataFrame:
    """How strongly each pair of columns goes together.

    Two factors get `measure`, two numbers Pearson's r, and a number and a factor the correlation
    ratio (the root of R squared in ``lm(number ~ factor)``). Each pair uses its complete rows,
    and is NaN if either column is constant there.

    Parameters
    ----------
    data
        A table, as for `fit`.
    measure
        ``"theils_u"``: cell ``[a, b]`` is the share of a's entropy that b explains,
        (H(a) - H(a | b)) / H(a). ``"cramers_v"``: sqrt(chi2 / (n (k - 1))), with k the smaller
        number of levels and no Yates correction. In R, ``UncertCoef`` and ``CramerV`` of DescTools.
    bias_correction
        Take from Cramér's V what chance alone would give, by Bergsma's formula.
    weights
        A column of frequency counts.
    """
    frame, counts = _read_cases(*_in_memory(data, weights))
    _refuse_infinite(frame)
    return association_table(frame, counts, measure, bias_correction)


def describe(
    data: Any, by: str | None = None, *, weights: str | None = None, formatted: bool = True
) -> pd.DataFrame:
    """A paper's Table 1: counts and shares for factors, mean (SD) and median [IQR] for numbers.

    With `by`, each variable also gets a test and an effect size, by name. Unordered factors get
    the chi-squared test, or Fisher's where expected counts are small. Ordered factors get
    Mann-Whitney and numbers Welch's t; with more than two groups, both get Kruskal-Wallis.

    Parameters
    ----------
    data
        A table, as for `fit`.
    by
        The column of groups. Rows without one are left out, with a warning.
    weights
        A column of frequency counts.
    formatted
        Give text such as ``12 (4.5%)``. Otherwise each figure is a number on a row of its own.

    Returns
    -------
    DataFrame
        Indexed by variable and level, with a column `overall` and one for each group. A variable's
        first row holds `test`, `statistic`, `df`, `p_value`, `p_adjusted` (Holm's, over the
        variables), `effect` and `effect_size`. Shares are of the cases that have a value.
    """
    # scipy.stats and pingouin are slow to import, and a fit needs neither.
    from mushstat.inference.descriptive.table_one import table_one

    _refuse_same("by", by, weights)
    raw, weights = _in_memory(data, weights)
    by = _name_of(raw, by, "by")
    frame, counts = _read_cases(raw, weights, by)
    if by is not None:
        frame, counts = _with_groups(frame, counts, by)
    _refuse_infinite(frame)
    return table_one(frame, counts, by, check_flag("formatted", formatted))


def quality(data: Any, response: str | None = None, *, weights: str | None = None) -> pd.DataFrame:
    """What to know about a table before modelling it, with a row for each finding.

    It finds missing values, constants, duplicate rows and columns, rare levels, identifiers and
    columns that `fit` would refuse. With a `response` it adds the class balance, and predictors
    or levels that give the class away.

    Parameters
    ----------
    data
        A table, as for `fit`.
    response
        The column of classes.
    weights
        A column of frequency counts.

    Returns
    -------
    DataFrame
        Columns `check`, `variable`, `level`, `count` (the cases concerned), `share` (of all
        cases) and `detail`.
    """
    _refuse_same("response", response, weights)
    raw, weights = _in_memory(data, weights)
    response = _name_of(raw, response, "response")
    frame, counts = _read_cases(raw, weights, response, screen=False)
    unreadable = [
        Finding("unreadable", name, "", int(counts[frame[name].notna()].sum()), detail)
        for name in frame.columns
        if name != response and is_factor(frame[name])
        for detail in complaints(read_column, raw[name])
    ]
    return quality_table(frame, counts, response, unreadable)


def _refuse_same(argument: str, name: object, weights: object) -> None:
    if isinstance(name, str) and isinstance(weights, str) and name == weights:
        raise MushstatError(f"{argument} and weights are both {name!r}. Name different columns.")


def _name_of(raw: pd.DataFrame, name: object, argument: str) -> str | None:
    return None if name is None else str(get_column(raw, name, f"The {argument} column").name)


def _in_memory(data: Any, weights: str | None) -> tuple[pd.DataFrame, str | None]:
    """The table and the name of its counts. A Dask frame sends only its distinct rows."""
    header = read_header(data) if is_remote(data) else as_cases(data)
    weights = _name_of(header, weights, "weights")
    if not is_remote(data):
        return header, weights
    return collect_counts(data, [name for name in header.columns if name != weights], weights)


def _read_cases(
    raw: pd.DataFrame, weights: str | None, by: str | None = None, screen: bool = True
) -> tuple[pd.DataFrame, Ints]:
    """The columns read, `by` as a factor, and each row's cases. Empty rows count for nothing."""
    names = [name for name in raw.columns if name != weights]
    columns = {name: read_column(get_column(raw, name), screen and name != by) for name in names}
    frame = pd.DataFrame({name: values.array for name, values in columns.items()}, copy=False)
    used = filled_rows(frame)
    if not used.any():
        raise MushstatError(f"The data have nothing to describe: their shape is {raw.shape}.")
    counts = used.astype(np.int64) if weights is None else read_weights(raw[weights], used)
    if not counts.any():
        raise MushstatError(f"Every weight in {weights!r} is 0, so there are no cases.")
    if not counts.all():
        frame, counts = frame[counts > 0], counts[counts > 0]
    for name, values in columns.items():
        if screen and is_factor(values):
            screen_case(name, levels_of(used_levels(values)).tolist())
    return frame if by is None else frame.assign(**{by: _as_groups(frame[by])}), counts


def _as_groups(values: pd.Series) -> pd.Series:
    groups = used_levels(to_factor(values))
    n_groups = len(groups.cat.categories)
    is_measurement = not is_factor(values) and (values % 1 > 0).any() and n_groups > FEW_LEVELS
    if is_measurement or not 1 <= n_groups <= _MOST_GROUPS:
        raise MushstatError(
            f"Column {values.name!r} has {n_groups:,} different values. Groups or classes come "
            f"from a factor of 1 to {_MOST_GROUPS} levels: name one, or make one with pandas.cut."
        )
    return groups


def _with_groups(frame: pd.DataFrame, counts: Ints, by: str) -> tuple[pd.DataFrame, Ints]:
    has_group = frame[by].notna().to_numpy()
    if has_group.all():
        return frame, counts
    warn(f"Left out {count_cases(counts[~has_group].sum())} without a value of {by!r}.")
    return frame[has_group], counts[has_group]


def _refuse_infinite(frame: pd.DataFrame) -> None:
    for name, values in frame.select_dtypes(float).items():
        if (extreme := np.abs(values.to_numpy()) > _LARGEST).any():
            raise MushstatError(
                f"Column {name!r} holds {values[extreme].iloc[0]}, which is infinite or too large "
                "to summarise. Correct it, or replace it with NaN."
            )
