"""Numbering the distinct rows of a table, in an order that its own order does not affect."""

import math
from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
import pandas as pd

from mushstat.arrays import Array, Bools, Ints
from mushstat.data.columns import codes_of, is_factor

_KEY_BITS = 62
# Fewer values than this are hashed quickly, whether or not they repeat.
_FEW = 4_096


class Distinct(NamedTuple):
    """`position` numbers every row; `example` holds one row for each number."""

    position: Ints
    example: Ints

    def total(self, counts: Ints | None) -> Ints:
        """The cases in each distinct row, given those in each row (one each if None)."""
        if counts is not None and len(self.example) == len(counts):
            return counts[self.example].astype(np.int64, copy=False)
        return np.bincount(self.position, counts, len(self.example)).astype(np.int64)


def distinct_rows(columns: Iterable[pd.Series | Array], n_rows: int) -> Distinct:
    """Number the distinct rows in sorted order, the first column varying slowest.

    The columns are categoricals, numbers or integer codes, and a missing value comes first. Values
    that repeat are hashed. Where they seldom do, sorting is several times faster.
    """
    arrays = [
        codes_of(column)
        if isinstance(column, pd.Series) and is_factor(column)
        else np.asarray(column)
        for column in columns
    ]
    if (is_last := _ends_of_runs(arrays, n_rows)) is not None:
        return Distinct(np.cumsum(is_last) - is_last, np.flatnonzero(is_last))
    cut = next((at for at, values in enumerate(arrays) if _seldom_repeat(values)), len(arrays))
    key = _pack(arrays[:cut], n_rows)
    if cut < len(arrays):
        return _sort(key, arrays[cut:])
    if _seldom_repeat(key):
        return _sort(np.zeros_like(key), [key])
    position, n_distinct = _renumber(key)
    example = key[:n_distinct].copy()
    example[position] = np.arange(n_rows, dtype=np.min_scalar_type(n_rows))
    return Distinct(position, example)


def _ends_of_runs(columns: list[Array], n_rows: int) -> Bools | None:
    """Which rows differ from the next, if they are in order already, as merged rows are."""
    is_tied = np.ones(n_rows, dtype=bool)
    is_tied[-1:] = False
    for values in columns:
        if not is_tied.any():
            break
        if values.dtype.kind not in "biuf":
            return None
        this, following = values[:-1], values[1:]
        # NaN alone differs from itself.
        rises, falls = ((a == a) & ~(a <= b) for a, b in ((following, this), (this, following)))
        if (is_tied[:-1] & falls).any():
            return None
        is_tied[:-1] &= ~rises
    return ~is_tied


def _seldom_repeat(values: Array) -> bool:
    """Whether about half of the values or more are distinct, by the repeats in a sample."""
    if len(values) < _FEW or values.dtype.kind not in "iuf" or values.itemsize < 4:
        return False
    sample = np.sort(values[:: math.isqrt(len(values)) // 4])
    sample = sample[~np.isnan(sample)]
    return bool(np.sum(sample[1:] == sample[:-1]) < len(sample) ** 2 / len(values) - 1)


def _pack(columns: list[Array], n_rows: int) -> Ints:
    """One integer for each row, in the rows' sorted order. The memory is a few integers a row."""
    key, n_keys = np.zeros(n_rows, dtype=np.int64), 1
    for values in columns:
        # Small integers, such as a categorical's codes, are in order as they are.
        if values.dtype.kind == "i" and values.itemsize <= 2:
            codes, n_codes = values, int(values.max(initial=0)) - int(values.min(initial=0))
        else:
            codes, n_codes = _renumber(values)
        if n_keys * (n_codes + 1) > 2**_KEY_BITS:
            key, n_keys = _renumber(key)
            if n_keys == n_rows:
                break
        # Missing is -1, so a column can have one more value than it has codes.
        key *= n_codes + 1
        key += codes
        n_keys *= n_codes + 1
    return key


def _sort(key: Ints, columns: list[Array]) -> Distinct:
    """The distinct rows of `key`, which is overwritten, and the `columns`.

    The key, the leading bits of the first column and the row's number make one integer, since NumPy
    sorts far faster than it finds an order. The few rows that this leaves tied are then hashed.
    """
    n_rows = len(key)
    row_bits = n_rows.bit_length()
    key -= key.min()
    if int(key.max()) >> row_bits:
        key, _ = _renumber(key)
    value_bits = _KEY_BITS - row_bits - int(key.max()).bit_length()
    key <<= value_bits
    key |= _leading_bits(columns[0], value_bits)
    key <<= row_bits
    key |= np.arange(n_rows)
    key.sort()
    order = key & (2**row_bits - 1)
    key >>= row_bits
    is_last = np.append(key[1:] != key[:-1], True)
    if len(tied := np.flatnonzero(~(is_last & np.roll(is_last, 1)))):
        rows = order[tied]
        exact = _pack([key[tied], *(values[rows] for values in columns)], len(rows))
        within = np.argsort(exact, kind="stable")
        order[tied], is_last[tied[:-1]] = rows[within], np.diff(exact[within]) != 0
    key[order] = np.cumsum(is_last) - is_last
    return Distinct(key, order[is_last])


def _leading_bits(values: Array, n_bits: int) -> Ints:
    """Integers under ``2**n_bits`` that never fall as the values rise. NaN is with the least."""
    floats = np.fmax(values, np.nanmin(values), dtype=np.float64)
    floats += 0.0  # Minus zero becomes zero.
    bits = floats.view(np.int64)
    bits ^= (bits >> 63) & (2**63 - 1)  # A negative float's other bits count down.
    bits >>= 1
    bits -= bits.min()
    bits >>= max(int(bits.max()).bit_length() - n_bits, 0)
    return np.asarray(bits)


def _renumber(values: Array) -> tuple[Array, int]:
    codes, distinct = pd.factorize(values, sort=True)
    return codes, len(distinct)
