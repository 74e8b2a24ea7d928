"""How strongly two variables go together, for every pair at once and with frequency counts."""

from collections.abc import Callable, Sequence

import numpy as np
from scipy import sparse

from mushstat.arrays import Array, Floats, Ints
from mushstat.stats.agreement import ratio
from mushstat.stats.crosstabs import Crosstabs, Margin, pairwise_crosstabs

# A measure gives, for each table, its value for the rows given the columns, and the reverse.
Measure = Callable[[Crosstabs], tuple[Floats, Floats]]

# A sum of squares that is this small a part of what it was subtracted from is rounding error.
_ROUNDING = 1e-13


def theils_u(tables: Crosstabs) -> tuple[Floats, Floats]:
    """The share of one factor's entropy that the other explains: U(a | b) = I(a; b) / H(a)."""
    lift = tables.count * tables.n_cases[tables.table] / tables.margin_product
    information = tables.sum(tables.count * np.log(lift))
    both_vary = (tables.rows.n_levels > 1) & (tables.columns.n_levels > 1)

    def explained(margin: Margin) -> Floats:
        return _share(information, _total_entropy(margin, tables.n_cases) * both_vary)

    return explained(tables.rows), explained(tables.columns)


def cramers_v(tables: Crosstabs) -> tuple[Floats, Floats]:
    """V = sqrt(chi2 / (n (k - 1))), with k the levels on the shorter side; no Yates correction."""
    shorter = np.minimum(tables.rows.n_levels, tables.columns.n_levels)
    value = np.sqrt(_share(chi_squared(tables), tables.n_cases * (shorter - 1)))
    return value, value


def corrected_cramers_v(tables: Crosstabs) -> tuple[Floats, Floats]:
    """Cramér's V with Bergsma's correction, which takes off what chance alone would give.

    For an r by c table, chi2 / n loses (r - 1)(c - 1) / (n - 1), down to 0 at most, and r loses
    (r - 1)^2 / (n - 1), as does c in its turn.
    """
    n = np.maximum(tables.n_cases, 2)
    r, c = tables.rows.n_levels - 1.0, tables.columns.n_levels - 1.0
    excess = chi_squared(tables) / n - r * c / (n - 1)
    value = np.sqrt(_share(excess, np.minimum(r - r**2 / (n - 1), c - c**2 / (n - 1))))
    return value, value


def chi_squared(tables: Crosstabs) -> Floats:
    """Pearson's statistic for each table."""
    n = np.maximum(tables.n_cases, 1)
    expected = tables.margin_product / n[tables.table]
    # An empty cell adds its expected count. Those are found by subtraction, in whole numbers.
    from_empty = (tables.n_cases**2 - tables.sum(tables.margin_product)) / n
    return np.asarray(tables.sum((tables.count - expected) ** 2 / expected) + from_empty.clip(0))


def association_matrix(
    factors: Sequence[Ints],
    numbers: Sequence[Floats],
    pattern: Ints,
    counts: Ints,
    measure: Measure,
) -> Floats:
    """The association of each pair of columns on its complete rows; NaN where one is constant.

    Two factors get `measure`, two numbers Pearson's r, and one of each the correlation ratio.
    The factors come first in the matrix.

    Parameters
    ----------
    factors
        Each factor's codes in the distinct patterns of levels, with -1 for missing.
    numbers, pattern, counts
        Each row's numbers, its pattern of levels, and its cases.
    """
    n_factors = len(factors)
    matrix = np.empty((n_factors + len(numbers),) * 2)
    cases = np.bincount(pattern, counts).astype(np.int64)
    for first, second, tables in pairwise_crosstabs(factors, cases):
        matrix[first, second], matrix[second, first] = measure(tables)
    if numbers:
        powers = _powers(numbers)
        matrix[n_factors:, n_factors:] = _pearson(powers, counts)
        by_pattern = _sum_by(pattern, counts, powers)
        for i, codes in enumerate(factors):
            matrix[i, n_factors:] = matrix[n_factors:, i] = _correlation_ratio(codes, by_pattern)
    np.fill_diagonal(matrix, np.where(np.isnan(matrix.diagonal()), np.nan, 1.0))
    return matrix


