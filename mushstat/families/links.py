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
    or 1.
    """

    name: ClassVar[str]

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


class Logit(Link):
    """eta is the log odds."""

    name = "logit"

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


# exp() of much more would overflow.
LARGEST_EXPONENT = 700
LINKS: dict[str, Link] = {"logit": Logit()}
