"""Rough distances by matrix product, for data with too many numbers for a tree to help."""

from collections.abc import Iterator

import numpy as np

from mushstat.arrays import Floats
from mushstat.kernels.neighbours import Screen

BLOCK_CELLS = 2**20
MIN_BLOCK_ROWS = 16
# Keeps single precision finite. So far out, the error allowed covers every row anyway.
LARGEST = 1e15


def screen_rows(training: Floats, queries: Floats, first: int) -> Iterator[tuple[slice, Screen]]:
    """``|q|^2 - 2 q'x + |x|^2`` in single precision, for blocks of the queries from `first` on.

    `training` has a line for each axis, `queries` for each row.
    """
    squares = np.einsum("ij,ij->j", training, training)
    right = np.vstack([training, squares, np.ones_like(squares)], dtype=np.float32)
    rounding = 2 * (len(right) + 2) * float(np.finfo(np.float32).eps)
    size = max(BLOCK_CELLS // len(squares), MIN_BLOCK_ROWS)
    distances = np.empty((size, len(squares)), np.float32)
    for start in range(first, len(queries), size):
        block = queries[start : start + size]
        own = np.einsum("ij,ij->i", block, block)
        left = np.column_stack([-2 * block, np.ones_like(own), own]).clip(-LARGEST, LARGEST)
        np.matmul(left.astype(np.float32), right, out=distances[: len(block)])
        yield slice(start, start + size), Screen(distances, rounding * (own + squares.max()))
