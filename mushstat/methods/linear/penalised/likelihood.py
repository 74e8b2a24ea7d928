"""The loss per case that the elastic net penalises, and its gradient."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from mushstat.arrays import Floats
from mushstat.families.categorical import Multinomial
from mushstat.families.family import Family
from mushstat.methods.linear.penalised.operands import Matrix
from mushstat.methods.linear.penalised.standardising import Standardised


class Point(NamedTuple):
    """Coefficients, flat with the classes one after another, and the fit that they give."""

    coefficients: Floats
    loss: float
    gradient: Floats
    means: Floats


@dataclass(frozen=True, eq=False)
class Likelihood:
    """Minus the log-likelihood, divided by the number of cases.

    Attributes
    ----------
    observed
        The share of the cases, by class and row. Two classes have one line, for the second of them.
    """

    x: Standardised
    family: Family | Multinomial
    observed: Floats

    def at(self, coefficients: Floats) -> Point:
        """The loss and its gradient."""
        on_basis = self._decoding @ coefficients.reshape(len(self.observed), -1).T
        cumulants, means = self.family.cumulant(self.x.basis.combine(on_basis.T))
        loss = float(cumulants.ravel() @ self.x.shares - coefficients @ self._observed_sums)
        gradient = self._sums(means * self.x.shares) - self._observed_sums
        return Point(coefficients, loss, gradient, means)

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
