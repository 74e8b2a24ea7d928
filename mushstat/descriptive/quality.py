"""What to know about a table before modelling it, as a list of findings."""

from collections.abc import Iterator, Sequence

import numpy as np
import pandas as pd

from mushstat.arrays import Floats, Ints
from mushstat.data.columns import codes_of, is_factor
from mushstat.data.distinct import Distinct, distinct_rows
from mushstat.data.screening import Finding, screen_identifiers
from mushstat.descriptive.breakdown import Breakdown, break_down, grouping
from mushstat.errors import listing, show
from mushstat.formula.tokens import quote_name
from mushstat.stats.associations import adjusted_r_squared, theils_u
from mushstat.stats.crosstabs import as_crosstabs, crosstab
from mushstat.stats.weighted import weighted_mean

# The findings are listed in this order, the gravest first.
CHECKS = (
    "layout",
    "class_balance",
    "gives_away",
    "skewed_response",
    "unreadable",
    "infinite",
    "missing_code",
    "identifier",
    "constant",
    "duplicate_column",
    "missing",
    "similar_levels",
    "rare_level",
    "pure_level",
    "duplicate_rows",
    "conflicting_rows",
)
_FEW_CASES = 10
# A column with more rare or pure levels than this gets one finding for them all.
_MOST_LEVELS = 20
_TELLING_U = 0.9
_TELLING_AUC = 0.99
_TELLING_R_SQUARED = 0.99
# That of the exponential distribution.
_GREAT_SKEWNESS = 2


def quality_table(
    frame: pd.DataFrame, counts: Ints, response: str | None, earlier: Sequence[Finding] = ()
) -> pd.DataFrame:
    """The findings on `frame`'s categorical and float columns, beside any `earlier` ones."""
    findings = [*earlier, *_duplicate_columns(frame, counts)]
    findings += _repeated_rows(frame, counts, response)
    for name in frame.columns:
        findings += _of_column(frame[name], counts, is_response=name == response)
    if response is not None:
        against = _against_classes if is_factor(frame[response]) else _against_numbers
        findings += against(frame, counts, response)
    findings.sort(key=lambda finding: CHECKS.index(finding.check))
    table = pd.DataFrame(
        [f[:5] for f in findings], columns=["check", "variable", "level", "count", "detail"]
    )
    table = table.astype({"count": np.int64})
    table.insert(4, "share", table["count"] / counts.sum())
    table.attrs.update(response=response, n_cases=int(counts.sum()))
    return table


def _of_column(values: pd.Series, counts: Ints, is_response: bool) -> Iterator[Finding]:
    name = str(values.name)
    column = break_down(values, counts, grouping(values.to_frame(), None))
    cases, n_missing = column.table[:, 0], int(column.missing[0])
    n_present = int(cases.sum())
    if n_missing:
        yield Finding("missing", name, "", n_missing, "These cases have no value.")
    if len(cases) == 1:
        value = f"{column.values[0]:.15g}" if column.is_number else str(column.values[0])
        yield Finding("constant", name, value, n_present, "No other value occurs.")
    if column.is_number and (n_infinite := int(cases[np.isinf(column.values)].sum())):
        yield Finding("infinite", name, "", n_infinite, "Correct these values, or make them NaN.")
        return
    identifies = screen_identifiers({quote_name(name): values}, counts)
    yield from identifies
    if not (column.is_number or identifies or is_response):
        yield from _rare_levels(name, column.values, cases)


def _rare_levels(name: str, levels: pd.Index, cases: Ints) -> Iterator[Finding]:
    """Levels with few cases and under 5% of them: one finding each, or one for a long tail."""
    is_rare = (cases < _FEW_CASES) & (20 * cases < cases.sum())
    if is_rare.sum() > _MOST_LEVELS:
        detail = f"{is_rare.sum():,} levels have under {_FEW_CASES} cases each: "
        detail += f"{listing(levels[is_rare], 3)}. Merge them with others."
        yield Finding("rare_level", name, "", int(cases[is_rare].sum()), detail)
        return
    for level, count in zip(levels[is_rare], cases[is_rare], strict=True):
        detail = "Too few cases to estimate its effect. Merge it with another level."
        yield Finding("rare_level", name, str(level), int(count), detail)


