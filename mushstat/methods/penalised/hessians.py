"""The loss's Hessian at a point, or the nearest thing to it that is cheap to multiply by."""

from itertools import combinations
from typing import NamedTuple

import numpy as np
from scipy import sparse

from mushstat.arrays import Array, Floats
from mushstat.kernels.descent import Sparse
from mushstat.methods.penalised.standardising import Matrix, Standardised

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


def approximate_hessian(x: Standardised, shares: Floats, probabilities: Floats) -> Parts:
    """The Hessian where the cases have these probabilities, by class and row."""
    n_lines, weights = len(probabilities), probabilities * (1 - probabilities)
    if x.basis.form == "factored":
        return _factored(x, shares * weights)
    if x.basis.form == "sparse" or n_lines == 1:
        return _written([x.basis.cross_products(x.coding, line) for line in shares * weights])
    if n_lines <= MAX_EXACT_CLASSES and n_lines * x.coding.shape[0] <= MAX_EXACT_SIZE:
        return _exact(x, shares, probabilities)
    return _coupled(x, shares, weights)


def _exact(x: Standardised, shares: Floats, probabilities: Floats) -> Parts:
    """Block (j, k) is the Gram matrix with weights ``p_j * ([j == k] - p_k)``."""
    n_lines, width = len(probabilities), x.coding.shape[0]
    whole = np.zeros((n_lines, width, n_lines, width))
    for j, k in combinations(range(n_lines), 2):
        gram = x.basis.cross_products(x.coding, shares * probabilities[j] * probabilities[k])
        whole[[j, k], :, [k, j]] = -gram
        whole[[j, k], :, [j, k]] += gram
    return _written([whole.reshape(n_lines * width, -1)])


def _coupled(x: Standardised, shares: Floats, weights: Floats) -> Parts:
    """A block for each class, less the part that would resist moving all the classes together.

    The loss ignores such a move. For blocks G this is the form ``min_c sum (d - c)' G (d - c)``,
    with each row's weights raised so that it keeps its trace.
    """
    concentration = ((weights / np.maximum(weights.sum(axis=0), 1e-300)) ** 2).sum(axis=0)
    weights = shares * weights / np.maximum(1 - concentration, 0.5)
    grams = [x.basis.cross_products(x.coding, line) for line in weights]
    total = np.sum(grams, axis=0)
    root = np.linalg.cholesky(total + np.eye(len(total)) * (1e-10 * total.trace() + 1e-300))
    taken = np.linalg.solve(root, np.hstack(grams)).T
    blocks = _written(grams)
    return blocks._replace(taken=taken, diagonal=blocks.diagonal - (taken**2).sum(axis=1))


def _written(grams: list[Matrix]) -> Parts:
    """The blocks as they are, so that a vector's image is the product itself."""
    diagonal = np.concatenate([gram.diagonal() for gram in grams])
    size = len(diagonal)
    places = np.arange(size + 1, dtype=np.uint32)
    identity = Sparse(places, places[:-1], np.ones(size))
    return Parts(_block_diagonal(grams), identity, size, np.empty((size, 0)), diagonal)


def _factored(x: Standardised, weights: Floats) -> Parts:
    """Each block as ``(X' W^1/2)(X' W^1/2)'``: smaller, where columns outnumber rows."""
    columns = x.coding @ x.basis.backward
    factor = _block_diagonal([columns * np.sqrt(line) for line in weights])
    diagonal = np.ravel((columns**2 @ weights.T).T)
    return Parts(factor, factor, weights.size, np.empty((len(diagonal), 0)), diagonal)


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
    rows = sparse.csr_array(block)
    rows.sort_indices()
    return np.diff(rows.indptr), rows.indices, rows.data
