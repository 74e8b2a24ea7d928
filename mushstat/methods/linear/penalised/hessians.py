"""The loss's Hessian at a point, or the nearest thing to it that is cheap to multiply by."""

from itertools import combinations
from typing import NamedTuple

import numpy as np
from scipy import sparse

from mushstat.arrays import Array, Floats
from mushstat.kernels.sparse import Sparse
from mushstat.methods.linear.penalised.operands import Matrix
from mushstat.methods.linear.penalised.standardising import Standardised

# The whole Hessian takes a Gram matrix for each pair of classes.
MAX_EXACT_CLASSES = 7
MAX_EXACT_SIZE = 400


class Parts(NamedTuple):
    """The matrix ``pull @ push.T - taken @ taken.T``; `push` and `pull` are `width` wide."""

    push: Sparse
    pull: Sparse
    width: int
    taken: Floats
    diagonal: Floats
    is_exact: bool = True


def approximate_hessian(x: Standardised, means: Floats, variances: Floats) -> Parts:
    """The Hessian where the cases have these means and variances, by class and row.

    Its block for classes j and k is the Gram matrix with weights ``p_j * ([j == k] - p_k)``.
    """
    n_lines, form = len(means), x.basis.form
    if form == "factored":
        return _factored(x, means, variances)
    is_small = form == "sparse" or n_lines * x.coding.shape[0] <= MAX_EXACT_SIZE
    if 1 < n_lines <= MAX_EXACT_CLASSES and is_small:
        return _exact(x, means)
    if n_lines > 1 and form == "dense":
        return _coupled(x, variances)
    grams = [x.cross_products(line) for line in variances]
    return _written(grams)._replace(is_exact=n_lines == 1)


def _exact(x: Standardised, probabilities: Floats) -> Parts:
    lines = range(len(probabilities))
    blocks: dict[tuple[int, int], Matrix] = {}
    for j, k in combinations(lines, 2):
        weights = probabilities[j] * probabilities[k]
        blocks[j, k] = blocks[k, j] = -x.cross_products(weights)
    for j in lines:
        blocks[j, j] = -sum(blocks[j, k] for k in lines if k != j)
    join = np.block if x.basis.form == "dense" else sparse.block_array
    return _written([join([[blocks[j, k] for k in lines] for j in lines])])


def _coupled(x: Standardised, weights: Floats) -> Parts:
    """A block for each class, less the part that would resist moving all the classes together.

    The loss ignores such a move. For blocks G this is the form ``min_c sum (d - c)' G (d - c)``,
    with each row's weights raised so that it keeps its trace.
    """
    concentration = ((weights / np.maximum(weights.sum(axis=0), 1e-300)) ** 2).sum(axis=0)
    weights = weights / np.maximum(1 - concentration, 0.5)
    grams = [x.cross_products(line) for line in weights]
    total = np.sum(grams, axis=0)
    root = np.linalg.cholesky(total + np.eye(len(total)) * (1e-10 * total.trace() + 1e-300))
    taken = np.linalg.solve(root, np.hstack(grams)).T
    blocks = _written(grams)
    diagonal = blocks.diagonal - (taken**2).sum(axis=1)
    return blocks._replace(taken=taken, diagonal=diagonal, is_exact=False)


def _written(grams: list[Matrix]) -> Parts:
    """The blocks as they are, so that a vector's image is the product itself."""
    diagonal = np.concatenate([gram.diagonal() for gram in grams])
    size = len(diagonal)
    places = np.arange(size + 1, dtype=np.uint32)
    identity = Sparse(places, places[:-1], np.ones(size))
    return Parts(_block_diagonal(grams), identity, size, np.empty((size, 0)), diagonal)


def _factored(x: Standardised, probabilities: Floats, variances: Floats) -> Parts:
    """The Hessian held as the columns themselves: smaller, where they outnumber the rows.

    A vector's image is its change to each class's logits, then their mean under the probabilities.
    """
    columns, shares = x.coding @ x.basis.columns, x.shares
    weights = shares * variances
    diagonal = np.ravel((columns**2 @ weights.T).T)
    nothing = np.empty((len(diagonal), 0))
    if len(probabilities) == 1:
        factor = _block_diagonal([columns * np.sqrt(weights[0])])
        return Parts(factor, factor, len(shares), nothing, diagonal)
    columns = columns * np.sqrt(shares)
    if isinstance(columns, np.ndarray):
        factor = _block_diagonal([columns * np.sqrt(line) for line in probabilities])
        taken = np.vstack([columns * line for line in probabilities])
        return Parts(factor, factor, weights.size, taken, diagonal)
    own = sparse.block_diag([columns * np.sqrt(line) for line in probabilities], format="csr")
    mean = sparse.vstack([columns * line for line in probabilities], format="csr")
    push, pull = (_block_diagonal([sparse.hstack([own, sign * mean])]) for sign in (1, -1))
    return Parts(push, pull, weights.size + len(shares), nothing, diagonal)


def _block_diagonal(blocks: list[Matrix]) -> Sparse:
    lengths, columns, values = zip(*map(_entries, blocks), strict=True)
    width = blocks[0].shape[1]
    placed = [part + width * block for block, part in enumerate(columns)]
    starts = np.concatenate([[0], *lengths]).cumsum().astype(np.uint32)
    return Sparse(starts, np.concatenate(placed).astype(np.uint32), np.concatenate(values))


def _entries(block: Matrix) -> tuple[Array, Array, Floats]:
    """The rows' lengths, columns and values."""
    if isinstance(block, np.ndarray):
        height, width = block.shape
        columns = np.tile(np.arange(width, dtype=np.int32), height)
        return np.full(height, width), columns, block.ravel()
    rows = block.tocsc().tocsr()  # The quickest way to sort each row's columns.
    return np.diff(rows.indptr), rows.indices, rows.data
