"""The log likelihood as a function of margins, and Firth's penalised form of it.

A cell is a row's cases of one class. Its margins are linear in the parameters, and its
probability rises with each: for two classes the one margin is the log odds of the cell's own
class. In these terms all the families share their derivatives and their test for separation.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import ClassVar, NamedTuple

import numpy as np
from scipy import sparse

from mushstat.arrays import Bools, Floats
from mushstat.methods.linear.newton import cholesky, inverse_root
from mushstat.methods.linear.product import Product

# How far one step may lower a margin, beyond its own distance from zero.
STRIDE = 5.0


class Slopes(NamedTuple):
    """The derivatives of each cell's log probability in its margins.

    The gradient is `pull`. Minus the Hessian is ``diag(bend) + tie * outer(along, along)``.
    """

    pull: Floats
    bend: Floats
    along: Floats | None = None
    tie: Floats | float = 0.0


class Link(NamedTuple):
    """From margins by cell and slot to the cell's log probability, and to its derivatives."""

    log_probability: Callable[[Floats], Floats]
    slopes: Callable[[Floats], Slopes]


@dataclass(frozen=True, eq=False)
class Likelihood:
    """The log likelihood of cells with `counts` cases each.

    Attributes
    ----------
    matrix
        A row for each margin, cell by cell.
    finite
        By cell and slot, false where the margin is held at infinity.
    """

    matrix: Product
    finite: Bools
    counts: Floats
    link: Link
    memory: ClassVar[int] = 0

    def margins(self, theta: Floats) -> Floats:
        """The margins by cell and slot."""
        return np.where(self.finite, (self.matrix @ theta).reshape(self.finite.shape), np.inf)

    def log_probabilities(self, theta: Floats) -> Floats:
        """Each cell's log probability."""
        return self.link.log_probability(self.margins(theta))

    def value(self, theta: Floats) -> float:
        """The log likelihood of the cases."""
        return float(self.counts @ self.log_probabilities(theta))

    def slopes(self, theta: Floats) -> Slopes:
        """The derivatives in the margins, for one case of each cell."""
        return self.link.slopes(self.margins(theta))

    def gradient(self, theta: Floats) -> Floats:
        """The score."""
        return self._score(self.slopes(theta))

    def derivatives(self, theta: Floats) -> tuple[Floats, Floats]:
        """The score and the observed information."""
        slopes, counts = self.slopes(theta), self.counts[:, None]
        information = self.matrix.gram((counts * slopes.bend).ravel())
        if slopes.along is not None:
            information += self._by_cell(slopes.along).gram(self.counts * slopes.tie)
        return self._score(slopes), information

    def safe_share(self, theta: Floats, step: Floats) -> float:
        """The share of `step` that throws no cell far onto the wrong side.

        A rare cell can be thrown there while the sum still rises, and the likelihood is then
        too flat for the next step to mean anything.
        """
        room = np.abs(self.margins(theta)).ravel() + STRIDE
        return 1 / float(np.max(-(self.matrix @ step) / room, initial=1))

    def scores(self, theta: Floats) -> Product:
        """A row for each cell: the gradient of its log probability."""
        return self._by_cell(self.slopes(theta).pull)

    def information_rows(self, theta: Floats) -> Product:
        """A row for each margin. Their outer products add up to one case's information."""
        slopes = self.slopes(theta)
        n_cells, n_slots = self.finite.shape
        roots = np.sqrt(slopes.bend)
        blocks = roots[:, :, None] * np.eye(n_slots)
        if slopes.along is not None:
            # The root of I + t w w' is I + a w w', for a = t / (1 + sqrt(1 + t w'w)).
            w = np.divide(slopes.along, roots, out=np.zeros_like(roots), where=roots > 1e-150)
            a = slopes.tie / (1 + np.sqrt(np.maximum(1 + slopes.tie * (w**2).sum(axis=1), 0)))
            blocks += (a[:, None] * w)[:, :, None] * slopes.along[:, None, :]
        places = np.arange(n_cells + 1)
        return self.matrix.mix(sparse.bsr_array((blocks, places[:-1], places)).tocsr())

    def _score(self, slopes: Slopes) -> Floats:
        return self.matrix.total((self.counts[:, None] * slopes.pull).ravel())

    def _by_cell(self, weights: Floats) -> Product:
        slots = np.arange(weights.size + 1, dtype=np.int32)
        starts = slots[:: weights.shape[1]].copy()
        mixer = sparse.csr_array(
            (weights.ravel(), slots[:-1], starts), (len(weights), weights.size)
        )
        return self.matrix.mix(mixer)


@dataclass(frozen=True, eq=False)
class Penalised:
    """Firth's objective for two classes: the log likelihood plus half of log det information."""

    likelihood: Likelihood
    memory: ClassVar[int] = 20

    def value(self, theta: Floats) -> float:
        """The penalised log likelihood."""
        lower = cholesky(self.likelihood.derivatives(theta)[1])
        return self.likelihood.value(theta) + float(np.log(lower.diagonal()).sum())

    def gradient(self, theta: Floats) -> Floats:
        """Firth's modified score."""
        return self._adjusted(theta)[0]

    def derivatives(self, theta: Floats) -> tuple[Floats, Floats]:
        """The modified score, and a bound on the curvature.

        The exact Hessian would cost a Gram matrix for every parameter.
        """
        score, weights = self._adjusted(theta)
        return score, self.likelihood.matrix.gram(weights)

    def safe_share(self, theta: Floats, step: Floats) -> float:
        """As for the likelihood."""
        return self.likelihood.safe_share(theta, step)

    def _adjusted(self, theta: Floats) -> tuple[Floats, Floats]:
        """The score, and each cell's information, once half its leverage is added to each class."""
        matrix, counts = self.likelihood.matrix, self.likelihood.counts
        slopes = self.likelihood.slopes(theta)
        miss, variance = slopes.pull[:, 0], slopes.bend[:, 0]
        root = inverse_root(matrix.gram(counts * variance))
        leverage = counts * variance * matrix.squared_lengths(root)
        score = matrix.total(counts * miss + leverage * (miss - 0.5))
        return score, (counts + leverage) * variance