def _duplicate_columns(frame: pd.DataFrame, counts: Ints) -> Iterator[Finding]:
    """Numbers that equal an earlier column, and factors that are one under other labels."""
    alike: dict[tuple[bool, int], list[str]] = {}
    for name in frame.columns:
        codes, distinct = pd.factorize(frame[name])
        if len(distinct) < 2 or (is_factor(frame[name]) and 2 * len(distinct) > counts.sum()):
            continue
        content = codes if is_factor(frame[name]) else frame[name].fillna(np.inf).to_numpy() + 0.0
        alike.setdefault((is_factor(frame[name]), hash(content.tobytes())), []).append(name)
    for first, *copies in alike.values():
        for name in copies:
            detail = f"It says the same as {show(first)}."
            yield Finding("duplicate_column", name, "", int(counts.sum()), detail)


def _repeated_rows(frame: pd.DataFrame, counts: Ints, response: str | None) -> Iterator[Finding]:
    n_distinct = len(_distinct(frame).example)
    if n_repeats := int(counts.sum()) - n_distinct:
        detail = f"These cases repeat an earlier one; {n_distinct:,} rows are distinct."
        yield Finding("duplicate_rows", "", "", n_repeats, detail)
    if response is None or frame.shape[1] == 1 or not is_factor(frame[response]):
        return
    rows, classes = _distinct(frame.drop(columns=response)), grouping(frame, response)
    shape = len(rows.example), len(classes.categories)
    table = crosstab(rows.position, classes.codes, counts, shape)
    if n_outvoted := int(table.sum() - table.max(axis=1, initial=0).sum()):
        detail = "Rows with the same predictors differ in class: any model gets this many wrong."
        yield Finding("conflicting_rows", response, "", n_outvoted, detail)


def _distinct(frame: pd.DataFrame) -> Distinct:
    return distinct_rows((column for _, column in frame.items()), len(frame))


def _against_classes(frame: pd.DataFrame, counts: Ints, response: str) -> Iterator[Finding]:
    classes = grouping(frame, response)
    sizes = break_down(frame[response], counts, classes).table.sum(axis=0)
    for label, size in zip(classes.categories, sizes, strict=True):
        detail = "Too few cases to learn this class from." if size < _FEW_CASES else ""
        yield Finding("class_balance", response, str(label), int(size), detail)
    if np.count_nonzero(sizes) < 2:
        return
    for name in frame.columns.drop(response):
        column = break_down(frame[name], counts, classes)
        if evidence := _giveaway(column):
            yield _gives_away(name, evidence, int(sizes.sum()))
        elif not column.is_number:
            yield from _pure_levels(name, column, classes.categories)


def _against_numbers(frame: pd.DataFrame, counts: Ints, response: str) -> Iterator[Finding]:
    known = np.isfinite(frame[response].to_numpy())
    frame, counts = frame[known], counts[known]
    y = frame[response].to_numpy()
    if len(np.unique(y)) < 2:
        return
    are_counts = y.min() >= 0 and not np.any(y % 1)
    z = y / np.abs(y).max()
    z -= weighted_mean(z, counts)
    if (
        skewness := weighted_mean(z**3, counts) / weighted_mean(z**2, counts) ** 1.5
    ) > _GREAT_SKEWNESS:
        detail = f"Its skewness is {skewness:.1f}, so a few large values dominate a squared error."
        if y.min() > 0:
            detail += " Consider its logarithm, or family='gamma' with link='log'."
        elif are_counts:
            detail += " If these are counts, consider family='negative_binomial'."
        yield Finding("skewed_response", response, "", int(counts.sum()), detail)
    for name, values in frame.drop(columns=response).items():
        if (explained := _r_squared(values, z, counts)) >= _TELLING_R_SQUARED:
            evidence = f"It explains {explained:.1%} of the response's variance, or of its ranks'"
            yield _gives_away(str(name), evidence, int(counts.sum()))
        elif are_counts and is_factor(values):
            is_zero = pd.Categorical.from_codes((y == 0).astype(int), pd.Index(["above 0", 0]))
            column = break_down(values, counts, is_zero)
            yield from _pure_levels(str(name), column, is_zero.categories, only=1)


