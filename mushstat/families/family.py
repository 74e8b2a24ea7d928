"""The exponential families of generalised linear models (McCullagh and Nelder 1989)."""

import math
from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import ClassVar, NamedTuple

import numpy as np
from scipy import special

from mushstat.arrays import Floats
from mushstat.families.links import LARGEST_EXPONENT, LINKS, SMALLEST, Link


class Derivatives(NamedTuple):
    """For each case, the log likelihood's derivative in eta and the expected information."""

    score: Floats
    information: Floats


class Curvature(NamedTuple):
    """For each case, the score, the observed information and the latter's derivative in eta."""

    score: Floats
    information: Floats
    slope: Floats


@dataclass(frozen=True)
class Family(ABC):
    """A distribution and a link, as R's ``family``. Its methods work case by case.

    `loss` and `derivatives` are for a weight and a dispersion of 1. They are linear in y, up to a
    constant, so cases that share a linear predictor may enter as their weighted mean.

    Attributes
    ----------
    distribution
        Its name, without "quasi".
    links
        The links that it takes, the default first.
    support
        The least and the greatest mean.
    is_quasi
        Whether only the variance function is assumed, with a dispersion to estimate.
    """

    link: Link
    is_quasi: bool = False

    distribution: ClassVar[str]
    links: ClassVar[tuple[str, ...]]
    support: ClassVar[tuple[float, float]] = (0, math.inf)

    @property
    def name(self) -> str:
        """As `mushstat.fit` takes it."""
        return "quasi" * self.is_quasi + self.distribution

    @property
    def has_dispersion(self) -> bool:
        """Whether the dispersion is estimated, rather than 1."""
        return self.is_quasi

    @property
    def is_linear(self) -> bool:
        """Whether it is the linear model, which least squares fits."""
        return (self.distribution, self.link.name) == ("gaussian", "identity")

    @property
    def is_canonical(self) -> bool:
        """Whether the link makes the expected information the observed one."""
        return self.link.name == self.links[0] and self.distribution != "negative_binomial"

    @property
    def is_bounded(self) -> bool:
        """Whether some linear predictors give an impossible mean."""
        return self.link.range[0] < self.support[0] or self.link.range[1] > self.support[1]

    @property
    def safe_link(self) -> str:
        """The usual link under which every mean is possible."""
        return "logit" if self.distribution == "binomial" else "log"

    @abstractmethod
    def variance(self, mean: Floats) -> Floats:
        """The variance function."""

    @abstractmethod
    def deviance(self, y: Floats, mean: Floats) -> Floats:
        """The unit deviance."""

    @abstractmethod
    def log_density(self, y: Floats, mean: Floats, weight: Floats, dispersion: float) -> Floats:
        """The full log likelihood of cases with these prior weights."""

    def loss(self, y: Floats, eta: Floats) -> Floats:
        """Half the deviance, up to a constant; not finite where the mean is impossible."""
        mean = self.link.inverse(eta)
        return np.where(mean >= self.support[0], self.deviance(y, mean) / 2, np.inf)

    def derivatives(self, y: Floats, eta: Floats) -> Derivatives:
        """The score and the information: what Fisher scoring needs."""
        mean, slope = self.link.inverse(eta), self.link.derivative(eta)
        ratio = slope / np.maximum(self.variance(mean), SMALLEST)
        return Derivatives((y - mean) * ratio, slope * ratio)

    def residuals(self, y: Floats, eta: Floats) -> tuple[Floats, Floats]:
        """The deviance residuals and Pearson's."""
        mean = self.link.inverse(eta)
        deviance = np.sign(y - mean) * np.sqrt(np.abs(self.deviance(y, mean)))
        return deviance, (y - mean) / np.sqrt(self.variance(mean))

    def curvature(self, y: Floats, eta: Floats) -> Curvature:
        """What Laplace's approximation and its gradient need."""
        raise NotImplementedError

    def _curvature_of_logs(self, eta: Floats, *terms: tuple[Floats, Floats]) -> Curvature:
        """The curvature of a log likelihood that is a sum of ``times * log|mean + constant|``.

        Each term is its `times` and its logarithm's derivative in eta.
        """
        bend, bend_slope = self.link.log_derivative_slopes(eta)
        score, information, slope = (np.zeros_like(eta) for _ in range(3))
        for times, first in terms:
            second = first * (bend - first)
            score += times * first
            information -= times * second
            slope -= times * (second * (bend - 2 * first) + first * bend_slope)
        return Curvature(score, information, slope)

    def cumulant(self, eta: Floats) -> tuple[Floats, Floats]:
        """The cumulant function b(eta) and the mean, its derivative, under the canonical link.

        The loss is then ``b(eta) - y * eta``, the quickest form for a penalised path.
        """
        raise NotImplementedError


