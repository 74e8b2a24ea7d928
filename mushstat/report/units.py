"""Odds ratios for a rise that suits each predictor's scale."""

from collections.abc import Mapping

import numpy as np
import pandas as pd

from mushstat.arrays import Floats, Ints

GREATEST_SPREAD = 100


def readable_unit(values: Floats, counts: Ints) -> float:
    """1, unless that is lost in the spread or exceeds the range; then a power of ten that fits."""
    known = ~np.isnan(values)
    spread = np.sqrt(np.cov(values[known], fweights=counts[known], ddof=0))
    is_awkward = spread > GREATEST_SPREAD or 0 < np.ptp(values[known]) < 1
    return float(10 ** np.floor(np.log10(spread))) if is_awkward else 1


def rescaled(ratios: pd.DataFrame, units: Mapping[str, float]) -> pd.DataFrame:
    """`ratios` for a rise of each variable's unit, which the new column ``unit`` gives."""
    unit = ratios["variable"].map(units).astype(float).where(ratios["level"] == "").fillna(1)
    figures = {name: ratios[name] ** unit for name in ("odds_ratio", "conf_low", "conf_high")}
    return ratios.assign(unit=unit, **figures)
