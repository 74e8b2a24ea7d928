"""Negative binomial regression, with theta by maximum likelihood (Lawless 1987).

Theta and the coefficients are orthogonal, so a few turns of fitting each given the other converge.
"""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from scipy import special

from mushstat.arrays import Floats
from mushstat.design.cases import Cases
from mushstat.design.matrix import ModelMatrix
from mushstat.families.family import Family, NegativeBinomial, Poisson
from mushstat.methods.linear.regression import Regression, regress

MAX_TURNS = 100
SETTLED = 1e-9
# Theta is sought within these multiples of the mean count. Above them, the variance is Poisson's.
LEAST, MOST = 1e-12, 1e6


@dataclass(frozen=True, eq=False)
class ThetaLikelihood:
    """The log likelihood as a function of theta, at the means of a fit.

    `values` are the distinct counts and `totals` their weights, which spares most gamma functions.
    """

    y: Floats
    mean: Floats
    weight: Floats
    values: Floats
    totals: Floats

    @classmethod
    def of(cls, fit: Regression) -> Self:
        """That of a model of counts."""
        y, weight = fit.cases.y, fit.cases.total_weight * 1.0
        values, place = np.unique(y, return_inverse=True)
        return cls(y, fit.fitted, weight, values, np.bincount(place, weight).astype(float))

    def gain(self, theta: float) -> float:
        """Over the Poisson's log likelihood."""
        by_case = self.mean - (self.y + theta) * np.log1p(self.mean / theta)
        return float(self.totals @ log_rising(self.values, theta) + self.weight @ by_case)

    def score(self, log_theta: float) -> float:
        """The derivative in theta."""
        theta, mean = np.exp(log_theta), self.mean
        by_value = special.digamma(self.values + theta) - special.digamma(theta)
        by_case = (mean - self.y) / (mean + theta) - np.log1p(mean / theta)
        return float(self.totals @ by_value + self.weight @ by_case)

    def std_error(self, theta: float) -> float:
        """From the observed information."""
        by_value = special.polygamma(1, theta) - special.polygamma(1, self.values + theta)
        by_case = (self.mean**2 / theta + self.y) / (self.mean + theta) ** 2
        return float((self.totals @ by_value - self.weight @ by_case) ** -0.5)

    def maximum(self, near: float | None, scale: float) -> float:
        """The best theta, sought from `near` or else from a grid; infinite for the Poisson.

        A large count that is fitted closely can give the Poisson a lower maximum of its own.
        """
        from scipy.optimize import brentq

        near = near or max(scale * np.logspace(-4, 4, 9), key=self.gain)
        low = high = float(np.log(near))
        while self.score(high) > 0:
            if (high := high + 0.5) > np.log(MOST * scale):
                return np.inf
        while self.score(low) <= 0:
            if (low := low - 0.5) < np.log(LEAST * scale):
                return np.inf
        return float(np.exp(brentq(self.score, low, high, xtol=SETTLED / 100)))


def log_rising(y: Floats, theta: float) -> Floats:
    """``log(gamma(theta + y) / gamma(theta) / theta**y)``, by Stirling's series for large theta."""
    if theta < 100:
        return np.asarray(special.gammaln(theta + y) - special.gammaln(theta) - y * np.log(theta))
    top = theta + y
    series = (1 / top - 1 / theta) / 12 - (top**-3 - theta**-3) / 360
    return np.asarray((top - 0.5) * np.log1p(y / theta) - y + series)


def regress_negative_binomial(x: ModelMatrix, cases: Cases, family: Family) -> Regression:
    """The fit, whose family has the theta that was found. If that is infinite, it is Poisson's."""
    fit = poisson = replace(regress(x, cases, Poisson(family.link)), has_theta=True)
    scale, theta = float(np.average(cases.y, weights=cases.total_weight)), None
    likelihood = ThetaLikelihood.of(fit)
    for _ in range(MAX_TURNS):
        previous = theta
        theta = replace(likelihood, mean=fit.fitted).maximum(theta, scale) if scale else np.inf
        if np.isinf(theta):
            return poisson
        # Which counts are separated does not depend on theta.
        limit, family = fit.limit, NegativeBinomial(family.link, theta=theta)
        whole, rest = (replace(part, family=family) for part in (limit.whole, limit.rest))
        maximum = rest.maximum(limit.maximum.theta)
        fit = replace(fit, limit=replace(limit, whole=whole, rest=rest, maximum=maximum))
        if previous and abs(scale / theta - scale / previous) < SETTLED * (1 + scale / theta):
            return fit
    return replace(fit, limit=replace(fit.limit, maximum=maximum._replace(converged=False)))
