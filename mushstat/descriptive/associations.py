"""The matrix of associations between a frame's columns, and predictors ranked on one scale."""

from collections.abc import Hashable

import numpy as np
import pandas as pd

from mushstat.arrays import Floats, Ints
from mushstat.data.columns import codes_of, is_factor
from mushstat.data.distinct import distinct_rows
from mushstat.descriptive.levels import Responses
from mushstat.design.cases import Cases
from mushstat.errors import MushstatError, check_choice, check_flag
from mushstat.stats.associations import (
    adjusted_r_squared,
    association_matrix,
    corrected_cramers_v,
    cramers_v,
    theils_u,
)
from mushstat.stats.weighted import effective_sizes

_MEASURES = {"theils_u": theils_u, "cramers_v": cramers_v}


def association_table(
    frame: pd.DataFrame, counts: Ints, measure: str, bias_correction: bool = False
) -> pd.DataFrame:
    """The association of each pair of `frame`'s categorical and float columns."""
    measure = check_choice("measure", measure, _MEASURES)
    if check_flag("bias_correction", bias_correction) and measure != "cramers_v":
        raise MushstatError(
            f"bias_correction is Bergsma's, for measure='cramers_v'; got measure={measure!r}."
        )
    chosen = corrected_cramers_v if bias_correction else _MEASURES[measure]
    columns = [values for _, values in frame.items()]
    factors = [values for values in columns if is_factor(values)]
    numbers = [values for values in columns if not is_factor(values)]
    patterns = distinct_rows(factors, len(frame))
    matrix = association_matrix(
        [codes_of(values)[patterns.example] for values in factors],
        [values.to_numpy(float) for values in numbers],
        patterns.position,
        counts,
        chosen,
    )
    place = pd.Index([values.name for values in factors + numbers]).get_indexer(frame.columns)
    table = pd.DataFrame(matrix[np.ix_(place, place)], frame.columns.copy(), frame.columns.copy())
    table.attrs.update(measure=measure, bias_correction=bool(bias_correction))
    table.attrs["measures"] = _name_measures(columns, measure)
    return table


def _name_measures(columns: list[pd.Series], measure: str) -> dict[Hashable, dict[Hashable, str]]:
    """Each cell's measure, by row and column. Like rows share a dict, since pandas copies attrs."""
    of_factor = {c.name: measure if is_factor(c) else "correlation_ratio" for c in columns}
    of_number = {c.name: "correlation_ratio" if is_factor(c) else "pearson_r" for c in columns}
    return {c.name: of_factor if is_factor(c) else of_number for c in columns}


def explained_shares(frame: pd.DataFrame, responses: Responses) -> pd.Series:
    """Each predictor's adjusted R squared with the response, where defined, the greatest first.

    `frame` has a row for each line of the cases. A number is cut into bands, so that it is on a
    factor's scale and a bend counts. A predictor explains nothing of the cases that lack it.
    """
    cases, shares = responses.cases, {}
    targets = responses.residuals() / np.sqrt(responses.exposure)[:, None]
    for name, values in frame.items():
        known = values.notna().to_numpy()
        if known.any():
            shares[name] = _explained(values[known], targets[known], cases.take(known))
            shares[name] *= cases.represented[known].sum() / cases.represented.sum()
    return pd.Series(shares, dtype=float).dropna().sort_values(ascending=False, kind="stable")


def _explained(values: pd.Series, targets: Floats, cases: Cases) -> float:
    n_bands = max(round(float(cases.count.sum()) ** (1 / 3)), 2)
    is_number = not is_factor(values)
    level = _bands(values.to_numpy(), cases.count, n_bands) if is_number else codes_of(values)
    sizes = effective_sizes(cases.count, cases.sampling_weight)
    return adjusted_r_squared(level.astype(np.int64), targets, sizes, cases.unit)


def _bands(values: Floats, counts: Ints, n_bands: int) -> Ints:
    """Codes for up to `n_bands` bands of about equal size. Equal values share one."""
    place = np.unique(values, return_inverse=True)[1]
    sizes = np.bincount(place, counts)
    if len(sizes) <= n_bands:
        return place
    middles = (sizes.cumsum() - sizes / 2) / sizes.sum()
    return np.asarray((middles * n_bands).astype(np.int64)[place])
