"""Describing data before, or beside, a model: associations, Table 1, reliability and quality."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from mushstat.api.base import Verbs
from mushstat.arrays import Ints
from mushstat.data.columns import (
    filled_rows,
    is_factor,
    read_column,
    to_factor,
    used_levels,
    where_missing,
)
from mushstat.data.frames import get_column, read_table
from mushstat.data.labels import FEW_LEVELS
from mushstat.data.remote import collect_counts, is_remote, read_header
from mushstat.data.screening import Finding, heed, screen_column
from mushstat.data.variable_labels import variable_labels
from mushstat.data.weights import read_weights
from mushstat.descriptive.associations import association_table
from mushstat.descriptive.quality import quality_table
from mushstat.design.notes import count_cases
from mushstat.design.source import Roles, meeting, name_roles
from mushstat.design.survey import SurveyColumns, read_survey
from mushstat.errors import MushstatError, check_flag, check_share, warn
from mushstat.formula.formula import parse_condition
from mushstat.outcomes.choosing import MOST_CODES
from mushstat.stats.survey import SurveyDesign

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
        them, before any missing value is filled. It describes the sample, with no sampling weights.
        """
        imputations = self._study.imputations
        table = imputations.observed_cases() if imputations else self._study.table
        frame = self._study.blueprint.model_frame(table)
        matrix = association_table(frame, table.cases.count, measure, bias_correction)
        matrix.attrs["positive"] = table.outcome.event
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
    and is NaN if either column is constant there. ``attrs["measures"][a][b]`` names the measure
    in a cell: `measure`, ``"correlation_ratio"`` or ``"pearson_r"``.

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
    frame, counts, _, findings, _ = _read(data, Roles(weights=weights))
    heed(findings)
    _refuse_infinite(frame)
    return association_table(frame, counts, measure, bias_correction)


def describe(
    data: Any,
    by: str | None = None,
    *,
    weights: str | None = None,
    sampling_weights: str | None = None,
    strata: str | None = None,
    groups: str | None = None,
    subset: str | None = None,
    formatted: bool = True,
    smd: bool = False,
    labels: Mapping[str, str] | None = None,
) -> pd.DataFrame:
    """A paper's Table 1: counts and shares for factors, mean (SD) and median [IQR] for numbers.

    With `by`, each variable also gets a test and an effect size, by name. Unordered factors get
    the chi-squared test, or Fisher's where expected counts are small. Ordered factors get
    Mann-Whitney and numbers Welch's t; with more than two groups, both get Kruskal-Wallis.
    Under a survey design the tests are those of R's ``svychisq``, ``svyranktest`` and ``svyttest``.

    Parameters
    ----------
    data
        A table, as for `fit`.
    by
        The column of groups. Rows without one are left out, with a warning.
    weights
        A column of frequency counts.
    sampling_weights, strata, groups
        Columns of a survey design, as for `fit`. Counts stay those of real cases; shares, means,
        quantiles and effect sizes are weighted; tests are design-based, and add `df_denominator`.
    subset
        A condition, as for `fit`. Under a design, the other rows still count for the variance.
    formatted
        Give text such as ``12 (4.5%)``. Otherwise each figure is a number on a row of its own.
    smd
        Add the column `smd`: the absolute standardised mean difference between the groups, which
        for a factor is Yang and Dalton's. With more than two groups it is the mean over pairs.
    labels
        What to call each variable, over the labels in ``data.attrs["labels"]``. They index a
        formatted table; a table of numbers keeps the names.

    Returns
    -------
    DataFrame
        Indexed by variable and level, with a column `overall` and one for each group. A variable's
        first row holds `test`, `statistic`, `df`, `p_value`, `p_adjusted` (Holm's, over the
        variables), `effect` and `effect_size`. Shares are of the cases that have a value.
    """
    # scipy.stats and pingouin are slow to import, and a fit needs neither.
    from mushstat.descriptive.table_one import table_one

    labels = variable_labels(data, labels)
    if check_flag("smd", smd) and by is None:
        raise MushstatError("smd=True compares groups. Name their column with by=.")
    roles = Roles(groups, weights, None, sampling_weights, strata)
    frame, counts, by, findings, design = _read(data, roles, by, "by", subset)
    heed(findings)
    if by is not None:
        frame, counts = _with_groups(frame, counts, by, keeps_all=design is not None)
    _refuse_infinite(frame)
    formatted = check_flag("formatted", formatted)
    return table_one(frame, counts, by, formatted, smd=smd, labels=labels, design=design)


def reliability(
    items: Any, *, reverse: str | Sequence[str] = (), level: float = 0.95
) -> pd.DataFrame:
    """Cronbach's alpha for a questionnaire's scale, and what each item does for it.

    Each covariance uses the rows that have both items. An item that does not vary is left out,
    with a warning. In R: ``psych::alpha``.

    Parameters
    ----------
    items
        A table with a column for each item and a row for each person. The levels of an ordered
        factor count as 1, 2, 3 and so on, unless they are numbers.
    reverse
        The items that are worded the other way round.
    level
        The confidence level of Feldt's interval.

    Returns
    -------
    DataFrame
        Its first row, ``(scale)``, holds `n`, `alpha`, `conf_low` and `conf_high`. Each item's
        holds `n`, `mean`, `std_dev`, `item_rest_correlation` (with the sum of the other items)
        and `alpha_without`.
    """
    from mushstat.descriptive.reliability import reliability_table

    level = check_share("level", level)
    if is_remote(items):
        raise MushstatError("reliability needs the rows in memory: call .compute() first.")
    frame, _, _, findings, _ = _read(items, Roles())
    heed(findings)
    _refuse_infinite(frame)
    named = reverse if pd.api.types.is_list_like(reverse) else [reverse]
    turned = {str(get_column(frame, name, "The reversed item").name) for name in named}
    table = reliability_table(frame, turned, level)
    table.attrs["labels"] = variable_labels(items)
    return table


