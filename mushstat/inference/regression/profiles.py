"""Profile-likelihood intervals, as R's ``confint`` gives them."""

from dataclasses import dataclass
from functools import cache

import numpy as np
from scipy import special

from mushstat.arrays import Floats
from mushstat.methods.regression.model import Regression
from mushstat.methods.regression.newton import Objective, inverse_root, maximise

TOLERANCE = 1e-9
MAX_DOUBLINGS = 40


@dataclass(frozen=True, eq=False)
class _Profile:
    """The most that `objective` reaches with ``held @ theta`` set to a given value.

    Adding `path` to theta raises that value by 1. `solved` has the maxima found so far.
    """

    objective: Objective
    held: Floats
    path: Floats
    solved: dict[float, Floats]

    def height(self, target: float) -> float:
        """The maximum at `target`, approached in hops short enough to start Newton well."""
        at = min(self.solved, key=lambda value: abs(value - target))
        while True:
            theta, hop = self.solved[at], target
            floor = self.objective.value(theta)
            floor -= abs(floor) + 20
            while not self.objective.value(theta + (hop - at) * self.path) > floor:
                hop = (at + hop) / 2
            start = theta + (hop - at) * self.path
            maximum = maximise(self.objective, start, TOLERANCE, self.held[None])
            at, self.solved[hop] = hop, maximum.theta
            if hop == target:
                return maximum.value


def profile_intervals(fit: Regression, level: float) -> Floats:
    """For each coefficient, the values that a likelihood-ratio test does not reject.

    An infinite coefficient has one finite end. Firth's fit profiles the penalised likelihood.
    """
    limit, z = fit.limit, float(special.ndtri((1 + level) / 2))
    top, best = limit.maximum.value, limit.maximum.theta
    root = inverse_root(limit.rest.derivatives(best)[1])
    in_rest = fit.to_coefficients @ limit.expand(np.eye(len(best)))
    ends = np.full((len(fit.estimates), 2), np.nan)
    for row in np.flatnonzero(np.isfinite(fit.estimates)):
        for end, side in enumerate((-1, 1)):
            ends[row, end] = _crossing(fit.objective, in_rest[row], best, root, top, z, side)
    for row in np.flatnonzero(np.isinf(fit.estimates)):
        side = -int(np.sign(fit.estimates[row]))
        ends[row] = np.sort([fit.estimates[row], _finite_end(fit, int(row), z, side)])
    return ends


def _finite_end(fit: Regression, row: int, z: float, side: int) -> float:
    """With no maximum to start from, start where the fit did."""
    whole = fit.limit.whole
    start = fit.family.start(fit.reduction.matrix.width, fit.counts.sum(axis=0))
    root = inverse_root(whole.derivatives(start)[1])
    return _crossing(whole, fit.to_coefficients[row], start, root, fit.limit.maximum.value, z, side)


def _crossing(
    objective: Objective, held: Floats, start: Floats, root: Floats, top: float, z: float, side: int
) -> float:
    """Where the profile of ``held @ theta``, falling to `side`, is ``z**2 / 2`` under `top`."""
    from scipy.optimize import brentq

    spread = held @ root
    std_error, origin = float(np.linalg.norm(spread)), float(held @ start)
    profile = _Profile(objective, held, root @ spread / std_error**2, {origin: start})

    @cache
    def excess(distance: float) -> float:
        fall = top - profile.height(origin + side * distance * std_error)
        return float(np.sqrt(2 * max(fall, 0))) - z

    is_outside = excess(0.0) > 0
    near, far = 0.0, 1.1 * (-z if is_outside else z)
    for _ in range(MAX_DOUBLINGS):
        if (excess(far) > 0) != is_outside:
            return origin + side * std_error * float(brentq(excess, near, far, xtol=1e-6))
        near, far = far, 2 * far
    return np.nan
