"""Products with sparse matrices."""

from typing import Any, NamedTuple

import numpy as np

from mushstat.arrays import Array, Floats
from mushstat.kernels.compiling import add_in_any_order, kernel


class Sparse(NamedTuple):
    """A CSR matrix's rows. Positions are uint32: numba need not check their sign."""

    starts: Array
    columns: Array
    values: Floats


def as_rows(matrix: Any) -> Sparse:
    """A view of one of SciPy's CSR matrices."""
    positions = (np.asarray(part, np.int32) for part in (matrix.indptr, matrix.indices))
    starts, columns = (part.view(np.uint32) for part in positions)
    return Sparse(starts, columns, matrix.data)


@kernel
def multiply(matrix: Sparse, vectors: Floats, products: Floats) -> None:
    """Write the matrix's product with each line of `vectors` to that line of `products`.

    On long rows it is twice as fast as SciPy, whose additions wait for each other.
    """
    starts, columns, values = matrix
    for line in range(len(vectors)):
        for row in range(products.shape[1]):
            total = 0.0
            for entry in range(starts[row], starts[row + 1]):
                total = add_in_any_order(total, values[entry] * vectors[line, columns[entry]])
            products[line, row] = total


@kernel
def add_row_products(matrix: Sparse, weights: Floats, half: Floats) -> None:
    """Add each row's weighted products to `half`, every pair of columns on one side only."""
    starts, columns, values = matrix
    for row in range(len(weights)):
        stop = starts[row + 1]
        for first in range(starts[row], stop):
            scaled, column = weights[row] * values[first], columns[first]
            for second in range(first, stop):
                half[column, columns[second]] += scaled * values[second]


@kernel
def fill_gram(
    matrix: Sparse, transpose: Sparse, weights: Floats, gram: Sparse, sums: Floats
) -> None:
    """Write the values of a weighted Gram matrix that has a place for every non-zero.

    `sums` is scratch, with a zero for each column.
    """
    for column in range(len(sums)):
        for first in range(transpose.starts[column], transpose.starts[column + 1]):
            row = transpose.columns[first]
            scaled = weights[row] * transpose.values[first]
            for second in range(matrix.starts[row], matrix.starts[row + np.uint32(1)]):
                sums[matrix.columns[second]] += scaled * matrix.values[second]
        for entry in range(gram.starts[column], gram.starts[column + 1]):
            gram.values[entry], sums[gram.columns[entry]] = sums[gram.columns[entry]], 0.0
