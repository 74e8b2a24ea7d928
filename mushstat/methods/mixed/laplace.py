"""The likelihood of a generalised linear mixed model, and its gradient.

Laplace's approximation uses the observed information, as glmmTMB does; lme4 uses the expected
one, which differs under a link that is not canonical. Adaptive Gauss-Hermite quadrature (Liu and
Pierce 1994) corrects it for one scalar term. The gradient follows the modes as they move, through
one more solution of their equations (Kristensen and others 2016). It is analytic, but for the
family's own derivatives in the negative binomial's theta, which are central differences.
"""

from dataclasses import dataclass, replace
from functools import cache, cached_property
from typing import NamedTuple

import numpy as np
from scipy import linalg, special

from mushstat.arrays import Floats
from mushstat.families.family import Curvature, Family, NegativeBinomial
from mushstat.methods.linear.negative_binomial import log_rising
from mushstat.methods.mixed.cholesky import Cholesky
from mushstat.methods.mixed.design import RandomDesign
from mushstat.methods.mixed.likelihood import Likelihood, Point

# The negative binomial's parameter is 1 / sqrt(theta), so that its limit, the Poisson, is an
# ordinary point, as a standard deviation of zero is.
LARGEST_THETA = 1e10
_MOST_STEPS = 60
_CELLS_AT_ONCE = 2**15


class _Mode(NamedTuple):
    """The maximum in u. `loss` is each row's, and `curvature` is weighted."""

    modes: Floats
    eta: Floats
    loss: Floats
    curvature: Curvature
    factor: Cholesky


class _Posterior(NamedTuple):
    """What the gradient needs of u's conditional distribution. Laplace's is all at the mode.

    Attributes
    ----------
    log_ratio
        The log likelihood less Laplace's.
    score, moment
        The means of each row's score and of its products with the row's effects.
    theta_slope
        The mean of the loss's derivative in the negative binomial's parameter.
    centre_slope, spread_factor
        The derivative in the nodes' centres, and the factor on each row's part in the derivative
        of the log determinant, which spreads the nodes.
    """

    log_ratio: float
    score: Floats
    moment: Floats
    theta_slope: float
    centre_slope: Floats | float = 0.0
    spread_factor: Floats | float = 1.0


