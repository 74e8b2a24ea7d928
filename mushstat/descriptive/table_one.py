"""A paper's Table 1: each variable summarised by group, with a test and an effect size."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import asdict, dataclass, replace
from typing import Any

import numpy as np
import pandas as pd
from pingouin import multicomp

from mushstat.arrays import Array, Floats, Ints
from mushstat.data.variable_labels import distinct_labels
from mushstat.descriptive.breakdown import (
    CASES,
    MISSING,
    TEST_COLUMNS,
    Breakdown,
    Sampled,
    break_down,
    grouping,
)
from mushstat.formatting import MINUS, UNDEFINED, Format, count_and_share, summary_formats
from mushstat.stats import survey_differences
from mushstat.stats.balance import standardised_difference
from mushstat.stats.differences import Difference, compare_levels, compare_numbers, compare_ranks
from mushstat.stats.survey import SurveyDesign
from mushstat.stats.weighted import weighted_mean, weighted_quantile, weighted_sd


@dataclass(frozen=True, eq=False)
class _Line:
    """A row of the table: named figures for each column, and what prints one column's."""

    level: str
    show: Callable[..., str]
    figures: dict[str, Array]

    def cells(self) -> list[str]:
        """The text of each column; empty where a group has no value to summarise."""
        return [
            "" if np.isnan(figures).all() else self.show(*figures)
            for figures in zip(*self.figures.values(), strict=True)
        ]


def table_one(
    frame: pd.DataFrame,
    counts: Ints,
    by: str | None,
    formatted: bool = True,
    *,
    smd: bool = False,
    labels: Mapping[str, str] | None = None,
    design: SurveyDesign | None = None,
) -> pd.DataFrame:
    """Table 1 of `frame`'s categorical and float columns, within the levels of the factor `by`.

    It is indexed by variable and level, and starts with the number of cases. Unless it is
    `formatted`, each figure is a number on a row of its own, and variables keep their names. With
    a survey `design` of the rows, counts stay real, and all else is weighted and design-based.
    """
    groups = grouping(frame, by)
    sizes = break_down(pd.Series(groups), counts, groups).table.sum(axis=0)
    headings = ["overall", *([] if by is None else _group_headings(by, groups.categories, smd))]
    labels = distinct_labels(labels or {}, frame.columns)
    cases = _Line("", "{:,}".format, {"count": _with_overall(sizes)[: len(headings)]})
    variables = [(CASES, [cases], Difference(), np.nan)]
    for name in frame.columns.drop([] if by is None else [by]):
        column = _indicator_as_factor(break_down(frame[name], counts, groups, design))
        shown = labels.get(name, name) if formatted else name
        distance = _standardised(column) if smd else np.nan
        variables.append(
            (shown, list(_lines(column, len(headings))), _difference(column), distance)
        )
    names, lines, differences, distances = zip(*variables, strict=True)
    blocks = [_text_rows(own) if formatted else _number_rows(own) for own in lines]
    table = _stacked(names, blocks, headings)
    if by is not None:
        tests = _tests(differences).drop(columns=[] if design else "df_denominator")
        tests = tests.assign(smd=distances) if smd else tests
        table = table.assign(**_on_first_rows(tests, [len(block) for block in blocks]))
    table.attrs.update(by=by, groups=headings[1:], n_cases=int(sizes.sum()), labels=labels)
    if design:
        table.attrs["weighted"] = design.weight is not None
    return table


def _indicator_as_factor(column: Breakdown) -> Breakdown:
    """A number that is only ever 0 or 1 is a yes or no, which papers count."""
    if column.is_number and column.values.isin([0, 1]).all():
        return replace(column, values=column.values.astype(int), is_number=False)
    return column


def _group_headings(by: str, levels: pd.Index, smd: bool) -> list[str]:
    """The groups' labels; with the column's name if one could be taken for another heading."""
    labels = [str(level) for level in levels]
    clashes = set(labels) & {"overall", *TEST_COLUMNS, *["smd"] * smd}
    return [f"{by}={label}" for label in labels] if clashes else labels


def _with_overall(by_group: Array) -> Array:
    return np.concatenate([by_group.sum(axis=-1, keepdims=True), by_group], axis=-1)


def _lines(column: Breakdown, n_headings: int) -> Iterator[_Line]:
    table = _with_overall(column.table)[:, :n_headings]
    missing = _with_overall(column.missing)[:n_headings]
    weights = _with_overall(column.weights)[:, :n_headings]
    present = weights[:-1].sum(axis=0)
    if column.is_mostly_unique:
        yield _Line("(distinct values)", "{:,}".format, {"count": np.count_nonzero(table, axis=0)})
    elif not column.is_number:
        for level, cases, weight in zip(column.values, table, weights[:-1], strict=True):
            yield _count_line(str(level), cases, weight, present)
    elif len(table):
        yield from _number_lines(column.values.to_numpy(), _as_cases(weights[:-1], table))
    if missing.any():
        yield _count_line(MISSING, missing, weights[-1], weights.sum(axis=0))


