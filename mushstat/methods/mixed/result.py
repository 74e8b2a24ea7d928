"""A fitted mixed model as plain arrays, and what is worked out from them alone."""

from dataclasses import dataclass

import numpy as np
from scipy import special

from mushstat.arrays import Floats
from mushstat.families.links import Link


@dataclass(frozen=True)
class FittedTerm:
    """A random term, in the units of its columns.

    Attributes
    ----------
    covariance
        Of a group's effects.
    modes, std_errors
        A row for each group: its conditional modes, and their standard deviations given the
        estimates, as lme4's ``ranef``.
    rank
        Of the covariance.
    """

    covariance: Floats
    modes: Floats
    std_errors: Floats
    rank: int

    @property
    def is_singular(self) -> bool:
        """Whether a variance is zero, or some of the effects are perfectly correlated."""
        return self.rank < len(self.covariance)

    def variance(self, columns: Floats) -> Floats:
        """What the term adds to the variance of the linear predictor of rows in a new group."""
        return np.asarray(np.maximum(np.sum(columns @ self.covariance * columns, axis=1), 0))


@dataclass(frozen=True)
class Satterthwaite:
    """Degrees of freedom as lmerTest's (Kuznetsova, Brockhoff and Christensen 2017).

    Attributes
    ----------
    covariance
        Of the estimates.
    derivatives
        Of that covariance, one matrix for each variance parameter.
    parameter_covariance
        Of the variance parameters.
    """

    covariance: Floats
    derivatives: Floats
    parameter_covariance: Floats

    def df(self, combinations: Floats) -> Floats:
        """For the t test of each row, a linear combination of the estimates."""
        rows = np.atleast_2d(combinations)
        variances = np.sum(rows @ self.covariance * rows, axis=1)
        slopes = np.sum(rows @ self.derivatives * rows, axis=2) / variances
        return np.asarray(2 / np.sum(self.parameter_covariance @ slopes * slopes, axis=0))

    def joint_df(self, combinations: Floats) -> float:
        """For the denominator of the F test of independent rows (Fai and Cornelius 1996)."""
        rows = np.atleast_2d(combinations)
        each = self.df(np.linalg.eigh(rows @ self.covariance @ rows.T)[1].T @ rows)
        if len(each) == 1 or np.ptp(each) < 1e-8:
            return float(each.mean())
        return 2.0 if each.min() <= 2 else float(2 + 1 / np.mean(1 / (each - 2)))


@dataclass(frozen=True)
class MixedFit:
    """What `fit_mixed` finds, in the units that it was given.

    Attributes
    ----------
    estimates, covariance
        Of the fixed effects.
    terms
        In the order given.
    dispersion
        The residual variance of a gaussian case of weight 1, else 1.
    theta
        The negative binomial's, else None. It is about 1e10 where the counts are Poisson.
    log_likelihood
        With every constant. If `reml`, it is the restricted one: minus half of lme4's criterion.
    quadrature
        The number of points; 1 is Laplace's approximation, which is exact for gaussian models.
    linear_predictor
        Of each row, with its offset and its groups' modes.
    satterthwaite
        For gaussian models, else None.
    problem
        Why the search did not converge, and what to do, in sentences for the user; else None.
    """

    estimates: Floats
    covariance: Floats
    terms: tuple[FittedTerm, ...]
    dispersion: float
    theta: float | None
    log_likelihood: float
    reml: bool
    quadrature: int
    linear_predictor: Floats
    satterthwaite: Satterthwaite | None
    problem: str | None

    @property
    def converged(self) -> bool:
        """Whether the estimates are at a maximum."""
        return self.problem is None

    @property
    def n_parameters(self) -> int:
        """As the AIC counts them."""
        sizes = [len(term.covariance) for term in self.terms]
        has_scale = self.satterthwaite is not None or self.theta is not None
        return len(self.estimates) + sum(k * (k + 1) // 2 for k in sizes) + has_scale


def marginal_mean(link: Link, eta: Floats, variance: Floats | float) -> Floats:
    """The mean response over a normal random effect that has this variance about eta."""
    if link.name == "identity":
        return eta
    if link.name == "log":
        return link.inverse(eta + variance / 2)
    if link.name == "probit":
        return link.inverse(eta / np.sqrt(1 + variance))
    # The trapezoid rule converges geometrically here, and unlike Gauss-Hermite's its nodes can be
    # kept close on the link's scale, for any standard deviation that a fit may have.
    deviation = np.sqrt(variance)
    widest = min(float(np.max(deviation, initial=1.0, where=np.isfinite(deviation))), 60)
    reach = min(8 + widest, 12)
    nodes = np.linspace(-reach, reach, 2 * int(reach * widest / 0.4) + 1)
    mean = np.zeros(np.broadcast(eta, deviation).shape)
    for node, weight in zip(nodes, special.softmax(-(nodes**2) / 2), strict=True):
        mean += weight * link.inverse(eta + node * deviation)
    return mean
