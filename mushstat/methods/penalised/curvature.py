"""A running approximation to the loss's Hessian, and the penalised step that it suggests."""

import numpy as np

from mushstat.arrays import Floats
from mushstat.kernels.descent import Hessian, Quadratic, Scratch, descend, multiply
from mushstat.methods.penalised.hessians import approximate_hessian
from mushstat.methods.penalised.likelihood import Likelihood, Point

MAX_UPDATES = 12
# Keeps a step finite along aliased or separating columns. It does not move the optimum.
DAMPING = 1e-12
# A step's quadratic is solved until its slope, squared, has fallen to this share.
EXACT_FORCING = 1e-3
APPROXIMATE_FORCING = 1e-2
# A step that gains more than this share of the one before shows that an exact Hessian is stale.
SLOW = 0.1
# Multiplications that one call of the kernel may take.
MAX_WORK = 10**9


class Curvature:
    """The Hessian at one point, corrected by BFGS for the steps since, which is far cheaper."""

    def __init__(self, likelihood: Likelihood, point: Point) -> None:
        parts = approximate_hessian(likelihood.x, likelihood.shares, point.probabilities)
        size, rank = parts.taken.shape
        updates = np.empty((size, rank + 2 * MAX_UPDATES))
        updates[:, :rank] = parts.taken
        self._signs = np.array([-1.0] * rank + [1.0, -1.0] * MAX_UPDATES)
        self._hessian = Hessian(parts.push, parts.pull, updates, self._signs[:rank])
        self._diagonal, self._is_exact = parts.diagonal, parts.is_exact
        image, turned = np.empty((2, parts.width + len(self._signs)))
        self._scratch = Scratch(image, turned, np.empty(size, np.uint32), *np.empty((3, size)))
        self._budget = min(max(MAX_WORK // (len(parts.push.values) + updates.size), 10), 2_000)

    def is_spent(self, gain: float, last_gain: float) -> bool:
        """Whether a fresh Hessian is due, given what the last two steps gained."""
        is_stale = self._is_exact and gain > SLOW * last_gain
        return is_stale or len(self._hessian.signs) == len(self._signs)

    def minimise(self, point: Point, lasso: Floats, ridge: Floats, floor: float) -> Floats:
        """The coefficients that minimise the penalties plus the quadratic around `point`."""
        start = point.coefficients
        movable = np.logical_or(start, np.abs(point.gradient) > lasso).nonzero()[0]
        ridge = ridge + DAMPING
        gradient, diagonal = point.gradient - DAMPING * start, np.abs(self._diagonal) + ridge
        problem = Quadratic(gradient, diagonal, lasso, ridge, movable.astype(np.uint32))
        best, share = start.copy(), EXACT_FORCING if self._is_exact else APPROXIMATE_FORCING
        self._scratch.image.fill(0)
        descend(self._hessian, problem, best, self._scratch, share, floor, self._budget)
        return best

    def learn(self, before: Point, after: Point) -> None:
        """Make the approximation agree with the change of gradient between two points."""
        move, change = after.coefficients - before.coefficients, after.gradient - before.gradient
        expected = np.empty_like(move)
        self._scratch.image.fill(0)
        multiply(self._hessian, move, self._scratch.image, expected)
        found, assumed = float(move @ change), float(move @ expected)
        if found > 1e-6 * assumed > 0:
            push, pull, updates, signs = self._hessian
            added, removed = change / found**0.5, expected / assumed**0.5
            updates[:, len(signs)], updates[:, len(signs) + 1] = added, removed
            self._diagonal += added**2 - removed**2
            self._hessian = Hessian(push, pull, updates, self._signs[: len(signs) + 2])
