"""Numbering the distinct rows of a table, in an order that its own order does not affect."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
import pandas as pd

from mushstat.arrays import Array, Ints
from mushstat.data.columns import codes_of, is_factor, levels_of

_MAX_KEY = 2**62


class Distinct(NamedTuple):
    """`position` numbers every row; `example` holds one row for each number."""

    position: Ints
    example: Ints

    def total(self, counts: Ints | None) -> Ints:
        """The cases in each distinct row, given those in each row (one each if None)."""
        return np.bincount(self.position, counts, len(self.example)).astype(np.int64)


def distinct_rows(columns: Iterable[pd.Series | Array], n_rows: int) -> Distinct:
    """Number the distinct rows in sorted order, the first column varying slowest.

    The columns are categoricals, numbers or integer codes. Each row's codes are packed into one
    integer, so the work is a pass for each column and the memory is a few integers a row.
    """
    key, n_keys = np.zeros(n_rows, dtype=np.int64), 1
    for column in columns:
        codes, n_codes = _sorted_codes(column)
        if n_keys * (n_codes + 1) > _MAX_KEY:
            key, n_keys = _renumber(key)
            if n_keys == n_rows:
                break
        # Missing is -1, so a column has one more value than it has codes.
        key *= n_codes + 1
        key += codes
        n_keys *= n_codes + 1
    position, n_distinct = _renumber(key)
    example = key[:n_distinct].copy()
    example[position] = np.arange(n_rows, dtype=np.min_scalar_type(n_rows))
    return Distinct(position, example)


def _sorted_codes(column: pd.Series | Array) -> tuple[Ints, int]:
    if isinstance(column, pd.Series) and is_factor(column):
        return codes_of(column), len(levels_of(column))
    return _renumber(np.asarray(column))


def _renumber(values: Array) -> tuple[Array, int]:
    codes, distinct = pd.factorize(values, sort=True)
    return codes, len(distinct)
