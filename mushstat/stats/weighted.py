"""Summaries of values with frequency counts, each equal to that of the repeated values."""

import numpy as np
from numpy.typing import ArrayLike

from mushstat.arrays import Array, Floats, Ints


def weighted_mean(values: Array, counts: Ints) -> float:
    """The mean of the cases."""
    return float(counts @ values / counts.sum())


def weighted_sd(values: Array, counts: Ints) -> float:
    """The standard deviation of the cases, on n - 1 as in R's ``sd``; NaN for a single case."""
    return float(weighted_sds(values[None], counts)[0])


def weighted_sds(lines: Array, counts: Ints) -> Floats:
    """`weighted_sd` of each line."""
    n_cases = counts.sum()
    deviations = lines - (np.vecdot(lines, counts) / n_cases)[:, None]
    squares = np.vecdot(np.square(deviations, out=deviations), counts)
    return np.asarray(np.sqrt(squares / (n_cases - 1 if n_cases > 1 else np.nan)))


def weighted_quantile(values: Array, counts: Ints, shares: ArrayLike) -> Floats:
    """Quantiles of the cases, interpolated as by R's and NumPy's ``quantile``."""
    order = np.argsort(values)
    ends = np.cumsum(counts[order])
    position = np.asarray(shares, dtype=float) * (ends[-1] - 1)
    below = values[order[np.searchsorted(ends, np.floor(position), side="right")]]
    above = values[order[np.searchsorted(ends, np.ceil(position), side="right")]]
    return np.asarray(below + (position - np.floor(position)) * (above - below))


def whole_cases(cases: Floats) -> Ints:
    """Round fractional counts so that they keep their total along the last axis."""
    return np.asarray(np.diff(np.rint(cases.cumsum(axis=-1)), prepend=0), dtype=np.int64)
