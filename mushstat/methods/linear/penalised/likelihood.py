"""The loss per case that the elastic net penalises, and its gradient."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from mushstat.arrays import Floats
from mushstat.families.categorical import Multinomial
from mushstat.families.family import Family, Gaussian
from mushstat.methods.linear.penalised.operands import Matrix
from mushstat.methods.linear.penalised.standardising import Standardised

LEAST_MEAN = 1e-15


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
        By linear predictor and row, the weighted sum of the targets over that of all the weights.
        Two classes have one linear predictor, and more have one each.
    offset
        What is added to each row's linear predictor, if anything.
    """

    x: Standardised
    family: Family | Multinomial
    observed: Floats
    offset: Floats | None = None

    def at(self, coefficients: Floats) -> Point:
        """The loss and its gradient."""
        on_basis = self._decoding @ coefficients.reshape(len(self.observed), -1).T
        if isinstance(self.family, Gaussian) and self.x.basis.form != "factored":
            return self._from_gram(coefficients, on_basis[:, 0])
        eta = self.x.basis.combine(on_basis.T)
        cumulants, means = self.family.cumulant(eta if self.offset is None else eta + self.offset)
        loss = float(cumulants.ravel() @ self.x.shares - coefficients @ self._observed_sums)
        gradient = self._sums(means * self.x.shares) - self._observed_sums
        return Point(coefficients, loss, gradient, means)

    @cached_property
    def null(self) -> Point:
        """The fit of the intercepts alone."""
        coefficients = np.zeros((len(self.observed), self.x.coding.shape[0]))
        coefficients[:, 0] = self._intercepts()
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

    def _from_gram(self, coefficients: Floats, on_basis: Floats) -> Point:
        """A sum of squares needs no pass over the rows, and its curvature needs no means."""
        fitted = self.x.coding @ (self.x.plain @ on_basis)
        loss = float(coefficients @ (fitted / 2 - self._observed_sums))
        return Point(coefficients, loss, fitted - self._observed_sums, self.observed)

    def _intercepts(self) -> Floats | float:
        family, means = self.family, self.observed.sum(axis=1)
        # A fold may lack a class, or any event; that mean is then as good as zero.
        if isinstance(family, Multinomial):
            return np.asarray(np.log(np.maximum(means, LEAST_MEAN)))
        mean = means.clip(family.support[0] + LEAST_MEAN, family.support[1] - LEAST_MEAN)
        centre, offset = float(family.link(mean)[0]), self.offset
        if offset is None:
            return centre
        from scipy.optimize import brentq

        def excess(intercept: float) -> float:
            return float(family.cumulant(intercept + offset)[1] @ self.x.shares - mean[0])

        return float(brentq(excess, centre - offset.max() - 1, centre - offset.min() + 1))

    def _sums(self, values: Floats) -> Floats:
        return np.asarray(self.x.coding @ self.x.basis.total(values).T).T.ravel()
