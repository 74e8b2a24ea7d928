"""A fitted mixed model as plain arrays, and what is worked out from them alone."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
from scipy import special

from mushstat.arrays import Bools, Floats, Ints
from mushstat.design.matrix import RandomTerm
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
    has_cases
        For each group, whether the fit saw it.
    """

    covariance: Floats
    modes: Floats
    std_errors: Floats
    rank: int
    has_cases: Bools

    @property
    def is_singular(self) -> bool:
        """Whether a variance is zero, or some of the effects are perfectly correlated."""
        return self.rank < len(self.covariance)

    def knows(self, codes: Ints) -> Bools:
        """Which of these groups the fit saw."""
        return np.asarray(np.append(self.has_cases, False)[codes])

    def variance(self, columns: Floats) -> Floats:
        """What the term adds to the variance of the linear predictor of rows in a new group."""
        return np.asarray(np.maximum(np.sum(columns @ self.covariance * columns, axis=1), 0))


def pool_terms(each: Sequence[FittedTerm]) -> FittedTerm:
    """One term, from its fits to several imputations."""
    modes = np.array([term.modes for term in each])
    within = np.mean([term.std_errors**2 for term in each], axis=0)
    return FittedTerm(
        np.mean([term.covariance for term in each], axis=0),
        modes.mean(axis=0),
        np.sqrt(within + (1 + 1 / len(each)) * modes.var(axis=0, ddof=1)),
        max(term.rank for term in each),
        np.all([term.has_cases for term in each], axis=0),
    )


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
    estimates
        The fixed effects.
    joint_covariance
        Of those and then, unless the model is gaussian, of every entry of each term's covariance.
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
    satterthwaite
        For gaussian models, else None.
    problem
        Why the search did not converge, and what to do, in sentences for the user; else None.
    """

    estimates: Floats
    joint_covariance: Floats
    terms: tuple[FittedTerm, ...]
    dispersion: float
    theta: float | None
    log_likelihood: float
    reml: bool
    quadrature: int
    satterthwaite: Satterthwaite | None
    problem: str | None

    @property
    def covariance(self) -> Floats:
        """Of the fixed effects."""
        return self.joint_covariance[: len(self.estimates), : len(self.estimates)]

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

    def random_part(self, terms: Sequence[RandomTerm]) -> tuple[Floats, Floats]:
        """`random_part`, under this fit."""
        return random_part(terms, self.terms)


def random_part(terms: Sequence[RandomTerm], fits: Sequence[FittedTerm]) -> tuple[Floats, Floats]:
    """For each row, the sum of its known groups' effects, and the variance of the others'."""
    modes, variance = np.zeros((2, len(terms[0].codes)))
    for term, fitted in zip(terms, fits, strict=True):
        is_known = fitted.knows(term.codes)
        modes += np.einsum("ij,ij->i", term.columns, fitted.modes[term.codes]) * is_known
        variance += fitted.variance(term.columns) * ~is_known
    return modes, variance


def marginal_mean(link: Link, eta: Floats, variance: Floats | float) -> Floats:
    """The mean response over a normal random effect that has this variance about eta."""
    if link.name == "identity" or not np.any(variance):
        return link.inverse(eta)
    if link.name == "log":
        return link.inverse(eta + variance / 2)
    if link.name == "probit":
        return link.inverse(eta / np.sqrt(1 + variance))
    return _normal_mean(link.inverse, eta, variance)


def marginal_slopes(link: Link, eta: Floats, variance: Floats) -> tuple[Floats, Floats]:
    """The derivatives of `marginal_mean` in eta and in the variance."""
    if link.name == "identity":
        return np.ones_like(eta), np.zeros_like(eta)
    if link.name == "log":
        mean = marginal_mean(link, eta, variance)
        return mean, mean / 2

    def both(at: Floats) -> Floats:
        slope = link.derivative(at)
        return np.array([slope, slope * link.log_derivative_slopes(at)[0] / 2])

    in_eta, in_variance = _normal_mean(both, eta, variance)
    return in_eta, in_variance


def _normal_mean(
    function: Callable[[Floats], Floats], eta: Floats, variance: Floats | float
) -> Floats:
    # The trapezoid rule converges geometrically here, and unlike Gauss-Hermite's its nodes can be
    # kept close on the link's scale, for any standard deviation that a fit may have.
    deviation = np.sqrt(variance)
    widest = min(float(np.max(deviation, initial=1.0, where=np.isfinite(deviation))), 60)
    reach = min(8 + widest, 12)
    nodes = np.linspace(-reach, reach, 2 * int(reach * widest / 0.4) + 1)
    pairs = zip(nodes, special.softmax(-(nodes**2) / 2), strict=True)
    return np.asarray(sum(weight * function(eta + node * deviation) for node, weight in pairs))
