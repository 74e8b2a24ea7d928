"""The weighted Gram matrix, which every Newton step of a linear method needs."""

import numpy as np
from scipy import sparse

from mushstat.arrays import Floats
from mushstat.kernels.sparse import add_row_products, as_rows

# In products of two non-zeros: what BLAS pays for a product, and what writing out a value costs.
BLAS_COST = 1 / 16
WRITING_COST = 6
# Rows are taken in blocks, to bound the memory and to let Ctrl-C through.
BLOCK_VALUES = 2**16
BLOCK_PRODUCTS = 2**28


def weighted_gram(basis: sparse.csr_array | Floats, weights: Floats) -> Floats:
    """``basis.T @ diag(weights) @ basis`` as a dense array. Weights may be negative."""
    n_rows, width = basis.shape
    dense_cost = width * (BLAS_COST * width + WRITING_COST)
    is_dense = isinstance(basis, np.ndarray) or basis.nnz**2 > n_rows**2 * dense_cost
    return (_dense_gram if is_dense else _sparse_gram)(basis, np.array(weights, dtype=np.float64))


def _sparse_gram(basis: sparse.csr_array, weights: Floats) -> Floats:
    n_rows, width = basis.shape
    rows, half = as_rows(basis), np.zeros((width, width))
    size = 1 + BLOCK_PRODUCTS // (1 + basis.nnz // max(n_rows, 1)) ** 2
    for first in range(0, n_rows, size):
        block = weights[first : first + size]
        add_row_products(rows._replace(starts=rows.starts[first:]), block, half)
    gram = half + half.T
    np.fill_diagonal(gram, half.diagonal())
    return gram


def _dense_gram(basis: sparse.csr_array | Floats, weights: Floats) -> Floats:
    n_rows, width = basis.shape
    gram = np.zeros((width, width))
    size = max(BLOCK_VALUES // width, width)
    for first in range(0, n_rows, size):
        block = basis[first : first + size] if n_rows > size else basis
        block = block if isinstance(block, np.ndarray) else block.toarray()
        part = weights[first : first + size]
        # A matrix times its own transpose takes BLAS half the work of any other product.
        rooted = block * np.sqrt(np.abs(part))[:, None]
        is_negative = part < 0
        if is_negative.any():
            taken, rooted = rooted[is_negative], rooted[~is_negative]
            gram -= taken.T @ taken
        gram += rooted.T @ rooted
    return gram
