"""A running approximation to the loss's Hessian, and the penalised step that it suggests."""

import numpy as np
from scipy import sparse

from mushstat.arrays import Floats
from mushstat.kernels.descent import Hessian, Quadratic, Scratch, Sparse, descend, multiply
from mushstat.methods.penalised.likelihood import Likelihood, Point
from mushstat.methods.penalised.standardising import Matrix, cross_products

# Columns kept for BFGS updates, which take two each.
MAX_UPDATES = 24
# Keeps a step finite along aliased or separating columns. It does not move the optimum.
DAMPING = 1e-12
# A step's quadratic is solved until its slope, squared, has fallen to this share.
FORCING = 1e-4
# Multiplications that one call of the kernel may take.
MAX_WORK = 10**9


class Curvature:
    """Each class's weighted Gram matrix at one point, corrected by BFGS for the steps since.

    The corrections spare most Gram matrices, and learn how the classes bear on one another.
    """

    def __init__(self, likelihood: Likelihood, point: Point) -> None:
        weights = likelihood.shares * point.probabilities * (1 - point.probabilities)
        blocks = _gram_blocks if likelihood.x.form != "factored" else _factored_blocks
        self._push, self._pull, self._diagonal, width = blocks(likelihood, weights)
        size = len(point.coefficients)
        self._updates = np.empty((size, MAX_UPDATES))
        self._signs = np.tile([1.0, -1.0], MAX_UPDATES // 2)
        images = np.empty((2, MAX_UPDATES + width))
        self._scratch = Scratch(*images, np.empty(size, np.uint32), *np.empty((3, size)))
        self._budget = int(np.clip(MAX_WORK // len(self._push.values), 10, 2_000))
        self.n_updates = 0

    @property
    def is_full(self) -> bool:
        """Whether it has room for no more updates."""
        return self.n_updates == MAX_UPDATES

    def minimise(self, point: Point, lasso: Floats, ridge: Floats, floor: float) -> Floats:
        """The coefficients that minimise the penalties plus the quadratic around `point`."""
        start = point.coefficients
        movable = ((start != 0) | (np.abs(point.gradient) > lasso)).nonzero()[0].astype(np.uint32)
        ridge = ridge + DAMPING
        diagonal = np.abs(self._diagonal) + ridge
        problem = Quadratic(point.gradient - DAMPING * start, diagonal, lasso, ridge, movable)
        best = start.copy()
        self._scratch.image.fill(0)
        descend(self._hessian(), problem, best, self._scratch, FORCING, floor, self._budget)
        return best

    def learn(self, before: Point, after: Point) -> None:
        """Make the approximation agree with the change of gradient between two points."""
        move, change = after.coefficients - before.coefficients, after.gradient - before.gradient
        expected = np.empty_like(move)
        self._scratch.image.fill(0)
        multiply(self._hessian(), move, self._scratch.image, expected)
        found, assumed = move @ change, move @ expected
        if found > 1e-6 * assumed > 0 and not self.is_full:
            added, removed = change / found**0.5, expected / assumed**0.5
            self._updates[:, self.n_updates], self._updates[:, self.n_updates + 1] = added, removed
            self._diagonal += added**2 - removed**2
            self.n_updates += 2

    def _hessian(self) -> Hessian:
        return Hessian(self._push, self._pull, self._updates, self._signs[: self.n_updates])


def _gram_blocks(likelihood: Likelihood, weights: Floats) -> tuple[Sparse, Sparse, Floats, int]:
    """The Hessian's blocks written out, so that an image is the product itself."""
    x = likelihood.x
    grams = [cross_products(x.basis, x.coding, line, x.form) for line in weights]
    diagonal = np.concatenate([gram.diagonal() for gram in grams])
    places = np.arange(len(diagonal) + 1, dtype=np.uint32)
    identity = Sparse(places, places[:-1] + MAX_UPDATES, np.ones(len(diagonal)))
    return _block_diagonal(grams), identity, diagonal, len(diagonal)


def _factored_blocks(likelihood: Likelihood, weights: Floats) -> tuple[Sparse, Sparse, Floats, int]:
    """Each block as ``(X' W^1/2)(X' W^1/2)'``: smaller, where columns outnumber rows."""
    columns = sparse.csr_array(likelihood.x.coding @ likelihood.x.by_column)
    factor = _block_diagonal([columns * np.sqrt(line) for line in weights])
    diagonal = np.add.reduceat(np.append(factor.values**2, 0), factor.starts[:-1])
    return factor, factor, diagonal, weights.size


def _block_diagonal(blocks: list[Matrix]) -> Sparse:
    """The blocks down a diagonal, placed in an image after the updates."""
    lengths, columns, values = zip(*map(_rows, blocks), strict=True)
    width = blocks[0].shape[1]
    placed = [part + (MAX_UPDATES + width * block) for block, part in enumerate(columns)]
    starts = np.concatenate([[0], *lengths]).cumsum().astype(np.uint32)
    return Sparse(starts, np.concatenate(placed).astype(np.uint32), np.concatenate(values))


def _rows(block: Matrix):
    if sparse.issparse(block):
        block = sparse.csr_array(block)
        block.sort_indices()
        return np.diff(block.indptr), block.indices, block.data
    height, width = block.shape
    return np.full(height, width), np.tile(np.arange(width, dtype=np.int32), height), block.ravel()
