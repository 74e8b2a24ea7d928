"""How a linear predictor becomes class probabilities: against a baseline, or cumulatively."""

from collections.abc import Hashable
from dataclasses import dataclass
from itertools import pairwise
from typing import TypeAlias

import numpy as np
from scipy import sparse, special

from mushstat.arrays import Array, Floats, Ints
from mushstat.design.matrix import MatrixColumn
from mushstat.methods.linear.objectives import Likelihood, Link, Slopes
from mushstat.methods.linear.product import Product


@dataclass(frozen=True)
class Baseline:
    """Binary and multinomial logits: each class's log odds against the first.

    The parameters are a block for each class but the first. A cell's margins are the log odds of
    its own class against each other one.
    """

    n_classes: int

    @property
    def n_blocks(self) -> int:
        """How many coefficients each column of the model matrix has."""
        return self.n_classes - 1

    def likelihood(self, x: Product, rows: Ints, labels: Ints, counts: Array) -> Likelihood:
        """The likelihood of cells, given each one's row of `x`, class and number of cases."""
        slots = np.arange(self.n_blocks)
        own = labels[:, None]
        other = slots + (slots >= own)
        signs = ((own == label) * 1.0 - (other == label) for label in slots + 1)
        matrix = Product(
            sparse.hstack([_picker(rows, s, x.basis.shape[0]) @ x.basis for s in signs], "csr"),
            sparse.block_diag([x.coding] * self.n_blocks, "csr"),
        )
        link = BINARY if self.n_classes == 2 else MULTINOMIAL
        return Likelihood(matrix, np.ones(other.shape, dtype=bool), counts.astype(float), link)

    def start(self, width: int, totals: Array) -> Floats:
        """Parameters at which every class is possible."""
        return np.zeros(width * self.n_blocks)

    def probabilities(self, x: Product, theta: Floats) -> Floats:
        """Probabilities by row and class."""
        log_odds = x @ theta.reshape(self.n_blocks, x.width).T
        return np.asarray(special.softmax(np.pad(log_odds, [(0, 0), (1, 0)]), axis=1))

    def to_coefficients(self, to_columns: Floats) -> Floats:
        """The map from parameters to coefficients, given that of one linear predictor."""
        return np.kron(np.eye(self.n_blocks), to_columns)

    def name(
        self, columns: tuple[MatrixColumn, ...], classes: list[Hashable]
    ) -> tuple[MatrixColumn, ...]:
        """What the coefficients of one block stand for."""
        return columns


@dataclass(frozen=True)
class Cumulative:
    """Proportional odds, with R's sign: ``logit P(Y <= j) = cut[j] - x @ beta``.

    The parameters are the linear predictor's, intercept included, then each later cut's distance
    from the first. A cell's margins are how far it lies below its upper cut and above its lower.
    """

    n_classes: int

    @property
    def n_blocks(self) -> int:
        """How many coefficients each column of the model matrix has."""
        return 1

    def likelihood(self, x: Product, rows: Ints, labels: Ints, counts: Array) -> Likelihood:
        """The likelihood of cells, given each one's row of `x`, class and number of cases."""
        n_cuts = self.n_classes - 1
        cut = labels[:, None] - np.arange(2)
        finite = (cut >= 0) & (cut < n_cuts)
        signs = finite * np.array([-1.0, 1.0])
        predictor = _picker(rows, signs, x.basis.shape[0]) @ x.basis
        cuts = _picker(cut.ravel(), -signs.reshape(-1, 1), n_cuts)[:, 1:]
        matrix = Product(
            sparse.hstack([predictor, cuts], "csr"),
            sparse.block_diag([x.coding, sparse.eye_array(n_cuts - 1)], "csr"),
        )
        return Likelihood(matrix, finite, counts.astype(float), CUMULATIVE)

    def start(self, width: int, totals: Array) -> Floats:
        """Parameters at which every class is possible, near its share of `totals`."""
        cuts = special.logit(np.cumsum(totals + 0.5)[:-1] / np.sum(totals + 0.5))
        return np.concatenate([-cuts[:1], np.zeros(width - 1), cuts[1:] - cuts[0]])

    def probabilities(self, x: Product, theta: Floats) -> Floats:
        """Probabilities by row and class."""
        cuts = np.concatenate([[-np.inf, 0], theta[x.width :], [np.inf]])
        below = cuts - (x @ theta[: x.width])[:, None]
        # As a product, since a difference of two probabilities near 1 would lose its digits.
        inside = special.expit(below[:, 1:]) * special.expit(-below[:, :-1])
        return np.asarray(inside * -np.expm1(-np.diff(cuts)))

    def to_coefficients(self, to_columns: Floats) -> Floats:
        """The map from parameters to slopes and then cuts, given that of the linear predictor."""
        n_cuts = self.n_classes - 1
        slopes = [to_columns[1:], np.zeros((len(to_columns) - 1, n_cuts - 1))]
        return np.block([slopes, [np.tile(-to_columns[0], (n_cuts, 1)), np.eye(n_cuts)[:, 1:]]])

    def name(
        self, columns: tuple[MatrixColumn, ...], classes: list[Hashable]
    ) -> tuple[MatrixColumn, ...]:
        """What the coefficients stand for. A cut is named as in R: ``low|high``."""
        cuts = (f"{low}|{high}" for low, high in pairwise(classes))
        return (*columns[1:], *(MatrixColumn(cut, "Intercept", cut, ()) for cut in cuts))


Family: TypeAlias = Baseline | Cumulative


def _picker(rows: Ints, signs: Floats, n_rows: int) -> sparse.csr_array:
    """A matrix that gives each slot of each cell the cell's row, times the slot's sign."""
    used = signs.ravel() != 0
    starts = np.concatenate([[0], np.cumsum(used)]).astype(np.int32)
    picked = np.repeat(rows, signs.shape[1])[used].astype(np.int32)
    return sparse.csr_array((signs.ravel()[used], picked, starts), (signs.size, n_rows))


def _binary_log_probability(margins: Floats) -> Floats:
    return np.asarray(np.minimum(margins, 0) - np.log1p(np.exp(-np.abs(margins))))[:, 0]


def _binary_slopes(margins: Floats) -> Slopes:
    miss = special.expit(-margins)
    return Slopes(miss, miss * special.expit(margins))


def _multinomial_log_probability(margins: Floats) -> Floats:
    return -np.asarray(np.logaddexp.reduce(-margins, axis=1, initial=0.0))


def _multinomial_slopes(margins: Floats) -> Slopes:
    others = np.exp(_multinomial_log_probability(margins)[:, None] - margins)
    # Where another class is all but certain, p - p**2 cancels, and must not fall below zero.
    return Slopes(others, others * (1 + 1e-12), others, -1.0)


def _cumulative_log_probability(margins: Floats) -> Floats:
    gap = np.maximum(margins.sum(axis=1), 0)
    with np.errstate(divide="ignore"):
        return np.asarray(special.log_expit(margins).sum(axis=1) + np.log(-np.expm1(-gap)))


def _cumulative_slopes(margins: Floats) -> Slopes:
    gap, each = margins.sum(axis=1), _binary_slopes(margins)
    widening = np.exp(-gap) / -np.expm1(-gap)
    along = np.ones_like(margins)
    return Slopes(each.pull + widening[:, None], each.bend, along, widening * (1 + widening))


BINARY = Link(_binary_log_probability, _binary_slopes)
MULTINOMIAL = Link(_multinomial_log_probability, _multinomial_slopes)
CUMULATIVE = Link(_cumulative_log_probability, _cumulative_slopes)
