"""A model matrix's columns at unit variance, without writing them out."""

from dataclasses import dataclass

import numpy as np
from scipy import sparse

from mushstat.arrays import Bools, Floats
from mushstat.design.matrix import ModelMatrix
from mushstat.methods.linear.penalised.operands import NARROW, Matrix, Operands, arrange

# The least mean, in SDs, of a column that is centred. A sparse Gram matrix has a nearly full line
# for a common level anyway.
CENTRED_FROM = {"dense": 0.0, "sparse": 0.25, "factored": 1.0}


@dataclass(frozen=True, eq=False)
class Standardised:
    """An intercept and the columns that vary, at unit variance: ``basis.rows @ coding.T``.

    Attributes
    ----------
    varies
        Which of the model matrix's columns are here.
    sd
        Their standard deviations over the cases, on n as in glmnet.
    shares, plain
        Each row's share of the cases, and the basis's Gram matrix with those weights, which
        is left empty in the factored form.
    """

    basis: Operands
    coding: Matrix
    varies: Bools
    sd: Floats
    shares: Floats
    plain: Matrix

    def cross_products(self, weights: Floats) -> Matrix:
        """``X'WX``, where W is `weights` times `shares`. With no slopes, the weights are equal."""
        is_even = (weights == weights[0]).all()
        gram = weights[0] * self.plain if is_even else self.basis.gram(weights * self.shares)
        return self.coding @ (self.coding @ gram).T


def standardise(x: ModelMatrix, shares: Floats, n_lines: int) -> Standardised:
    """Standardise the columns by each row's share of the cases, for `n_lines` linear predictors."""
    basis = arrange(x.basis, n_lines)
    coding, unit = _rescale_coding(x.coding, basis)
    mean = coding @ (basis.columns @ shares)
    plain: Matrix = np.empty((0, 0))
    if basis.form == "factored":
        square = (coding @ basis.columns) ** 2 @ shares
    else:
        plain = basis.gram(shares)
        square = ((coding @ plain) * coding).sum(axis=1)
    varies = square - mean**2 > 1e-12 * square
    sd, mean = np.sqrt((square - mean**2)[varies]), mean[varies]
    # Centring fills a column, so sparse data leave it out where the mean is small anyway.
    least = 0 if isinstance(basis.rows, np.ndarray) else CENTRED_FROM[basis.form]
    shift = np.where(np.abs(mean) >= least * sd, -mean / sd, 0)
    coding = _add_intercept(coding[varies] * (1 / sd)[:, None], shift)
    return Standardised(basis, coding, varies, sd * unit[varies], shares, plain)


def _rescale_coding(coding: sparse.csr_array, basis: Operands) -> tuple[Matrix, Floats]:
    """The coding of the rescaled basis with a line for each column, each line divided by a unit."""
    # The coding's first row only shifts a column, which the free intercept undoes.
    scale = np.append(0, basis.magnitude[1:])
    source = np.repeat(np.arange(len(scale)), np.diff(coding.indptr))
    values, unit = coding.data * scale[source], np.zeros(coding.shape[1])
    np.maximum.at(unit, coding.indices, np.abs(values))
    unit[unit == 0] = 1
    entries = (values / unit[coding.indices], coding.indices, coding.indptr)
    lines = sparse.csc_array(entries, shape=coding.shape[::-1])
    return lines.toarray() if len(scale) <= NARROW else lines.tocsr(), unit


def _add_intercept(coding: Matrix, shift: Floats) -> Matrix:
    ones = np.append(1, shift)[:, None]
    if isinstance(coding, np.ndarray):
        return np.hstack([ones, np.vstack([np.zeros(coding.shape[1]), coding])[:, 1:]])
    others = sparse.vstack([sparse.csr_array((1, coding.shape[1])), coding], format="csr")[:, 1:]
    return sparse.hstack([sparse.csr_array(ones), others], format="csr")
