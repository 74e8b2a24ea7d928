"""Adjusting p-values for the number of tests."""

import numpy as np

from mushstat.arrays import Floats


def holm(p_values: Floats) -> Floats:
    """Holm's adjustment over the p-values that are not NaN; R's ``p.adjust``."""
    # statsmodels' version runs the garbage collector, which takes longer than a comparison does.
    n_tests = np.count_nonzero(~np.isnan(p_values))
    order = np.argsort(p_values)[:n_tests]
    adjusted = np.full(len(p_values), np.nan)
    adjusted[order] = np.maximum.accumulate(p_values[order] * np.arange(n_tests, 0, -1))
    return np.asarray(np.minimum(adjusted, 1))