class Binomial(Family):
    """y is the share of trials that are events, and the prior weight their number."""

    distribution = "binomial"
    links = ("logit", "probit", "cloglog", "log", "identity")
    support = (0, 1)

    def variance(self, mean: Floats) -> Floats:
        return mean * (1 - mean)

    def deviance(self, y: Floats, mean: Floats) -> Floats:
        return np.asarray(2 * (special.rel_entr(y, mean) + special.rel_entr(1 - y, 1 - mean)))

    def log_density(self, y: Floats, mean: Floats, weight: Floats, dispersion: float) -> Floats:
        events, others = weight * y, weight * (1 - y)
        ways = -np.log1p(weight) - special.betaln(events + 1, others + 1)
        return np.asarray(ways + special.xlogy(events, mean) + special.xlog1py(others, -mean))

    def loss(self, y: Floats, eta: Floats) -> Floats:
        if self.link.name == "logit":
            return np.asarray(((eta > 0) - y) * eta + np.log1p(np.exp(-np.abs(eta))))
        return -y * self.link.log_inverse(eta) - (1 - y) * self.link.log_complement(eta)

    def derivatives(self, y: Floats, eta: Floats) -> Derivatives:
        # The slopes of log(mean) and of -log(1 - mean); y - mean would lose its digits near 1.
        if self.link.name == "logit":
            of_event, of_other = _both_chances(eta)
        else:
            log_slope = self.link.log_derivative(eta)
            of_event = np.exp(log_slope - self.link.log_inverse(eta))
            of_other = np.exp(log_slope - self.link.log_complement(eta))
        return Derivatives(y * of_event - (1 - y) * of_other, of_event * of_other)

    def residuals(self, y: Floats, eta: Floats) -> tuple[Floats, Floats]:
        log_odds = self.link.log_inverse(eta) - self.link.log_complement(eta)
        root_odds = np.exp(np.clip(log_odds / 2, -LARGEST_EXPONENT, LARGEST_EXPONENT))
        pearson = y / root_odds - (1 - y) * root_odds
        deviance = 2 * (self.loss(y, eta) - special.entr(y) - special.entr(1 - y))
        return np.sign(pearson) * np.sqrt(np.abs(deviance)), pearson

    def curvature(self, y: Floats, eta: Floats) -> Curvature:
        if self.link.name == "logit":
            other, event = _both_chances(eta)
            information = event * other
            return Curvature(
                y * other - (1 - y) * event, information, information * (other - event)
            )
        log_slope = self.link.log_derivative(eta)
        of_event = np.exp(log_slope - self.link.log_inverse(eta))
        of_other = np.exp(log_slope - self.link.log_complement(eta))
        return self._curvature_of_logs(eta, (y, of_event), (1 - y, -of_other))

    def cumulant(self, eta: Floats) -> tuple[Floats, Floats]:
        odds = np.exp(np.minimum(eta, LARGEST_EXPONENT))
        total = 1 + odds
        odds /= total
        return np.maximum(np.log(total, out=total), eta, out=total), odds


def _both_chances(log_odds: Floats) -> tuple[Floats, Floats]:
    """Of no event and of an event, from one exponential."""
    odds = np.exp(np.minimum(log_odds, LARGEST_EXPONENT))
    other = 1 / (1 + odds)
    odds *= other
    return other, odds


class Gaussian(Family):
    """The normal distribution. The dispersion is the residual variance."""

    distribution = "gaussian"
    links = ("identity", "log", "inverse")
    support = (-math.inf, math.inf)
    has_dispersion = True

    def variance(self, mean: Floats) -> Floats:
        return np.ones_like(mean)

    def deviance(self, y: Floats, mean: Floats) -> Floats:
        return (y - mean) ** 2

    def log_density(self, y: Floats, mean: Floats, weight: Floats, dispersion: float) -> Floats:
        precision = weight / dispersion
        return np.asarray((np.log(precision / (2 * np.pi)) - precision * (y - mean) ** 2) / 2)

    def derivatives(self, y: Floats, eta: Floats) -> Derivatives:
        if not self.is_canonical:
            return super().derivatives(y, eta)
        return Derivatives(y - eta, np.ones_like(eta))

    def residuals(self, y: Floats, eta: Floats) -> tuple[Floats, Floats]:
        residuals = y - self.link.inverse(eta)
        return residuals, residuals

    def cumulant(self, eta: Floats) -> tuple[Floats, Floats]:
        return eta**2 / 2, eta


