"""The train and test split."""

from typing import Any

import numpy as np
import pandas as pd

from mushstat.arrays import Ints
from mushstat.data.columns import codes_of, filled_rows, holds_numbers, read_column, read_labels
from mushstat.data.frames import as_frame, get_column
from mushstat.data.labels import FEW_LEVELS
from mushstat.data.sheets import clear_extras
from mushstat.design.cases import read_groups
from mushstat.errors import MushstatError, check_seed, check_share
from mushstat.tuning.holdout import draw_test_rows


def split(
    data: Any,
    strata: str | None = None,
    groups: str | None = None,
    test_size: float = 0.2,
    seed: int = 0,
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Divide rows at random into a training and a test set, as rsample's ``initial_split``.

    Parameters
    ----------
    data
        A pandas or polars frame, an Arrow table or a dict of columns.
    strata
        A column whose levels keep their shares on both sides; usually the response. A number
        with many values is cut at its quartiles, and missing values are a stratum of their own.
    groups
        A column whose rows stay on one side, such as species or patient.
    test_size
        The test set's share of the rows.
    seed
        Decides the draw.

    Returns
    -------
    train, test : pandas.DataFrame
        Copies, with the rows in their order and with their index. Empty rows go to `train`.
    """
    share, seed = check_share("test_size", test_size), check_seed(seed)
    rows = clear_extras(data if isinstance(data, pd.DataFrame) else as_frame(data))
    frame = as_frame(rows)
    filled = filled_rows(frame)
    frame = frame if filled.all() else frame[filled]
    if len(frame) < 2:
        raise MushstatError(f"A split needs two rows or more; the data have {len(frame)}.")
    stratum = np.zeros(len(frame), dtype=np.int64) if strata is None else _strata(frame, strata)
    group = None
    if groups is not None:
        codes, _ = read_groups(frame, groups, used=filled[filled])
        group = np.unique(codes, return_inverse=True)[1]
    in_test = np.zeros(len(rows), dtype=bool)
    in_test[filled] = draw_test_rows(stratum, group, share, seed)
    if not in_test.any():
        raise MushstatError(
            f"test_size={share:g} leaves the test set empty. Raise it, or use fewer strata or "
            "smaller groups."
        )
    return rows[~in_test].copy(), rows[in_test].copy()


def _strata(frame: pd.DataFrame, name: str) -> Ints:
    values = read_column(get_column(frame, name, "Strata column"))
    if holds_numbers(values) and values.nunique() > FEW_LEVELS:
        values = pd.qcut(values.rank(), 4, duplicates="drop")
    return np.unique(codes_of(read_labels(values)), return_inverse=True)[1]
