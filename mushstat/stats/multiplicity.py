"""P-values adjusted for the number of tests."""

import numpy as np

from mushstat.arrays import Floats


def holm(p_values: Floats) -> Floats:
    """Holm's (1979) adjustment. NaN stays NaN, and does not count as a test.

    pingouin's and statsmodels' take a second to import, and a fit's summary needs this.
    """
    order = np.argsort(p_values)[: np.count_nonzero(~np.isnan(p_values))]
    adjusted = np.full(len(p_values), np.nan)
    adjusted[order] = np.maximum.accumulate(p_values[order] * np.arange(len(order), 0, -1))
    return adjusted.clip(max=1)
