"""The families of a response with more than two classes.

A case's margins are linear in the parameters, and its probability rises with each of them. So
`loss` and `derivatives` take the margins, by case and slot, and need no y.
"""

from dataclasses import dataclass
from typing import NamedTuple, TypeAlias

import numpy as np
from scipy import special

from mushstat.arrays import Floats


class MarginDerivatives(NamedTuple):
    """The score, and the information as ``diag(information) + scale * outer(vector, vector)``."""

    score: Floats
    information: Floats
    vector: Floats
    scale: Floats | float


@dataclass(frozen=True)
class Multinomial:
    """Unordered classes, whose probabilities are the softmax of a linear predictor for each.

    A case's margins are the log odds of its own class against each other one.
    """

    n_classes: int

    def cumulant(self, eta: Floats) -> tuple[Floats, Floats]:
        """Each row's log-sum-exp, and the probabilities by class and row, written over `eta`."""
        largest = eta.max(axis=0)
        eta -= largest
        odds = np.exp(eta, out=eta)
        total = odds.sum(axis=0)
        odds /= total
        return np.log(total) + largest, odds

    def variance(self, mean: Floats) -> Floats:
        """That of each class's indicator."""
        return mean * (1 - mean)

    def loss(self, y: object, margins: Floats) -> Floats:
        """Minus each case's log probability."""
        return np.asarray(np.logaddexp.reduce(-margins, axis=1, initial=0.0))

    def derivatives(self, y: object, margins: Floats) -> MarginDerivatives:
        """Those of the log probability."""
        others = np.exp(-self.loss(y, margins)[:, None] - margins)
        # Where another class is all but certain, p - p**2 cancels, and must not fall below zero.
        return MarginDerivatives(others, others * (1 + 1e-12), others, -1.0)


@dataclass(frozen=True)
class Cumulative:
    """Proportional odds (McCullagh 1980), with R's sign: ``logit P(Y <= j) = cut[j] - eta``.

    A case's margins are how far its eta lies below its upper cut, and above its lower.
    """

    n_classes: int

    def probabilities(self, eta: Floats, cuts: Floats) -> Floats:
        """By row and class."""
        cuts = np.concatenate([[-np.inf], cuts, [np.inf]])
        below = cuts - eta[:, None]
        # As a product, since a difference of two probabilities near 1 would lose its digits.
        inside = special.expit(below[:, 1:]) * special.expit(-below[:, :-1])
        return np.asarray(inside * -np.expm1(-np.diff(cuts)))

    def loss(self, y: object, margins: Floats) -> Floats:
        """Minus each case's log probability."""
        gap = np.maximum(margins.sum(axis=1), 0)
        with np.errstate(divide="ignore"):
            return -np.asarray(special.log_expit(margins).sum(axis=1) + np.log(-np.expm1(-gap)))

    def derivatives(self, y: object, margins: Floats) -> MarginDerivatives:
        """Those of the log probability. The information is the observed one."""
        gap, beyond = margins.sum(axis=1), special.expit(-margins)
        of_gap = np.exp(-gap) / -np.expm1(-gap)
        score, information = beyond + of_gap[:, None], beyond * special.expit(margins)
        return MarginDerivatives(score, information, np.ones_like(margins), of_gap * (1 + of_gap))


Categorical: TypeAlias = Multinomial | Cumulative