def quality(data: Any, response: str | None = None, *, weights: str | None = None) -> pd.DataFrame:
    """What to know about a table before modelling it, with a row for each finding.

    It finds missing values, constants, duplicate rows and columns, rare levels, identifiers,
    codes such as 999, and whatever `fit` would refuse or warn of. With a `response` it adds the
    class balance or a number's skew, and predictors or levels that give the response away.

    Parameters
    ----------
    data
        A table, as for `fit`.
    response
        Its column. A number is taken for classes if it has up to ten values, all whole.
    weights
        A column of frequency counts.

    Returns
    -------
    DataFrame
        Columns `check`, `variable`, `level`, `count` (the cases concerned), `share` (of all
        cases) and `detail`.
    """
    return quality_table(*_read(data, Roles(weights=weights), response, "response")[:4])


class _Table(NamedTuple):
    """The columns as read, each row's cases, the column `by`, the findings, and any design."""

    frame: pd.DataFrame
    counts: Ints
    by: str | None
    findings: list[Finding]
    design: SurveyDesign | None


def _read(
    data: Any, roles: Roles, by: str | None = None, role: str = "", subset: str | None = None
) -> _Table:
    """Empty rows count for nothing, and a Dask frame sends only its distinct rows."""
    raw, findings = (read_header(data), []) if is_remote(data) else read_table(data)
    if isinstance(by, str) and by not in raw.columns:
        heed(findings)  # A fault of layout would explain why the column is not there.
    roles = name_roles(raw, roles)
    weights = roles.weights
    by = None if by is None else str(get_column(raw, by, f"The {role} column").name)
    if by is not None and by == weights:
        raise MushstatError(f"{role} and weights are both {by!r}. Name different columns.")
    names = [name for name in raw.columns if name != weights]
    if is_remote(data):
        raw, weights = collect_counts(data, names, weights)
    given = {name: get_column(raw, name) for name in names if name == by or name not in roles}
    groups = None if role == "response" and by and _is_measured(given[by]) else by
    columns = {name: read_column(v, declared=name == groups) for name, v in given.items()}
    used = ~np.all([where_missing(values) for values in columns.values()], axis=0)
    if not used.any():
        raise MushstatError(f"The data have nothing to describe: their shape is {raw.shape}.")
    if any(sampling := SurveyColumns(roles.sampling_weights, roles.strata, roles.groups)):
        used = filled_rows(raw[names])
    counts = used.astype(np.int64) if weights is None else read_weights(raw[weights], used)
    if not counts.any():
        raise MushstatError(f"Every weight in {weights!r} is 0, so there are no cases.")
    counts, design = _domain(raw, counts, sampling, subset)
    frame = pd.DataFrame({name: values.array for name, values in columns.items()}, copy=False)
    if not counts.all():
        frame, counts = frame[counts > 0], counts[counts > 0]
    for name in given:
        findings += screen_column(given[name], frame[name], counts, declared=name == groups)
    if groups is not None:
        frame = frame.assign(**{groups: _as_groups(frame[groups])})
    return _Table(frame, counts, by, findings, design)


def _domain(
    raw: pd.DataFrame, counts: Ints, sampling: SurveyColumns, subset: str | None
) -> tuple[Ints, SurveyDesign | None]:
    """The `counts`, with 0 outside the subset or for no weight; and the others' design, if any."""
    chosen = counts > 0
    if subset is not None:
        chosen &= meeting(parse_condition(subset, list(raw.columns)), raw)
    survey = read_survey(raw, sampling, counts) if any(sampling) else None
    if survey:
        chosen &= survey.design.case_weight > 0
    if not chosen.any():
        raise MushstatError(f"Every row that meets subset={subset!r} has a weight of 0. Widen it.")
    return counts * chosen, survey.domain(chosen).design if survey else None


def _is_measured(given: pd.Series) -> bool:
    """Whether a column holds numbers that cannot be codes."""
    if not pd.api.types.is_numeric_dtype(given) or is_factor(values := read_column(given)):
        return False
    return values.nunique() > MOST_CODES or bool((values.dropna().round() != values.dropna()).any())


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


def _with_groups(
    frame: pd.DataFrame, counts: Ints, by: str, keeps_all: bool
) -> tuple[pd.DataFrame, Ints]:
    """The rows that have a group. A survey `keeps_all`, since the rest count for its tests."""
    has_group = frame[by].notna().to_numpy()
    if has_group.all():
        return frame, counts
    warn(f"Left out {count_cases(counts[~has_group].sum())} without a value of {by!r}.")
    return (frame, counts) if keeps_all else (frame[has_group], counts[has_group])


def _refuse_infinite(frame: pd.DataFrame) -> None:
    for name, values in frame.select_dtypes(float).items():
        if (extreme := np.abs(values.to_numpy()) > _LARGEST).any():
            raise MushstatError(
                f"Column {name!r} holds {values[extreme].iloc[0]}, which is infinite or too large "
                "to summarise. Correct it, or replace it with NaN."
            )
