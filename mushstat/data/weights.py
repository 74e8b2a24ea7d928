"""Frequency weights."""

import numpy as np
import pandas as pd

from mushstat.arrays import Bools, Ints
from mushstat.data.columns import is_factor, read_column
from mushstat.errors import MushstatError, listing

# NumPy's hypergeometric sampler, which deals counts into folds, goes no further.
MAX_CASES = 999_999_999


def read_weights(values: pd.Series, used: Bools | None = None) -> Ints:
    """How many cases each row stands for. Rows that are not `used` get 0, unchecked."""
    numbers = read_column(values)
    if is_factor(numbers):
        numbers = pd.to_numeric(numbers.astype(object), errors="coerce")
    counts = numbers.to_numpy(dtype=np.float64)
    if used is not None:
        counts = np.where(used, counts, 0)
    valid = np.isfinite(counts) & (counts >= 0) & (counts == np.floor(counts))
    if not valid.all():
        raise MushstatError(
            f"Weights are frequency counts, whole numbers from 0 up, but {values.name!r} has "
            f"{listing(values[~valid].unique(), 3)}. Fractional (survey) weights are not "
            "supported; give each row the number of cases that it stands for."
        )
    if counts.sum() > MAX_CASES:
        raise MushstatError(
            f"The weights in {values.name!r} sum to {counts.sum():,.0f}, and the limit is "
            f"{MAX_CASES:,} cases. Check that they are counts, or fit a sample."
        )
    return counts.astype(np.int64)
