"""The binomial and multinomial loss per case, and its derivatives."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from mushstat.arrays import Floats
from mushstat.methods.penalised.operands import Matrix
from mushstat.methods.penalised.standardising import Standardised

# exp() of more than this would overflow, and a probability is long since 0 or 1.
LARGEST_LOGIT = 700


class Point(NamedTuple):
    """Coefficients, flat with the classes one after another, and the fit that they give."""

    coefficients: Floats
    loss: float
    gradient: Floats
    probabilities: Floats


@dataclass(frozen=True, eq=False)
class Likelihood:
    """Minus the log-likelihood, divided by the number of cases.

    Attributes
    ----------
    observed
        The share of the cases, by class and row. Two classes have one line, for the second of them.
    """

    x: Standardised
    observed: Floats

    def at(self, coefficients: Floats) -> Point:
        """The loss and its gradient."""
        on_basis = self._decoding @ coefficients.reshape(len(self.observed), -1).T
        logits = self.x.basis.combine(on_basis.T)
        probabilities, normaliser = (_logistic if len(logits) == 1 else softmax)(logits)
        loss = float(normaliser @ self.x.shares - coefficients @ self._observed_sums)
        gradient = self._sums(probabilities * self.x.shares) - self._observed_sums
        return Point(coefficients, loss, gradient, probabilities)

    @cached_property
    def null(self) -> Point:
        """The fit of the intercepts alone."""
        # A fold may lack a class; its probability is then as good as zero.
        prior = np.clip(self.observed.sum(axis=1), 1e-15, 1 - 1e-15)
        coefficients = np.zeros((len(prior), self.x.coding.shape[0]))
        coefficients[:, 0] = np.log(prior / (1 - prior) if len(prior) == 1 else prior)
        return self.at(coefficients.ravel())

    @cached_property
    def steepest(self) -> float:
        """The least lasso penalty that holds every coefficient at zero."""
        return float(np.abs(self.null.gradient).max())

    @cached_property
    def _decoding(self) -> Matrix:
        return self.x.coding.T

    @cached_property
    def _observed_sums(self) -> Floats:
        return self._sums(self.observed)

    def _sums(self, values: Floats) -> Floats:
        return np.asarray(self.x.coding @ self.x.basis.total(values).T).T.ravel()


def _logistic(logits: Floats) -> tuple[Floats, Floats]:
    """As `softmax`, against a class whose logit is zero."""
    odds = np.exp(np.minimum(logits, LARGEST_LOGIT))
    total = 1 + odds
    odds /= total
    return odds, np.maximum(np.log(total, out=total), logits, out=total)[0]


def softmax(logits: Floats) -> tuple[Floats, Floats]:
    """Probabilities by class and row, written over `logits`, and each row's log-sum-exp."""
    largest = logits.max(axis=0)
    logits -= largest
    odds = np.exp(logits, out=logits)
    total = odds.sum(axis=0)
    odds /= total
    return odds, np.log(total) + largest