def _r_squared(values: pd.Series, y: Floats, counts: Ints) -> float:
    """A factor's adjusted R squared, or a number's squared correlation of values or of ranks."""
    known = values.notna().to_numpy() if is_factor(values) else np.isfinite(values.to_numpy())
    values, y, counts = values[known], y[known], counts[known]
    if counts.sum() < _FEW_CASES or values.nunique() < 2 or not np.ptp(y):
        return np.nan
    if is_factor(values):
        return adjusted_r_squared(codes_of(values).astype(np.int64), y[:, None], counts, None)
    pair = [values.to_numpy() / np.abs(values).max(), y]
    places = (np.unique(each, return_inverse=True)[1] for each in pair)
    ranks = [(n.cumsum() - n / 2)[at] for at in places for n in [np.bincount(at, counts)]]
    covariances = (np.cov(both, fweights=counts) for both in (pair, ranks))
    return max(float(c[0, 1] ** 2 / (c[0, 0] * c[1, 1])) for c in covariances)


def _gives_away(name: str, evidence: str, n_cases: int) -> Finding:
    detail = f"{evidence}. Check that it is known before the response is."
    return Finding("gives_away", name, "", n_cases, detail)


def _giveaway(column: Breakdown) -> str:
    """How a predictor all but settles the class; empty if it does not."""
    table = np.vstack([column.table, column.missing])
    # With nearly a value for each case, any column would seem to explain the class.
    most_values = min(20, table.sum() / 5) if column.is_number else table.sum() / 2
    repeats = len(column.values) <= most_values and not column.is_mostly_unique
    if repeats and (explained := _explained(table)) >= _TELLING_U:
        return f"It explains {explained:.1%} of the response's entropy (Theil's U)"
    if _explained(np.vstack([column.table.sum(axis=0), column.missing])) >= _TELLING_U:
        return "Whether it is missing all but settles the response"
    if column.is_number and (auc := _pairwise_auc(column)) >= _TELLING_AUC:
        return f"Alone it tells the classes apart with an AUC of {auc:.3f}"
    return ""


def _explained(table: Ints) -> float:
    return float(theils_u(as_crosstabs(table))[1][0])


def _pairwise_auc(column: Breakdown) -> float:
    """A number's AUC in its better direction, averaged over the pairs of classes."""
    table = column.table[:, column.table.sum(axis=0) >= 3].astype(float)
    sizes = table.sum(axis=0)
    areas = table.T @ (table.cumsum(axis=0) - table / 2) / np.outer(sizes, sizes)
    better = np.maximum(areas, 1 - areas)[np.triu_indices(len(sizes), 1)]
    return float(better.mean()) if len(better) else np.nan


def _pure_levels(
    name: str, column: Breakdown, classes: pd.Index, only: int | None = None
) -> Iterator[Finding]:
    """Levels with enough cases, all of one class, which chance would do under once in 100.

    `only` is the position of the one class that matters, as zero does among counts.
    """
    cases, commonest = column.table.sum(axis=1), column.table.argmax(axis=1)
    share = column.table.sum(axis=0)[commonest] / max(cases.sum(), 1)
    is_pure = (column.table.max(axis=1) == cases) & (cases >= _FEW_CASES)
    is_pure &= (cases * np.log(share) < np.log(0.01)) & (only is None or commonest == only)
    model = "glm" if only is None else "a model of counts"
    if is_pure.sum() > _MOST_LEVELS:
        have = "one class each" if only is None else "only zeros"
        detail = f"{is_pure.sum():,} levels have {have}, so {model} has no finite estimates: "
        detail += f"{listing(column.values[is_pure], 3)}."
        yield Finding("pure_level", name, "", int(cases[is_pure].sum()), detail)
        return
    for level in np.flatnonzero(is_pure).tolist():
        value = show(classes[commonest[level]])
        detail = f"Every case is {value}, so {model} has no finite estimate."
        yield Finding("pure_level", name, str(column.values[level]), int(cases[level]), detail)
