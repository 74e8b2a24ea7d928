"""The weighted cross-products of sparse rows."""

from mushstat.arrays import Floats, Ints
from mushstat.kernels.compiling import kernel


@kernel
def add_row_products(
    starts: Ints, columns: Ints, values: Floats, weights: Floats, half: Floats
) -> None:
    """Add each row's weighted products to `half`, every pair of columns on one side only.

    `starts` and `columns` are a CSR matrix's, as uint32: numba need not check their sign.
    """
    for row in range(len(weights)):
        stop = starts[row + 1]
        for first in range(starts[row], stop):
            scaled, column = weights[row] * values[first], columns[first]
            for second in range(first, stop):
                half[column, columns[second]] += scaled * values[second]
