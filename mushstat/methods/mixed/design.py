"""A mixed model's matrices, scaled so that the units and origins of its columns do not matter.

The linear predictor is ``X beta + Z Lambda u``, where u is standard normal (in units of the
residual standard deviation, if there is one), as in Bates, Mächler, Bolker and Walker (2015).
A row of Z has an entry for each column of each term, so Z is kept as those entries and their
places. Lambda is kept as the `root`: one lower triangle for each term, in a block-diagonal matrix.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import combinations

import numpy as np
from scipy import linalg

from mushstat.arrays import Array, Floats, Ints
from mushstat.design.matrix import RandomTerm
from mushstat.errors import MushstatError, listing
from mushstat.kernels import cholesky as kernels
from mushstat.methods.mixed.cholesky import MOST_DENSE, analyse


@dataclass(frozen=True)
class Block:
    """Where a term lies.

    Attributes
    ----------
    number
        Its position among the terms as they were given.
    columns
        Its entries in a row of Z, and its rows and columns of the root.
    effects
        Its part of u, group by group.
    scale
        The triangle that takes its scaled columns back to those given.
    """

    number: int
    columns: slice
    effects: slice
    n_groups: int
    scale: Floats

    def by_group(self, effects: Floats) -> Floats:
        """Its part of each vector of effects, with a row for each group."""
        return effects[..., self.effects].reshape(-1, len(self.scale))


def orthonormalise(columns: Floats, weight: Floats) -> tuple[Floats, Floats]:
    """Uncorrelated columns with a mean square of 1, and the triangle that takes them back."""
    if not columns.shape[1]:
        return columns, np.empty((0, 0))
    weighted = np.multiply(columns, np.sqrt(weight / weight.sum())[:, None], order="F")
    scale = linalg.qr(weighted, mode="raw", overwrite_a=True, check_finite=False)[1]
    lengths = np.linalg.norm(scale, axis=0)
    if len(scale) < len(lengths) or not (np.abs(scale.diagonal()) > 1e-13 * lengths).all():
        raise np.linalg.LinAlgError("The columns are linearly dependent.")
    weighted[:] = columns
    return linalg.blas.dtrsm(1.0, scale, weighted, side=1, overwrite_b=1), scale


class RandomDesign:
    """Z, with the term of most groups first.

    Attributes
    ----------
    index, values
        The places and the values of each row's entries.
    within
        Which entries of the root lie in a term's square.
    free
        The rows and columns of the root's entries that are parameters.
    """

    def __init__(self, terms: Sequence[RandomTerm], weight: Floats) -> None:
        width = sum(term.columns.shape[1] for term in terms)
        self.index: Array = np.empty((len(weight), width), np.uint32)
        self.values: Floats = np.empty((len(weight), width))
        self.blocks: list[Block] = []
        self.size = column = 0
        self.within = np.zeros((width, width), bool)
        for number, term in sorted(enumerate(terms), key=lambda pair: -_n_groups(pair[1])):
            k, n_groups = term.columns.shape[1], _n_groups(term)
            columns, effects = slice(column, column + k), slice(self.size, self.size + k * n_groups)
            self.values[:, columns], scale = _scaled(term, weight)
            self.index[:, columns] = self.size + k * term.codes[:, None].astype(int) + np.arange(k)
            self.within[columns, columns] = True
            self.blocks.append(Block(number, columns, effects, n_groups, scale))
            column, self.size = columns.stop, effects.stop
        self.free = np.nonzero(np.tril(self.within))
        pattern = analyse(self.index, self.size)
        if pattern is None:
            raise MushstatError(
                f"The random terms {listing(term.name for term in terms)} are crossed over too "
                f"many groups. The limit is about {MOST_DENSE:,} effects that are crossed with the "
                "largest term's, or fewer if its groups each meet hundreds of them. Drop a term "
                "or a slope, merge groups, or fit a sample of them."
            )
        self.pattern = pattern

    def root(self, parameters: Floats) -> Floats:
        """The root, which the parameters of every model begin with."""
        root = np.zeros(self.within.shape)
        root[self.free] = parameters[: len(self.free[0])]
        return root

    def with_root(self, parameters: Floats, root: Floats) -> Floats:
        """The parameters with another covariance, ``root @ root.T``, for any square root."""
        lower = np.zeros_like(root)
        for block in self.blocks:
            own = block.columns, block.columns
            upper = np.asarray(np.linalg.qr(root[own].T, mode="r"))
            lower[own] = upper.T * np.where(upper.diagonal() < 0, -1, 1)
        return np.concatenate([lower[self.free], parameters[len(self.free[0]) :]])

    def overlaps(self, weight: Floats) -> list[tuple[Block, Block, float]]:
        """The pairs of terms on the same groups, with the greatest cosine of their columns."""
        found = []
        for first, second in combinations(self.blocks, 2):
            if are_same_groups(self.codes(first), self.codes(second)):
                cosines = (self.values[:, first.columns].T * weight) @ self.values[
                    :, second.columns
                ]
                found.append((first, second, float(np.linalg.norm(cosines, 2) / weight.sum())))
        return found

    def codes(self, block: Block) -> Ints:
        """Each row's group in a term."""
        places = self.index[:, block.columns.start] - block.effects.start
        return np.asarray(places // len(block.scale), np.int64)

    def multiply(self, lines: Floats, effects: Floats) -> Floats:
        """``A u`` for one u or for rows of them, where A has Z's places and the values `lines`."""
        products = np.empty((*effects.shape[:-1], len(lines)))
        kernels.gather(self.index, lines, np.atleast_2d(effects), np.atleast_2d(products))
        return products

    def multiply_transposed(self, lines: Floats, vectors: Floats) -> Floats:
        """``A'v`` for one v or for rows of them."""
        sums = np.zeros((*vectors.shape[:-1], self.size))
        kernels.scatter(self.index, lines, np.atleast_2d(vectors), np.atleast_2d(sums))
        return sums

    def inverse_products(self, lines: Floats, inverse: Floats) -> Floats:
        """The product of a selected inverse with each row of A, at that row's own places."""
        products = np.zeros_like(lines)
        kernels.multiply_lines(self.pattern.slots, lines, inverse, products)
        return products

    def outer_sums(self, left: Floats, right: Floats) -> Floats:
        """For each term, the sum over groups of the outer products of their effects."""
        sums = np.zeros(self.within.shape)
        for block in self.blocks:
            sums[block.columns, block.columns] = block.by_group(left).T @ block.by_group(right)
        return sums

    def diagonal_blocks(self, block: Block, inverse: Floats) -> Floats:
        """The square of a selected inverse that belongs to each group of a term."""
        k, width = len(block.scale), self.index.shape[1]
        pairs = np.zeros((width, width), int)
        pairs[np.triu_indices(width)] = np.arange(self.pattern.slots.shape[1])
        own = np.maximum(pairs, pairs.T)[block.columns, block.columns]
        row_of = np.full(block.n_groups, -1)
        row_of[self.codes(block)] = np.arange(len(self.index))
        squares = inverse[self.pattern.slots[row_of[:, None, None], own]]
        return np.where(row_of[:, None, None] < 0, np.eye(k), squares)


def _n_groups(term: RandomTerm) -> int:
    return len(term.labels) or int(term.codes.max()) + 1


def are_same_groups(codes: Ints, others: Ints) -> bool:
    """Whether two codings put the rows in the same groups."""
    return _determines(codes, others) and _determines(others, codes)


def _determines(codes: Ints, others: Ints) -> bool:
    other_of = np.zeros(codes.max() + 1, others.dtype)
    other_of[codes] = others
    return np.array_equal(other_of[codes], others)


def _scaled(term: RandomTerm, weight: Floats) -> tuple[Floats, Floats]:
    try:
        return orthonormalise(term.columns, weight)
    except np.linalg.LinAlgError:
        raise MushstatError(
            f"In the random term {term.name}, a column is zero or follows from the others, so its "
            "variance cannot be estimated. Drop it from the term."
        ) from None