class Poisson(Family):
    """Counts whose variance is their mean."""

    distribution = "poisson"
    links = ("log", "identity")

    def variance(self, mean: Floats) -> Floats:
        return mean

    def deviance(self, y: Floats, mean: Floats) -> Floats:
        return np.asarray(2 * special.kl_div(y, mean))

    def log_density(self, y: Floats, mean: Floats, weight: Floats, dispersion: float) -> Floats:
        return np.asarray(weight * (special.xlogy(y, mean) - mean - special.gammaln(y + 1)))

    def loss(self, y: Floats, eta: Floats) -> Floats:
        return self.link.inverse(eta) - y * self.link.log_inverse(eta)

    def derivatives(self, y: Floats, eta: Floats) -> Derivatives:
        if not self.is_canonical:
            return super().derivatives(y, eta)
        mean = np.exp(eta)
        return Derivatives(y - mean, mean)

    def curvature(self, y: Floats, eta: Floats) -> Curvature:
        mean = self.link.inverse(eta)
        if self.link.name == "log":
            return Curvature(y - mean, mean, mean)
        return Curvature(y / mean - 1, y / mean**2, -2 * y / mean**3)

    def cumulant(self, eta: Floats) -> tuple[Floats, Floats]:
        mean = np.exp(np.minimum(eta, LARGEST_EXPONENT / 2))
        return mean, mean


@dataclass(frozen=True)
class NegativeBinomial(Family):
    """Counts with variance ``mean + mean**2 / theta``, as in ``MASS::glm.nb``."""

    theta: float = 1.0

    distribution = "negative_binomial"
    links = ("log", "identity")

    def variance(self, mean: Floats) -> Floats:
        return mean + mean**2 / self.theta

    def deviance(self, y: Floats, mean: Floats) -> Floats:
        spread = (y + self.theta) * np.log1p((y - mean) / (mean + self.theta))
        return np.asarray(2 * (special.rel_entr(y, mean) - spread))

    def log_density(self, y: Floats, mean: Floats, weight: Floats, dispersion: float) -> Floats:
        theta = self.theta
        ways = -np.log(y + theta) - special.betaln(y + 1, theta)
        chance = special.xlogy(y, mean / (mean + theta)) - theta * np.log1p(mean / theta)
        return np.asarray(weight * (ways + chance))

    def loss(self, y: Floats, eta: Floats) -> Floats:
        spread = (y + self.theta) * np.log1p(self.link.inverse(eta) / self.theta)
        return np.asarray(spread - y * self.link.log_inverse(eta))

    def curvature(self, y: Floats, eta: Floats) -> Curvature:
        mean, slope = self.link.inverse(eta), self.link.derivative(eta)
        spread = -(y + self.theta), slope / (mean + self.theta)
        return self._curvature_of_logs(eta, (y, slope / mean), spread)


class Gamma(Family):
    """Positive numbers whose standard deviation is proportional to their mean."""

    distribution = "gamma"
    links = ("inverse", "log", "identity")
    has_dispersion = True

    def variance(self, mean: Floats) -> Floats:
        return mean**2

    def deviance(self, y: Floats, mean: Floats) -> Floats:
        return 2 * ((y - mean) / mean - np.log(y / mean))

    def log_density(self, y: Floats, mean: Floats, weight: Floats, dispersion: float) -> Floats:
        shape = 1 / dispersion
        scaled = shape * y / mean
        return np.asarray(
            weight * (shape * np.log(scaled) - scaled - np.log(y) - math.lgamma(shape))
        )


FAMILIES: dict[str, Family] = {
    family.name: family
    for family in (
        Binomial(LINKS["logit"]),
        Binomial(LINKS["logit"], is_quasi=True),
        Gaussian(LINKS["identity"]),
        Poisson(LINKS["log"]),
        Poisson(LINKS["log"], is_quasi=True),
        NegativeBinomial(LINKS["log"]),
        Gamma(LINKS["inverse"]),
    )
}
