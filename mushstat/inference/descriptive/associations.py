"""The matrix of associations between a frame's columns."""

import numpy as np
import pandas as pd

from mushstat.arrays import Ints
from mushstat.data.columns import codes_of, is_factor
from mushstat.design.reduction import distinct_rows
from mushstat.errors import MushstatError, check_choice, check_flag
from mushstat.stats.associations import association_matrix, corrected_cramers_v, cramers_v, theils_u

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
    return table
