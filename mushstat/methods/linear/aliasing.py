"""Which columns add nothing to those before them, decided in R's order."""

from contextlib import suppress
from dataclasses import dataclass, replace

import numpy as np
from scipy import linalg, sparse

from mushstat.arrays import Bools, Floats
from mushstat.design.gram import weighted_gram
from mushstat.design.matrix import ModelMatrix, margin_origins

# R's glm drops a column when this share of its length is all that earlier columns leave.
ALIASED = 1e-11
# A Gram matrix holds half the digits, so below this share the rows themselves are consulted.
DOUBTFUL = 3e-3
ROUNDING = 1e-14
# Unlike R's, a column far from zero is kept if this share of its spread is left, unless that is
# no more than the rounding of its last digit.
DISTINCT = 1e-3
LAST_DIGIT = 2.0**-52
# A shorter column counts as zero, since its weighted squares would underflow.
VANISHING = 1e-110


@dataclass(frozen=True, eq=False)
class Reduction:
    """A matrix cut down to independent, well-conditioned columns with the same span.

    Attributes
    ----------
    matrix
        ``original @ expand``.
    expand
        Turns coefficients of `matrix` into the original's, which are zero where not `kept`.
    null
        For each dropped column, the combination of it and earlier ones that is zero in every row.
    sizes
        The length of each original column.
    """

    matrix: ModelMatrix
    kept: Bools
    expand: Floats
    null: Floats
    sizes: Floats

    def locate(self, values: Floats) -> Floats:
        """The coefficients of `matrix` that fit as the original's `values` do."""
        values = values - self.null_part(values)
        return np.asarray(linalg.solve_triangular(self.expand[self.kept], values[self.kept]))

    def null_part(self, values: Floats) -> Floats:
        """The vector in the null space that agrees with `values` on the dropped columns."""
        return self.null @ values[~self.kept]


def reduce_model_matrix(x: ModelMatrix) -> tuple[Reduction, Floats]:
    """The reduction of `x` measured from its origin, and the map back to `x`'s coefficients.

    The intercept absorbs each column's value at the origin, so that a number far from zero is
    not mistaken for a constant. In an interaction, the rest of the term does so.
    """
    shift = np.eye(len(x.columns))
    if x.intercept:
        shift[0, 1:] = -x.coding[[0]].toarray()[0, 1:]
    offsets = np.abs(shift - np.eye(len(shift))).sum(axis=0) * np.sqrt(x.n_rows)
    if any(column.margin for column in x.columns):
        origins = margin_origins(x.columns)
        is_centred = np.isin(np.arange(len(shift)), origins.indices)
        shift[:, is_centred] = (np.eye(len(shift)) - origins.toarray())[:, is_centred]
        lengths = np.sqrt(x.gram(np.ones(x.n_rows)).diagonal().clip(0))
        offsets = np.where(is_centred, abs(origins).T @ lengths, offsets)
    return reduce_columns(x.recode(shift), np.ones(x.n_rows, dtype=bool), offsets), shift


def reduce_columns(matrix: ModelMatrix, rows: Bools, offsets: Floats | float = 0.0) -> Reduction:
    """Keep each column that the kept ones before it do not span on the given rows.

    `offsets` is the length that centring took from each column, which R's rule counts.
    """
    weights = rows.astype(float)
    basis_gram = weighted_gram(matrix.basis, weights)
    gram = np.asarray(matrix.coding.T @ (matrix.coding.T @ basis_gram).T)
    sizes = np.sqrt(matrix.coding.power(2).T @ basis_gram.diagonal())
    floors = np.maximum(np.minimum(ALIASED * (sizes + offsets), DISTINCT * sizes), VANISHING)
    noise = ROUNDING * sizes + LAST_DIGIT * offsets
    doubtful = np.maximum(DOUBTFUL * sizes, floors + noise)
    identity = np.eye(matrix.width)
    with suppress(np.linalg.LinAlgError):
        if (np.linalg.cholesky(gram).diagonal() > doubtful).all():
            return Reduction(matrix, np.ones(len(gram), bool), identity, identity[:, :0], sizes)

    recipes, kept = identity, np.zeros(matrix.width, dtype=bool)
    orthonormal = np.zeros_like(gram)
    for column in np.flatnonzero(sizes):
        earlier = orthonormal[:column, :column]
        overlap = gram[column, :column] @ earlier
        recipe: Floats = recipes[:, column].copy()
        recipe[:column] = -earlier @ overlap
        length = np.sqrt(max(gram[column, column] - overlap @ overlap, 0))
        if length <= doubtful[column]:
            recipe, length = _measure_residual(matrix, weights, recipe, orthonormal)
            recipes[:, column] = _without_rounding(recipe, sizes)
        kept[column] = length > max(floors[column], np.abs(recipe) @ noise)
        if kept[column]:
            orthonormal[:, column] = recipe / length
    expand = recipes[:, kept]
    return Reduction(_with_residuals(matrix, expand), kept, expand, recipes[:, ~kept], sizes)


def _measure_residual(
    matrix: ModelMatrix, weights: Floats, recipe: Floats, orthonormal: Floats
) -> tuple[Floats, float]:
    """Project the earlier columns out again on the rows themselves, to full precision."""
    for _ in range(2):
        recipe = recipe - orthonormal @ (matrix.total(weights * (matrix @ recipe)) @ orthonormal)
    return recipe, float(np.sqrt(weights @ (matrix @ recipe) ** 2))


def _without_rounding(recipe: Floats, sizes: Floats) -> Floats:
    """`recipe` with exact zeros for the columns that enter it by rounding alone."""
    shares = np.abs(recipe) * sizes
    return np.where(shares > ALIASED * shares.max(), recipe, 0.0)


def _with_residuals(matrix: ModelMatrix, expand: Floats) -> ModelMatrix:
    """``matrix @ expand``, with each nearly aliased column's residual written out in the basis."""
    is_residual = np.count_nonzero(expand, axis=0) > 1
    plain = matrix.recode(expand * ~is_residual)
    if not is_residual.any():
        return plain
    residuals = sparse.csr_array(matrix @ expand[:, is_residual])
    picks = sparse.eye_array(len(is_residual), format="csr")[np.flatnonzero(is_residual)]
    basis = sparse.hstack([plain.basis, residuals], format="csr")
    return replace(plain, basis=basis, coding=sparse.vstack([plain.coding, picks], format="csr"))
