"""A tall matrix held as a product of two sparse ones."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from scipy import sparse

from mushstat.arrays import Floats
from mushstat.methods.linear.gram import BLOCK_CELLS, weighted_gram


@dataclass(frozen=True, eq=False)
class Product:
    """``basis @ coding``, never written out: `basis` has the rows, and `coding` is small."""

    basis: sparse.csr_array
    coding: sparse.csr_array

    @property
    def width(self) -> int:
        """The number of columns."""
        return int(self.coding.shape[1])

    def __matmul__(self, values: Floats) -> Floats:
        return np.asarray(self.basis @ (self.coding @ values))

    def total(self, weights: Floats) -> Floats:
        """The weighted sum of the rows."""
        return np.asarray(self.coding.T @ (self.basis.T @ weights))

    def gram(self, weights: Floats) -> Floats:
        """The weighted sum of each row's outer product with itself."""
        return self.recode(weighted_gram(self.basis, weights))

    def recode(self, gram: Floats) -> Floats:
        """A Gram matrix of `basis` as that of the product."""
        transposed = self.coding.T
        return np.asarray(transposed @ (transposed @ gram).T)

    def mix(self, mixer: sparse.csr_array) -> Self:
        """``mixer @ self``: each new row is a weighted sum of rows."""
        return replace(self, basis=mixer @ self.basis)

    def squared_lengths(self, root: Floats) -> Floats:
        """For each row x, the quadratic form ``x @ root @ root.T @ x``."""
        lengths = np.zeros(self.basis.shape[0])
        if not root.size:
            return lengths
        coded, size = self.coding @ root, 1 + BLOCK_CELLS // root.shape[1]
        for first in range(0, len(lengths), size):
            block = self.basis[first : first + size] @ coded
            lengths[first : first + size] = np.einsum("ij,ij->i", block, block)
        return lengths
