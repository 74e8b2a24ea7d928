"""Many squared Euclidean distances as one matrix product: ``as_points(a) @ as_targets(b)``."""

from typing import TypeAlias

import numpy as np
from scipy import sparse

from mushstat.arrays import Floats

# Dummies of many levels are nearly all zeros, and a product is far quicker if it can skip them.
SPARSE_SHARE = 0.05

Matrix: TypeAlias = Floats | sparse.csr_array


def compact(rows: Floats, share: float) -> Matrix:
    """The rows, as a sparse matrix if less than this share of their values are non-zero."""
    return sparse.csr_array(rows) if np.count_nonzero(rows) < share * rows.size else rows


def nearby_origin(rows: Floats) -> Floats:
    """A point to measure from, since ``|a|^2 + |b|^2 - 2ab`` loses precision far from zero.

    It is the mean, except in columns that are mostly zeros, which stay so.
    """
    return np.where(2 * np.count_nonzero(rows, axis=0) > len(rows), rows.mean(axis=0), 0)


def as_points(rows: Floats) -> Matrix:
    """A row ``(a, |a|^2, 1)`` for each row a."""
    return compact(np.column_stack([rows, np.vecdot(rows, rows), np.ones(len(rows))]), SPARSE_SHARE)


def as_targets(rows: Floats) -> Floats:
    """A column ``(-2b, 1, |b|^2)`` for each row b."""
    return np.ascontiguousarray(np.vstack([-2 * rows.T, np.ones(len(rows)), np.vecdot(rows, rows)]))
