"""A model matrix's columns at unit variance, without writing them out."""

from dataclasses import dataclass
from typing import Literal, TypeAlias

import numpy as np
from scipy import sparse

from mushstat.arrays import Bools, Floats
from mushstat.design.matrix import ModelMatrix
from mushstat.methods.gram import weighted_gram

Matrix: TypeAlias = Floats | sparse.csr_array | sparse.csc_array
Form: TypeAlias = Literal["dense", "sparse", "factored"]

# Up to this width a dense Gram matrix is the quickest, whatever the rows are like.
NARROW = 250
# A matrix this small, or half full, multiplies sooner written out and takes no more room.
SMALL_CELLS = 2**15


@dataclass(frozen=True, eq=False)
class Standardised:
    """An intercept and the columns that vary, at unit variance: ``basis @ coding.T``.

    Attributes
    ----------
    basis
        The model matrix's, each column divided by its `magnitude` so that no square overflows.
    by_column
        The transpose of `basis`, stored for quick products.
    form
        The cheapest way to hold the columns' cross-products.
    varies
        Which of the model matrix's columns are here.
    sd
        Their standard deviations over the cases, on n as in glmnet.
    """

    basis: sparse.csr_array
    by_column: Matrix
    coding: Matrix
    magnitude: Floats
    form: Form
    varies: Bools
    sd: Floats


def standardise(x: ModelMatrix, shares: Floats) -> Standardised:
    """Standardise the columns, given each row's share of the cases."""
    basis, magnitude = _shrink_columns(x.basis)
    form = _choose_form(basis)
    # The first row of the coding only shifts a column, which the free intercept undoes.
    coding = _quicken(x.coding.T) * np.append(0, magnitude[1:])
    unit = _row_maxima(coding)
    coding = _quicken(coding * (1 / unit)[:, None])
    by_column = _quicken(basis.T)
    mean = coding @ (by_column @ shares)
    square = _mean_squares(basis, coding, shares, form)
    variance = square - mean**2
    varies = variance > 1e-12 * square
    sd, mean = np.sqrt(variance[varies]), mean[varies]
    # Centring fills a column, so wide data leave it out where the mean is small anyway.
    shift = np.where((form == "dense") | (np.abs(mean) > sd), -mean / sd, 0)
    coding = _add_intercept(coding[varies] * (1 / sd)[:, None], shift)
    return Standardised(basis, by_column, coding, magnitude, form, varies, sd * unit[varies])


def cross_products(basis: sparse.csr_array, coding: Matrix, weights: Floats, form: Form) -> Matrix:
    """``X'WX`` for the columns ``X = basis @ coding.T``."""
    if form == "dense":
        return coding @ (coding @ weighted_gram(basis, weights)).T
    coding = sparse.csr_array(coding)
    return coding @ (basis.T @ (basis * weights[:, None])) @ coding.T


def _shrink_columns(basis: sparse.csr_array) -> tuple[sparse.csr_array, Floats]:
    magnitude = np.zeros(basis.shape[1])
    np.maximum.at(magnitude, basis.indices, np.abs(basis.data))
    magnitude[magnitude == 0] = 1
    values = basis.data / magnitude[basis.indices]
    return sparse.csr_array((values, basis.indices, basis.indptr), shape=basis.shape), magnitude


def _choose_form(basis: sparse.csr_array) -> Form:
    n_rows, width = basis.shape
    if width <= NARROW:
        return "dense"
    if n_rows < width:
        return "factored"
    return "sparse" if basis.nnz < n_rows * width / 20 else "dense"


def _quicken(matrix: Matrix) -> Matrix:
    if not sparse.issparse(matrix):
        return matrix
    cells = matrix.shape[0] * matrix.shape[1]
    return (
        matrix.toarray() if cells <= max(SMALL_CELLS, 2 * matrix.size) else sparse.csr_array(matrix)
    )


def _row_maxima(matrix: Matrix) -> Floats:
    largest = abs(matrix).max(axis=1)
    largest = largest.toarray() if sparse.issparse(largest) else largest
    return np.where(largest > 0, largest, 1)


def _mean_squares(basis: sparse.csr_array, coding: Matrix, shares: Floats, form: Form) -> Floats:
    if form == "factored":
        return np.asarray((sparse.csr_array(coding) @ basis.T) ** 2 @ shares)
    return np.asarray(cross_products(basis, coding, shares, form).diagonal())


def _add_intercept(coding: Matrix, shift: Floats) -> Matrix:
    ones = np.append(1, shift)[:, None]
    if not sparse.issparse(coding):
        return np.hstack([ones, np.vstack([np.zeros(coding.shape[1]), coding])[:, 1:]])
    others = sparse.vstack([sparse.csr_array((1, coding.shape[1])), coding], format="csr")[:, 1:]
    return sparse.hstack([sparse.csr_array(ones), others], format="csr")
