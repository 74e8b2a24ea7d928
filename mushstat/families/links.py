"""Link functions, which take a mean to the linear predictor eta."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import ClassVar

import numpy as np
from scipy import special

from mushstat.arrays import Floats


@dataclass(frozen=True)
class Link(ABC):
    """A link, as R's ``make.link``.

    A binomial likelihood reads the logarithms, which keep their digits where a mean is all but 0
    or 1. `range` has the least and the greatest mean that the link can give.
    """

    name: ClassVar[str]
    range: ClassVar[tuple[float, float]] = (-np.inf, np.inf)

    @abstractmethod
    def __call__(self, mean: Floats) -> Floats:
        """The linear predictor."""

    @abstractmethod
    def inverse(self, eta: Floats) -> Floats:
        """The mean."""

    @abstractmethod
    def derivative(self, eta: Floats) -> Floats:
        """The derivative of the mean in eta."""

    def log_inverse(self, eta: Floats) -> Floats:
        """The logarithm of the mean."""
        return np.log(self.inverse(eta))

    def log_complement(self, eta: Floats) -> Floats:
        """The logarithm of one less the mean."""
        return np.log1p(-self.inverse(eta))

    def log_derivative(self, eta: Floats) -> Floats:
        """The logarithm of `derivative`."""
        return np.log(self.derivative(eta))

    def log_derivative_slopes(self, eta: Floats) -> tuple[Floats | float, Floats | float]:
        """The first and second derivatives of `log_derivative` in eta."""
        raise NotImplementedError


class Identity(Link):
    """eta is the mean."""

    name = "identity"

    def __call__(self, mean: Floats) -> Floats:
        return mean

    def inverse(self, eta: Floats) -> Floats:
        return eta

    def derivative(self, eta: Floats) -> Floats:
        return np.ones_like(eta)

    def log_derivative_slopes(self, eta: Floats) -> tuple[Floats | float, Floats | float]:
        return 0.0, 0.0


class Log(Link):
    """eta is the logarithm of the mean."""

    name = "log"
    range = (0, np.inf)

    def __call__(self, mean: Floats) -> Floats:
        return np.log(mean)

    def inverse(self, eta: Floats) -> Floats:
        return np.exp(eta)

    def derivative(self, eta: Floats) -> Floats:
        return np.exp(eta)

    def log_inverse(self, eta: Floats) -> Floats:
        return eta

    def log_derivative_slopes(self, eta: Floats) -> tuple[Floats | float, Floats | float]:
        return 1.0, 0.0


class Inverse(Link):
    """eta is one over the mean."""

    name = "inverse"

    def __call__(self, mean: Floats) -> Floats:
        return 1 / mean

    def inverse(self, eta: Floats) -> Floats:
        return 1 / eta

    def derivative(self, eta: Floats) -> Floats:
        return -1 / eta**2


class Logit(Link):
    """eta is the log odds."""

    name = "logit"
    range = (0, 1)

    def __call__(self, mean: Floats) -> Floats:
        return np.asarray(special.logit(mean))

    def inverse(self, eta: Floats) -> Floats:
        return np.asarray(special.expit(eta))

    def derivative(self, eta: Floats) -> Floats:
        return self.inverse(eta) * self.inverse(-eta)

    def log_inverse(self, eta: Floats) -> Floats:
        return np.asarray(np.minimum(eta, 0) - np.log1p(np.exp(-np.abs(eta))))

    def log_complement(self, eta: Floats) -> Floats:
        return self.log_inverse(-eta)

    def log_derivative_slopes(self, eta: Floats) -> tuple[Floats | float, Floats | float]:
        return -np.tanh(eta / 2), -2 * self.derivative(eta)


class Probit(Link):
    """eta is the normal quantile of the mean."""

    name = "probit"
    range = (0, 1)

    def __call__(self, mean: Floats) -> Floats:
        return np.asarray(special.ndtri(mean))

    def inverse(self, eta: Floats) -> Floats:
        return np.asarray(special.ndtr(eta))

    def derivative(self, eta: Floats) -> Floats:
        return np.exp(self.log_derivative(eta))

    def log_inverse(self, eta: Floats) -> Floats:
        return np.asarray(special.log_ndtr(eta))

    def log_complement(self, eta: Floats) -> Floats:
        return self.log_inverse(-eta)

    def log_derivative(self, eta: Floats) -> Floats:
        return np.asarray(-(eta**2 + np.log(2 * np.pi)) / 2)

    def log_derivative_slopes(self, eta: Floats) -> tuple[Floats | float, Floats | float]:
        return -eta, -1.0


class Cloglog(Link):
    """eta is ``log(-log(1 - mean))``, the logarithm of a cumulative hazard."""

    name = "cloglog"
    range = (0, 1)

    def __call__(self, mean: Floats) -> Floats:
        return np.log(-np.log1p(-mean))

    def inverse(self, eta: Floats) -> Floats:
        return -np.expm1(self.log_complement(eta))

    def derivative(self, eta: Floats) -> Floats:
        return np.exp(self.log_derivative(eta))

    def log_inverse(self, eta: Floats) -> Floats:
        # Far below 0 it is eta, and the mean would underflow.
        return np.log(self.inverse(np.maximum(eta, -50))) + np.minimum(eta + 50, 0)

    def log_complement(self, eta: Floats) -> Floats:
        return -np.exp(np.minimum(eta, LARGEST_EXPONENT))

    def log_derivative(self, eta: Floats) -> Floats:
        return eta + self.log_complement(eta)

    def log_derivative_slopes(self, eta: Floats) -> tuple[Floats | float, Floats | float]:
        second = self.log_complement(eta)
        return 1 + second, second


# exp() of much more would overflow.
LARGEST_EXPONENT = 700
SMALLEST = np.finfo(float).tiny
LINKS: dict[str, Link] = {
    link.name: link for link in (Logit(), Probit(), Cloglog(), Log(), Identity(), Inverse())
}