@dataclass
class LaplaceLikelihood(Likelihood):
    """A function of the root, beta and, for the negative binomial, ``1 / sqrt(theta)``.

    Attributes
    ----------
    weights
        Each row's count times its prior weight.
    constant
        What the family's loss leaves out of the negative log likelihood, apart from theta's part.
    points
        Of the quadrature; 1 is Laplace's approximation.
    """

    x: Floats
    random: RandomDesign
    y: Floats
    offset: Floats
    weights: Floats
    family: Family
    constant: float
    points: int = 1

    @property
    def fixed(self) -> slice:
        """Where beta lies among the parameters."""
        start = len(self.random.free[0])
        return slice(start, start + self.x.shape[1])

    def family_at(self, parameter: float) -> Family:
        """The family, given the last parameter."""
        if isinstance(self.family, NegativeBinomial):
            return replace(self.family, theta=1 / (parameter**2 + 1 / LARGEST_THETA))
        return self.family

    def __call__(self, parameters: Floats, near: Point | None = None) -> Point | None:
        """See `Likelihood`."""
        random, beta, last = self.random, parameters[self.fixed], parameters[-1]
        family, lines = self.family_at(last), random.values @ random.root(parameters)
        mode = self._find_mode(family, lines, self.offset + self.x @ beta, near)
        if mode is None:
            return None
        score, weights, slope = mode.curvature
        inverse = mode.factor.selected_inverse()
        posterior = self._posterior(last, lines, mode, inverse)
        products = random.inverse_products(lines, inverse)
        half_variance = np.einsum("ij,ij->i", lines, products) * posterior.spread_factor / 2
        products *= weights[:, None]
        through_weights = slope * half_variance
        adjoint = mode.factor.solve(
            random.multiply_transposed(lines, through_weights) + posterior.centre_slope
        )
        moved = random.multiply(lines, adjoint)
        through_eta = through_weights - weights * moved
        sums = random.multiply_transposed(random.values, np.array([through_eta, score]))
        root_gradient = (random.values.T * posterior.spread_factor) @ products - posterior.moment
        root_gradient += random.outer_sums(sums, np.array([mode.modes, adjoint]))
        gradient = [root_gradient[random.free], (through_eta - posterior.score) @ self.x]
        if isinstance(family, NegativeBinomial):
            indirect = self._theta_through_modes(last, mode.eta, half_variance, moved)
            gradient.append(np.array([posterior.theta_slope + indirect]))
        value = self.weights @ mode.loss + mode.modes @ mode.modes / 2 + self._constant(family)
        value += mode.factor.half_log_determinant - posterior.log_ratio
        whole = np.concatenate(gradient)
        if not np.isfinite(value + whole.sum()):
            return None
        return Point(
            parameters=parameters,
            value=float(value),
            gradient=whole,
            rounding=1e-8 + 1e-14 * float(self.weights @ np.abs(mode.loss)),
            beta=beta,
            modes=mode.modes,
            eta=mode.eta,
            dispersion=1.0,
            lines=lines,
            weights=weights,
            scores=score,
            factor=mode.factor,
            root_gradient=root_gradient,
            determinant_gradient=random.values.T @ products,
        )

    def other_information(self, point: Point) -> Floats:
        """See `Likelihood`."""
        family = self.family_at(point.parameters[-1])
        weights = self.weights * family.derivatives(self.y, point.eta).information
        factor = Cholesky(self.random.pattern, point.lines, weights)
        information = self.project(np.ascontiguousarray(self.x.T), point.lines, weights, factor)[2]
        if not isinstance(self.family, NegativeBinomial):
            return information
        mean, last = self.family.link.inverse(point.eta), point.parameters[-1]
        of_theta = 2 * self.weights @ (last * mean / (1 + last**2 * mean)) ** 2
        of_theta += abs(point.gradient[-1] / last) + 0.1
        return np.asarray(linalg.block_diag(information, of_theta))

    def _find_mode(
        self, family: Family, lines: Floats, fixed: Floats, near: Point | None
    ) -> _Mode | None:
        """Newton's method, with steps halved until they gain."""
        random = self.random

        def at(modes: Floats) -> tuple[float, Floats, Floats, Floats]:
            eta = fixed + random.multiply(lines, modes)
            loss = family.loss(self.y, eta)
            return float(self.weights @ loss + modes @ modes / 2), modes, eta, loss

        value, modes, eta, loss = at(self._first_guess(lines, fixed, near))
        if near is not None and not value + self._constant(family) < 2 * abs(near.value) + 100:
            value, modes, eta, loss = at(np.zeros(random.size))
        for _ in range(_MOST_STEPS):
            score, weights, slope = (self.weights * part for part in family.curvature(self.y, eta))
            factor = Cholesky(random.pattern, lines, weights)
            if not np.isfinite(value + factor.half_log_determinant):
                return None
            gradient = random.multiply_transposed(lines, score) - modes
            step = factor.solve(gradient)
            if gradient @ step < 1e-15 + 1e-27 * weights.sum():
                score -= weights * random.multiply(lines, step)
                return _Mode(modes + step, eta, loss, Curvature(score, weights, slope), factor)
            bound = value + 1e-12 * (1 + self.weights @ np.abs(loss))
            trials = (at(modes + step / 2**halvings) for halvings in range(20))
            accepted = next((trial for trial in trials if trial[0] <= bound), None)
            if accepted is None:
                return None
            value, modes, eta, loss = accepted
        return None

    def _first_guess(self, lines: Floats, fixed: Floats, near: Point | None) -> Floats:
        """The modes under the quadratic approximation at a point nearby."""
        if near is None:
            return np.zeros(self.random.size)
        working = near.weights * (near.eta - fixed) + near.scores
        factor = Cholesky(self.random.pattern, lines, near.weights)
        return factor.solve(self.random.multiply_transposed(lines, working))

    def _posterior(self, last: float, lines: Floats, mode: _Mode, inverse: Floats) -> _Posterior:
        random, score = self.random, mode.curvature.score
        if self.points > 1:
            spread = np.sqrt(inverse[random.pattern.diagonal])
            return self._integrate(last, lines[:, 0], mode, spread)
        moment = random.outer_sums(random.multiply_transposed(random.values, score), mode.modes)
        theta_slope = np.sum(self.weights * self._theta_slope(last, self.y, mode.eta))
        return _Posterior(0.0, score, moment, float(theta_slope))

    def _integrate(self, last: float, line: Floats, mode: _Mode, spread: Floats) -> _Posterior:
        """Sum over nodes about each group's mode, a few at a time to save memory."""
        family, codes, y = self.family_at(last), self.random.index[:, 0].astype(int), self.y
        nodes, log_weights = _gauss_hermite(self.points)
        reach, at_once = line * spread[codes], max(_CELLS_AT_ONCE // len(y), 1)
        by_group, by_row = np.zeros((3, len(spread))), np.zeros((3, len(y)))
        for start in range(0, len(nodes), at_once):
            z = nodes[start : start + at_once]
            eta, u = mode.eta + z[:, None] * reach, mode.modes + z[:, None] * spread
            rise = self._group_sums(family.loss(y, eta) - mode.loss) + (u**2 - mode.modes**2) / 2
            mass = np.exp(log_weights[start : start + at_once, None] - rise)
            mass[np.isnan(mass)] = 0
            powers, row_mass = np.array([z**0, z, z**2]), mass[:, codes]
            by_group += powers @ mass
            # Far out, where a node has no mass, the rest may overflow.
            eta = np.where(row_mass > 0, eta, mode.eta)
            by_row[:2] += powers[:2] @ (row_mass * family.curvature(y, eta).score)
            if isinstance(family, NegativeBinomial):
                by_row[2] += (row_mass * self._theta_slope(last, y, eta)).sum(axis=0)
        total = by_group[0]
        mean, square = by_group[1:] / total
        by_row /= total[codes]
        pull, pull_moment = self._group_sums(by_row[:2] * line)
        score, score_moment, theta_slope = by_row * self.weights
        moments = score * mode.modes[codes] + score_moment * spread[codes]
        return _Posterior(
            log_ratio=float(np.log(total).sum()),
            score=score,
            moment=self.random.values.T @ moments[:, None],
            theta_slope=float(theta_slope.sum()),
            centre_slope=mode.modes + spread * mean - pull,
            spread_factor=(1 - spread * (mode.modes * mean + spread * square - pull_moment))[codes],
        )

    def _group_sums(self, vectors: Floats) -> Floats:
        return self.random.multiply_transposed(self.weights[:, None], vectors)

    def _theta_sides(self, last: float) -> list[tuple[Family, float]]:
        """The families and divisors of a central difference in theta's parameter, if any."""
        if not isinstance(self.family, NegativeBinomial):
            return []
        step = 1e-4 * max(abs(last), 0.01)
        return [(self.family_at(last + side), 2 * side) for side in (step, -step)]

    def _theta_slope(self, last: float, y: Floats, eta: Floats) -> Floats | float:
        return sum(side.loss(y, eta) / divisor for side, divisor in self._theta_sides(last))

    def _theta_through_modes(
        self, last: float, eta: Floats, half_variance: Floats, moved: Floats
    ) -> float:
        """The rest of the derivative in theta's parameter: all but the loss's own."""
        total = 0.0
        for side, divisor in self._theta_sides(last):
            score, information, _ = side.curvature(self.y, eta)
            change = self.weights @ (information * half_variance + score * moved)
            total += float(change + self._constant(side)) / divisor
        return total

    @cached_property
    def _distinct_counts(self) -> tuple[Floats, Floats]:
        values, codes = np.unique(self.y, return_inverse=True)
        return values, np.bincount(codes, self.weights).astype(float)

    def _constant(self, family: Family) -> float:
        if not isinstance(family, NegativeBinomial):
            return self.constant
        y, weights = self._distinct_counts
        return self.constant - float(weights @ log_rising(y, family.theta))


@cache
def _gauss_hermite(points: int) -> tuple[Floats, Floats]:
    """Nodes, and log weights for a function that stands in for ``exp(-z**2 / 2)``."""
    nodes, weights = special.roots_hermitenorm(points)
    nodes, weights = nodes[weights > 0], weights[weights > 0]
    return nodes, np.log(weights / weights.sum()) + nodes**2 / 2
