"""The train and test split."""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from mushstat.arrays import Bools, Ints
from mushstat.data.columns import codes_of, filled_rows, holds_numbers, read_column, read_labels
from mushstat.data.dates import rank_times
from mushstat.data.frames import as_frame, get_column
from mushstat.data.labels import FEW_LEVELS
from mushstat.data.screening import heed
from mushstat.data.sheets import without_extras
from mushstat.data.weights import read_weights
from mushstat.design.cases import DEALT_FROM, Cases
from mushstat.design.copies import find_copied_rows
from mushstat.design.survey import read_groups
from mushstat.errors import MushstatError, check_seed, check_share, warn
from mushstat.resampling.holdout import SPLIT_BY_ROW, draw_test_cases


def split(
    data: Any,
    strata: str | None = None,
    groups: str | None = None,
    test_size: float = 0.2,
    seed: int = 0,
    *,
    weights: str | None = None,
    time: str | None = None,
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Divide cases into a training and a test set, as rsample's ``initial_split``.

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
        The test set's share of the cases.
    seed
        Decides the draw.
    weights
        A column of frequency counts. The cases are dealt as the repeated rows would be, so a row
        may be on both sides, each with its part of the count.
    time
        A column of dates, times or numbers. The test set is then the latest rows, and nothing is
        drawn. Rows of one time stay on one side, and a group goes by its latest row.

    Returns
    -------
    train, test : pandas.DataFrame
        The rows in their order, with their index and their values. Empty rows go to `train`, and
        rows that are copies of one another stay on one side.
    """
    share, seed = check_share("test_size", test_size), check_seed(seed)
    rows, findings = without_extras(data if isinstance(data, pd.DataFrame) else as_frame(data))
    heed(findings)
    frame = as_frame(rows)
    filled = filled_rows(frame)
    count: Ints = filled.astype(np.int64)
    counts = None
    if weights is not None:
        counts = get_column(frame, weights, "Weights column")
        count = read_weights(counts, filled)
    if count.sum() < 2:
        raise MushstatError(f"A split needs two rows or more; the data have {count.sum()}.")
    used, tested = count > 0, np.zeros_like(count)
    kept_rows, is_by_row = frame if used.all() else frame[used], False
    if time is None:
        cells = _as_cells(kept_rows, count[used], strata, groups, weights)
        tested[used], is_by_row = draw_test_cases(cells, share, seed), cells.unit is None
    else:
        tested[used] = count[used] * _latest(kept_rows, count[used], time, strata, groups, share)
    if not tested.any():
        raise MushstatError(
            f"test_size={share:g} leaves the test set empty. Raise it, or use fewer strata or "
            "smaller groups."
        )
    in_train, in_test = (tested < count) | ~used, tested > 0
    sides = rows[in_train].copy(), rows[in_test].copy()
    for side, kept, cases in zip(sides, (in_train, in_test), (count - tested, tested), strict=True):
        side.attrs.pop(SPLIT_BY_ROW, None)
        if counts is not None:
            side.attrs[DEALT_FROM] = int(count.sum())
            column = list(frame.columns).index(str(counts.name))
            dealt = pd.Series(cases[kept], side.index).where(filled[kept])
            side.isetitem(
                column, (dealt.astype(counts.dtype) if holds_numbers(counts) else dealt).array
            )
        elif is_by_row:
            side.attrs[SPLIT_BY_ROW] = int(in_test.sum())
    return sides


def _latest(
    frame: pd.DataFrame,
    count: Ints,
    time: str,
    strata: str | None,
    groups: str | None,
    share: float,
) -> Bools:
    """The rows after the cut in time that leaves nearest to `share` of the cases."""
    if strata is not None:
        raise MushstatError(
            "time alone decides the test set, so it cannot keep the shares of strata. Leave out "
            "strata, or leave out time for a random split."
        )
    own = when = rank_times(get_column(frame, time, "Time column"))
    if n_missing := np.count_nonzero(own < 0):
        raise MushstatError(
            f"Time column {time!r} is missing in {n_missing:,} of {len(own):,} rows, which belong "
            "to neither side. Fill them in, or drop those rows."
        )
    if groups is not None:
        group = read_groups(frame, groups, count > 0)[0]
        when = pd.Series(own).groupby(group).transform("max").to_numpy()
    place = np.unique(when, return_inverse=True)[1]
    later = count.sum() - np.bincount(place, count).cumsum()[:-1]
    if not len(later):
        cause = "Every row has" if groups is None else f"Every group of {groups!r} ends at"
        raise MushstatError(
            f"{cause} the same value of {time!r}, so none is later than another. Leave out "
            f"{'time' if groups is None else 'time, or groups'}."
        )
    is_tested: Bools = place > np.abs(later - share * count.sum()).argmin()
    found = count[is_tested].sum() / count.sum()
    if not 0.5 * share <= found <= 1.5 * share:
        warn(
            f"The test set has {found:.0%} of the cases, where test_size asks for {share:.0%}: "
            f"many share a value of {time!r}, or a group, and stay together."
        )
    if n_early := np.count_nonzero(own[is_tested] <= own[~is_tested].max()):
        warn(
            f"Groups of {groups!r} stay whole, so {n_early:,} of the {is_tested.sum():,} test rows "
            "are no later than the last training row. For a clean cut in time, leave out groups."
        )
    return is_tested


def _as_cells(
    frame: pd.DataFrame, count: Ints, strata: str | None, groups: str | None, weights: str | None
) -> Cases:
    """A cell for each row, labelled by its stratum, with its group and its set of copies."""
    stratum = np.zeros(len(frame), dtype=np.int64) if strata is None else _strata(frame, strata)
    group = None
    if groups is not None:
        group = np.unique(read_groups(frame, groups, count > 0)[0], return_inverse=True)[1]
    cells = Cases(np.arange(len(frame)), stratum, count, group, np.empty((0, len(frame)), np.int64))
    named = [get_column(frame, name).name for name in (strata, groups, weights) if name is not None]
    response = None if strata is None else get_column(frame, strata)
    return replace(cells, copies=find_copied_rows(frame.drop(columns=named), response, cells))


def _strata(frame: pd.DataFrame, name: str) -> Ints:
    values = read_column(get_column(frame, name, "Strata column"))
    if holds_numbers(values) and values.nunique() > FEW_LEVELS:
        values = pd.qcut(values.rank(), 4, duplicates="drop")
    return np.unique(codes_of(read_labels(values)), return_inverse=True)[1]
