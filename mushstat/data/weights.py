"""Columns of weights: frequency counts, and real weights."""

import numpy as np
import pandas as pd

from mushstat.arrays import Bools, Floats, Ints
from mushstat.data.columns import is_factor, read_column
from mushstat.errors import MushstatError, listing
from mushstat.stats.weighted import rounded

# NumPy's hypergeometric sampler, which deals counts into folds, goes no further.
MAX_CASES = 999_999_999
# Sampling weights keep eleven digits. The rest depend on their scale, and would decide ties.
WEIGHT_BITS = 36


def read_weights(values: pd.Series, used: Bools | None = None) -> Ints:
    """How many cases each row stands for. Rows that are not `used` get 0, unchecked."""
    counts = _read_numbers(values, used)
    valid = np.isfinite(counts) & (counts >= 0) & (counts == np.floor(counts))
    if not valid.all():
        raise MushstatError(
            f"Weights are frequency counts, whole numbers from 0 up, but {values.name!r} has "
            f"{listing(values[~valid].unique(), 3)}. Give each row the number of cases that "
            "it stands for. For a survey's or propensity weights, use sampling_weights. For "
            "inverse variances, as in R's lm, use precision_weights."
        )
    check_total(str(values.name), counts.sum())
    return counts.astype(np.int64)


def read_real_weights(values: pd.Series, used: Bools) -> Floats:
    """Weights from 0 up. Rows that are not `used` get 0, unchecked."""
    weights = _read_numbers(values, used)
    if (is_wrong := ~(np.isfinite(weights) & (weights >= 0))).any():
        raise MushstatError(
            f"Weights must be finite numbers from 0 up, but {values.name!r} has "
            f"{listing(values[is_wrong].unique(), 3)}. Correct or drop those rows."
        )
    if used.any() and not weights.any():
        raise MushstatError(f"Every weight in {values.name!r} is zero. Give some row a weight.")
    return weights


def read_sampling_weights(values: pd.Series, used: Bools) -> Floats:
    """`read_real_weights`, relative to the greatest, with no trace of their scale."""
    if n_missing := int(np.isnan(_read_numbers(values, used)).sum()):
        raise MushstatError(
            f"The sampling weight {values.name!r} is missing, or no number, in {n_missing:,} of "
            "the rows. Correct them, or give a weight of 0 to rows that are outside the sample."
        )
    weights = read_real_weights(values, used)
    return rounded(weights / (weights.max() or 1), WEIGHT_BITS)


def check_total(name: str, n_cases: float) -> None:
    """Refuse more cases than can be dealt into folds."""
    if n_cases > MAX_CASES:
        raise MushstatError(
            f"The counts in {name!r} sum to {n_cases:,.0f}, and the limit is {MAX_CASES:,} cases. "
            "Check that they are counts, or fit a sample."
        )


def _read_numbers(values: pd.Series, used: Bools | None) -> Floats:
    numbers = read_column(values)
    if is_factor(numbers):
        numbers = pd.to_numeric(numbers.astype(object), errors="coerce")
    weights = numbers.to_numpy(dtype=np.float64)
    return weights if used is None else np.where(used, weights, 0)
