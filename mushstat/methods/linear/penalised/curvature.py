"""A running approximation to the loss's Hessian, and the penalised step that it suggests."""

from typing import NamedTuple

import numpy as np

from mushstat.arrays import Floats
from mushstat.kernels.descent import Hessian, Quadratic, Scratch, add_updates, descend
from mushstat.methods.linear.penalised.hessians import approximate_hessian
from mushstat.methods.linear.penalised.likelihood import Likelihood, Point

MAX_UPDATES = 12
# A step's quadratic is solved until its slope, squared, has fallen to this share.
EXACT_FORCING = 1e-3
APPROXIMATE_FORCING = 1e-2
# A step that gains more than this share of the one before shows that an exact Hessian is stale.
SLOW = 0.1
# Multiplications that one call of the kernel may take.
MAX_WORK = 10**9


class Step(NamedTuple):
    """Where to go, what that gains if the loss is linear, and the most that a coefficient moves."""

    target: Floats
    gain: float
    longest: float


class Curvature:
    """The Hessian at one point, corrected by BFGS for the steps since, which is far cheaper."""

    def __init__(self, likelihood: Likelihood, point: Point) -> None:
        parts = approximate_hessian(
            likelihood.x, point.means, likelihood.family.variance(point.means)
        )
        size, rank = parts.taken.shape
        updates = np.empty((size, rank + 2 * MAX_UPDATES))
        updates[:, :rank] = parts.taken
        self._signs = np.array([-1.0] * rank + [1.0, -1.0] * MAX_UPDATES)
        self._hessian = Hessian(parts.push, parts.pull, updates, self._signs[:rank], parts.diagonal)
        self._is_exact = parts.is_exact
        image, turned = np.empty((2, parts.width + len(self._signs)))
        self._scratch = Scratch(image, turned, np.empty(size, np.int64), *np.empty((4, size)))
        self._budget = min(max(MAX_WORK // (len(parts.push.values) + updates.size), 10), 2_000)

    def is_spent(self, gain: float, last_gain: float) -> bool:
        """Whether a fresh Hessian is due, given what the last two steps gained."""
        is_stale = self._is_exact and gain > SLOW * last_gain
        return is_stale or len(self._hessian.signs) == len(self._signs)

    def minimise(self, point: Point, lasso: Floats, ridge: Floats, floor: float) -> Step:
        """The step that minimises the penalties plus the quadratic around `point`."""
        problem = Quadratic(point.coefficients, point.gradient, lasso, ridge)
        best = point.coefficients.copy()
        limits = EXACT_FORCING if self._is_exact else APPROXIMATE_FORCING, floor, self._budget
        self._scratch.image.fill(0)
        return Step(best, *descend(self._hessian, problem, best, self._scratch, *limits))

    def learn(self, before: Point, after: Point) -> None:
        """Make the approximation agree with the change of gradient between two points."""
        move, change = after.coefficients - before.coefficients, after.gradient - before.gradient
        self._scratch.image.fill(0)
        if add_updates(self._hessian, move, change, self._scratch.image):
            push, pull, updates, signs, diagonal = self._hessian
            self._hessian = Hessian(push, pull, updates, self._signs[: len(signs) + 2], diagonal)
