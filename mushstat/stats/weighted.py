"""Summaries of values with frequency counts, each equal to that of the repeated values."""

import numpy as np
from numpy.typing import ArrayLike

from mushstat.arrays import Array, Floats, Ints


def weighted_mean(values: Array, counts: Array) -> float:
    """The mean of the cases."""
    return float(counts @ values / counts.sum())


def weighted_sd(values: Array, counts: Array) -> float:
    """The standard deviation of the cases, on n - 1 as in R's ``sd``; NaN for a single case."""
    return float(weighted_sds(values[None], counts)[0])


def weighted_sds(lines: Array, counts: Array) -> Floats:
    """`weighted_sd` of each line."""
    n_cases = counts.sum()
    deviations = lines - (np.vecdot(lines, counts) / n_cases)[:, None]
    squares = np.vecdot(np.square(deviations, out=deviations), counts)
    return np.asarray(np.sqrt(squares / (n_cases - 1 if n_cases > 1 else np.nan)))


def weighted_quantile(values: Array, counts: Array, shares: ArrayLike) -> Floats:
    """Quantiles of the cases, interpolated as by R's and NumPy's ``quantile``.

    Weights that are not whole stand for a population. Its quantile is the least value that
    reaches the share, as in R's ``svyquantile``.
    """
    if counts.dtype.kind == "f" and (counts % 1).any():
        return np.asarray(np.quantile(values, shares, weights=counts, method="inverted_cdf"))  # type: ignore[call-overload]
    n_cases = counts.sum()
    position = np.asarray(shares, dtype=float) * (n_cases - 1)
    ranks = np.array([np.floor(position), np.ceil(position)], dtype=np.int64)
    if n_cases < 2 * len(values):  # Sorting is several times faster than finding an order.
        cases = np.repeat(values, counts.astype(np.intp, copy=False))
        cases.sort()
        below, above = cases[ranks]
    else:
        order = np.argsort(values)
        below, above = values[order[np.searchsorted(np.cumsum(counts[order]), ranks, side="right")]]
    return np.asarray(below + (position - np.floor(position)) * (above - below))


def effective_sizes(count: Array, weight: Floats | None) -> Array:
    """The weighted counts, scaled to sum to Kish's effective number of cases."""
    return count if weight is None else count * weight / np.average(weight, weights=count * weight)


def rounded(values: Floats, bits: int) -> Floats:
    """To this many binary digits, so that numbers that differ only by rounding are equal."""
    fraction, exponent = np.frexp(values)
    return np.asarray(np.ldexp(np.rint(np.ldexp(fraction, bits)), exponent - bits))


def whole_cases(cases: Floats) -> Ints:
    """Round fractional counts so that they keep their total along the last axis."""
    return np.asarray(np.diff(np.rint(cases.cumsum(axis=-1)), prepend=0), dtype=np.int64)