def adjusted_r_squared(level: Ints, targets: Floats, counts: Ints, units: Ints | None) -> float:
    """The share of the targets' variance between a factor's levels, less what chance would give.

    It is the adjusted R squared of ``lm(target ~ factor)``; for one-hot classes, Goodman and
    Kruskal's tau so adjusted. With `units`, chance is what each unit's own residuals add to the sum
    of squares. NaN if the factor or the targets are constant.
    """
    n, sizes = counts.sum(), np.bincount(level, counts)
    if (n_levels := np.count_nonzero(sizes)) < 2 or not np.ptp(targets, axis=0).any():
        return np.nan
    residuals = targets - counts @ targets / n
    total = counts @ (residuals**2).sum(axis=1)

    def squares(sets: Ints, divisor: Array) -> float:
        """The sum over sets of their residuals' squared total, over their cases' `divisor`."""
        return float((_sum_by(sets, counts, residuals / np.sqrt(divisor)[:, None]) ** 2).sum())

    within = total - squares(level, sizes[level])
    free, left = float(n - 1), float(n - n_levels)
    if units is not None and np.ptp(units):
        in_level = np.unique(units * len(sizes) + level, return_inverse=True)[1]
        free = 1 - squares(units, np.full(len(level), n)) / total
        left = 1 - squares(in_level, sizes[level]) / total
    return max(1 - within / total * free / left, 0.0) if left > np.sqrt(_ROUNDING) else 0.0


def _total_entropy(margin: Margin, n_cases: Floats) -> Floats:
    """Each table's number of cases times the entropy of this side."""
    surprise = np.log(np.maximum(n_cases, 1)[margin.table] / np.maximum(margin.total, 1))
    return np.asarray(np.bincount(margin.table, margin.total * surprise), dtype=float)


def _share(part: Floats, whole: Array) -> Floats:
    """`part` / `whole`, kept from 0 to 1; NaN where `whole` is 0."""
    return ratio(part, whole).clip(0, 1)


def _powers(numbers: Sequence[Floats]) -> Floats:
    """The numbers' powers 0, 1 and 2 side by side, with 0 where a value is missing.

    Summing these over any set of rows gives each number's count, sum and sum of squares there.
    """
    powers = np.empty((3, len(numbers), len(numbers[0])))
    for position, number in enumerate(numbers):
        powers[0, position] = ~np.isnan(number)
        powers[1, position] = _centred(number)
    powers[2] = powers[1] ** 2
    return np.ascontiguousarray(powers.reshape(3 * len(numbers), -1).T)


def _centred(number: Floats) -> Floats:
    """The number about its median, within [-1, 1], so that its squares keep their digits."""
    present = number[~np.isnan(number)]
    centred = np.nan_to_num(number - (np.median(present) if len(present) else 0.0))
    return np.asarray(centred / (np.abs(centred).max(initial=0) or 1.0))


def _spread(n: Floats, total: Floats, squares: Floats) -> Floats:
    """The sum of squares about the mean; 0 for a constant."""
    spread = squares - total**2 / np.maximum(n, 1)
    return np.where(spread > _ROUNDING * squares, spread, 0.0)


def _pearson(powers: Floats, counts: Ints) -> Floats:
    present, values, _ = np.hsplit(powers, 3)
    n, total, squares = np.vsplit(powers.T @ (present * counts[:, None]), 3)
    products = values.T @ (values * counts[:, None]) - total * total.T / np.maximum(n, 1)
    norm = np.sqrt(_spread(n, total, squares))
    products = (products + products.T) / 2
    return np.asarray(np.sign(products) * _share(np.abs(products), norm * norm.T))


def _sum_by(codes: Ints, counts: Ints, values: Floats) -> Floats:
    """For each code, the sum of its rows of `values`, each taken `counts` times."""
    shape = codes.max() + 1, len(codes)
    membership = sparse.csc_array((counts.astype(float), codes, np.arange(len(codes) + 1)), shape)
    return np.asarray(membership @ values)


def _correlation_ratio(codes: Ints, powers: Floats) -> Floats:
    """Each number's eta with one factor: the root of its share of variance between the levels."""
    by_level = _sum_by(codes.astype(np.intp) + 1, np.ones_like(codes), powers)[1:]
    n, total, squares = np.hsplit(by_level, 3)
    mean = total.sum(axis=0) / np.maximum(n.sum(axis=0), 1)
    between = (n * (total / np.maximum(n, 1) - mean) ** 2).sum(axis=0)
    spread = _spread(n.sum(axis=0), total.sum(axis=0), squares.sum(axis=0))
    return np.sqrt(_share(between, spread * ((n > 0).sum(axis=0) > 1)))
