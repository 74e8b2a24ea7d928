"""A model matrix's basis, stored as each of its products wants it."""

from dataclasses import dataclass
from functools import cached_property
from typing import Literal, TypeAlias

import numpy as np
from scipy import sparse

from mushstat.arrays import Floats
from mushstat.design.gram import weighted_gram
from mushstat.kernels.sparse import Sparse, as_rows, fill_gram, multiply

Matrix: TypeAlias = Floats | sparse.csr_array | sparse.csc_array
Form: TypeAlias = Literal["dense", "sparse", "factored"]

# Up to this width a dense Gram matrix is the quickest, whatever the rows are like.
NARROW = 250
# A matrix this small multiplies sooner when it is written out.
SMALL_CELLS = 2**15
# So does one with up to this many cells for each non-zero, and it takes little more room.
CELLS_PER_ENTRY = 4


@dataclass(frozen=True, eq=False)
class Operands:
    """A basis and its products.

    Attributes
    ----------
    rows, columns
        The basis and its transpose. Each column is divided by its `magnitude`, so that no square
        overflows.
    form
        The cheapest way to hold the cross-products: as a dense matrix, as a sparse one, or as
        the columns themselves.
    """

    rows: Matrix
    columns: Matrix
    magnitude: Floats
    form: Form

    @property
    def is_wide(self) -> bool:
        """Whether there are so many columns that solving for them costs more than a gradient."""
        return len(self.magnitude) > NARROW

    def combine(self, coefficients: Floats) -> Floats:
        """``coefficients @ columns``."""
        return np.ascontiguousarray((self._by_column @ coefficients.T).T)

    def total(self, by_row: Floats) -> Floats:
        """``by_row @ rows``."""
        if isinstance(self.rows, np.ndarray):
            return by_row @ self.rows
        totals = np.empty((len(by_row), len(self.magnitude)))
        multiply(self._column_entries, by_row, totals)
        return totals

    def gram(self, weights: Floats) -> Matrix:
        """``columns @ diag(weights) @ rows``."""
        if self.form == "dense":
            return weighted_gram(self.rows, weights)
        gram, sums = self._overlaps.copy(), np.zeros(len(self.magnitude))
        fill_gram(as_rows(self.rows), self._column_entries, weights, as_rows(gram), sums)
        return gram

    @cached_property
    def _by_column(self) -> Matrix:
        """`rows`, in the order that multiplies soonest."""
        return self.columns.T

    @cached_property
    def _column_entries(self) -> Sparse:
        return as_rows(self.columns)

    @cached_property
    def _overlaps(self) -> sparse.csr_array:
        """Non-zero wherever two columns share a row."""
        return (self.columns.astype(bool) @ self.rows.astype(bool)).astype(float)


def arrange(basis: sparse.csr_array, n_lines: int) -> Operands:
    """Store a basis for fitting `n_lines` linear predictors."""
    n_rows, width = basis.shape
    magnitude = np.zeros(width)
    np.maximum.at(magnitude, basis.indices, np.abs(basis.data))
    magnitude[magnitude == 0] = 1
    values = basis.data / magnitude.take(basis.indices)
    rows = sparse.csr_array((values, basis.indices, basis.indptr), shape=basis.shape)
    form = _choose_form(basis)
    # It is written out only where that takes about the room of the non-zeros or the predictions.
    most_cells = max(SMALL_CELLS, CELLS_PER_ENTRY * basis.nnz, 3 * n_rows * n_lines)
    if n_rows * width <= most_cells and form != "sparse":
        written = rows.toarray(order="F")
        return Operands(written, written.T, magnitude, form)
    return Operands(rows, rows.tocsc().T, magnitude, form)


def _choose_form(basis: sparse.csr_array) -> Form:
    n_rows, width = basis.shape
    if width <= NARROW:
        return "dense"
    if n_rows < width:
        return "factored"
    return "sparse" if basis.nnz < n_rows * width / 20 else "dense"