def _as_cases(weights: Array, table: Ints) -> Array:
    """Real weights scaled to each column's cases, so that a variance is on its n - 1."""
    if weights.dtype.kind != "f":
        return weights
    return np.asarray(weights * table.sum(axis=0) / np.maximum(weights.sum(axis=0), 1e-300))


def _count_line(level: str, cases: Ints, weight: Array, out_of: Array) -> _Line:
    share = weight / np.where(out_of > 0, out_of, np.nan)
    return _Line(level, count_and_share, {"count": cases, "share": share})


def _number_lines(values: Floats, table: Array) -> Iterator[_Line]:
    mean, sd, median, q1, q3 = np.array([_summary(values, cases) for cases in table.T]).T
    moment, quantile = summary_formats(values, sd[0], q3[0] - q1[0])
    yield _Line("mean (SD)", _filling("{} ({})", moment), {"mean": mean, "sd": sd})
    quartiles = {"median": median, "q1": q1, "q3": q3}
    yield _Line("median [IQR]", _filling("{} [{}, {}]", quantile), quartiles)


def _filling(template: str, number: Format) -> Callable[..., str]:
    """Writes figures into `template`, with signs that any terminal can print."""
    plain = str.maketrans({MINUS: "-", UNDEFINED: "NA"})
    return lambda *figures: template.format(*map(number, figures)).translate(plain)


def _summary(values: Floats, cases: Array) -> list[float]:
    values, cases = values[cases > 0], cases[cases > 0]
    if len(values) == 0:
        return [np.nan] * 5
    # Summing about the first value leaves a constant with a spread of exactly 0.
    offsets = values - values[0]
    quartiles = weighted_quantile(values, cases, [0.5, 0.25, 0.75])
    return [values[0] + weighted_mean(offsets, cases), weighted_sd(offsets, cases), *quartiles]


def _difference(column: Breakdown) -> Difference:
    table = column.table[:, column.table.any(axis=0)]
    if min(table.shape) < 2 or column.is_mostly_unique:
        return Difference()
    if column.sampled:
        return _survey_difference(column, column.sampled)
    if column.is_number:
        return compare_numbers(column.values.to_numpy(), table)
    return compare_ranks(table) if column.is_ordered and len(table) > 2 else compare_levels(table)


def _survey_difference(column: Breakdown, rows: Sampled) -> Difference:
    known = (rows.place >= 0) & (rows.group >= 0)
    design, place = rows.design.take(known), rows.place[known]
    group = np.unique(rows.group[known], return_inverse=True)[1]
    if column.is_number:
        return survey_differences.compare_numbers(design, column.values.to_numpy()[place], group)
    if column.is_ordered and len(column.values) > 2:
        return survey_differences.compare_ranks(design, place, group)
    return survey_differences.compare_levels(design, place, group, rows.design.df)


def _standardised(column: Breakdown) -> float:
    table = _as_cases(column.weights[:-1], column.table)[:, column.table.any(axis=0)]
    if table.shape[1] < 2 or column.is_mostly_unique:
        return np.nan
    return standardised_difference(table, column.values.to_numpy() if column.is_number else None)


_Row = tuple[str, Sequence[Any]]


def _text_rows(lines: list[_Line]) -> list[_Row]:
    return [(line.level, line.cells()) for line in lines]


def _number_rows(lines: list[_Line]) -> list[_Row]:
    return [
        ({"count": line.level, "share": f"{line.level} (share)"}.get(name, name), list(1.0 * row))
        for line in lines
        for name, row in line.figures.items()
    ]


def _stacked(names: Sequence[str], blocks: list[list[_Row]], headings: list[str]) -> pd.DataFrame:
    keys = [(name, level) for name, rows in zip(names, blocks, strict=True) for level, _ in rows]
    # Levels in order of appearance, not sorted, let pandas look a variable up without a warning.
    parts = [pd.factorize(pd.Index(part)) for part in zip(*keys, strict=True)]
    codes, levels = zip(*parts, strict=True)
    index = pd.MultiIndex(levels, codes, names=["variable", "level"])
    return pd.DataFrame([cells for rows in blocks for _, cells in rows], index, headings)


def _tests(differences: Sequence[Difference]) -> pd.DataFrame:
    tests = pd.DataFrame([asdict(difference) for difference in differences])
    adjusted = multicomp(tests["p_value"].to_numpy(float), method="holm")[1]
    return tests.assign(p_adjusted=adjusted)[list(TEST_COLUMNS)]


def _on_first_rows(tests: pd.DataFrame, n_rows: list[int]) -> dict[str, Array]:
    """Each variable's figures on its first row, and blanks below it."""
    tests = tests.set_axis(np.cumsum([0, *n_rows[:-1]]))
    spread = tests.reindex(range(sum(n_rows))).fillna({"test": "", "effect": ""})
    return {name: spread[name].to_numpy() for name in spread.columns}
