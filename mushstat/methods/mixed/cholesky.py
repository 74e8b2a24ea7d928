"""The Cholesky factor of ``A'WA + I``, where each row of A has the same few entries.

With the largest grouping factor first, nested factors cause no fill, and crossed ones fill only
the last columns (Bates, Alday and Kokandakar 2025). Those are kept dense, from the column at
which that is cheapest.
"""

from dataclasses import dataclass

import numpy as np
from scipy import sparse
from scipy.linalg import blas, lapack

from mushstat.arrays import Array, Floats
from mushstat.kernels import cholesky as kernels

# A design may cost a little more than a dense block of this size: 200 MB, and seconds a step.
MOST_DENSE = 5000
_MOST_SPARSE_ENTRIES = 40_000_000


@dataclass(frozen=True)
class Pattern:
    """Where the factor has entries, in the layout of `mushstat.kernels.cholesky`.

    Attributes
    ----------
    slots
        For each row of A, where the products of its pairs of entries go.
    """

    starts: Array
    rows: Array
    head: int
    slots: Array
    diagonal: Array

    def tail(self, values: Floats) -> Floats:
        """A view of the dense columns."""
        size = len(self.diagonal) - self.head
        return values[self.starts[self.head] :].reshape(size, size).T


def _dense_cost(size: Floats | int) -> Floats | float:
    """In the time of one sparse operation, which is about 40 of LAPACK's."""
    return size**2 * (size / 40 + 2)


def analyse(index: Array, size: int) -> Pattern | None:
    """The pattern for rows with entries at `index`, or None if the work is past the limit."""
    starts = np.zeros(size + 1, np.int64)
    rows = np.empty(min(size * (size + 1) // 2, _MOST_SPARSE_ENTRIES), np.int32)
    head = kernels.eliminate(
        index[np.argsort(index[:, 0])].view(np.int32),
        np.asarray(_dense_cost(np.arange(size, -1.0, -1))),
        float(1.1 * _dense_cost(MOST_DENSE)),
        starts,
        rows,
        np.full((3, size), -1, np.int32),
    )
    if head < 0:
        return None
    rows, dense = rows[: starts[head]], size - head
    columns = sparse.csr_array((np.ones(len(rows), bool), rows, starts[: head + 1]), (head, size))
    rows = columns.sorted_indices().indices.astype(np.uint32)
    starts[head:] = len(rows) + dense * np.arange(dense + 1)
    width = index.shape[1]
    slots = np.empty((len(index), width * (width + 1) // 2), np.uint32)
    kernels.find_slots(starts, rows, head, index, slots)
    return Pattern(starts, rows, head, slots, starts[:-1] + np.maximum(np.arange(size) - head, 0))


class Cholesky:
    """The factor for rows of A with these values, and these weights on the diagonal of W.

    Attributes
    ----------
    half_log_determinant
        Not finite if the matrix is not positive definite.
    """

    def __init__(self, pattern: Pattern, lines: Floats, weights: Floats) -> None:
        values = np.zeros(pattern.starts[-1])
        values[pattern.diagonal] = 1
        self._pattern, self._values, self._tail = pattern, values, pattern.tail(values)
        self._head = pattern.starts, pattern.rows, pattern.head, values
        self._is_inverted = False
        kernels.add_outer_products(pattern.slots, lines, weights, values)
        kernels.factor_head(*self._head)
        if self._tail.size and lapack.dpotrf(self._tail, lower=1, clean=0, overwrite_a=1)[1]:
            values[-1] = np.nan
        self.half_log_determinant = float(np.log(values[pattern.diagonal]).sum())

    def solve(self, sides: Floats) -> Floats:
        """The solution for a vector, or for each row of a matrix."""
        solved, head = np.array(sides, ndmin=2, order="C"), self._pattern.head
        kernels.solve_forward(*self._head, solved)
        if self._tail.size and self._is_inverted:
            solved[:, head:] = blas.dsymm(1.0, self._tail, solved[:, head:].T, lower=1).T
        elif self._tail.size:
            solved[:, head:] = lapack.dpotrs(self._tail, solved[:, head:].T, lower=1)[0].T
        kernels.solve_backward(*self._head, solved)
        return solved.reshape(sides.shape)

    def selected_inverse(self) -> Floats:
        """The inverse at the pattern's entries, which are all that a gradient reads.

        It takes the place of the factor's dense columns, which saves half of the memory.
        """
        if not self._is_inverted:
            sparse_part = self._values[: len(self._pattern.rows)]
            self._head, self._is_inverted = (*self._head[:3], sparse_part.copy()), True
            sparse_part[:] = 0
            if self._tail.size:
                lapack.dpotri(self._tail, lower=1, overwrite_c=1)
            kernels.invert_head(*self._head, self._values)
        return self._values
