"""Adjusting p-values for the number of tests."""

import numpy as np

from mushstat.arrays import Floats


def holm(p_values: Floats) -> Floats:
    """Holm's adjustment over the p-values that are not NaN; R's ``p.adjust``."""
    from statsmodels.stats.multitest import multipletests

    adjusted, tested = np.full(len(p_values), np.nan), ~np.isnan(p_values)
    if tested.any():
        adjusted[tested] = multipletests(p_values[tested], method="holm")[1]
    return adjusted
