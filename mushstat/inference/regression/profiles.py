"""Profile-likelihood intervals, as R's ``confint`` gives them."""

from collections.abc import Callable
from functools import partial

import numpy as np
from scipy import special

from mushstat.arrays import Floats
from mushstat.methods.regression.model import Regression
from mushstat.methods.regression.newton import (
    Maximum,
    Objective,
    inverse_root,
    maximise,
    maximise_near,
)

TOLERANCE = 1e-9
MAX_DOUBLINGS = 40


class _Profile:
    """The most that `objective` reaches with ``held @ theta`` moved from its value at `start`.

    Distances are in the standard errors that `root`, a root of the covariance, implies.
    """

    def __init__(
        self,
        objective: Objective,
        climb: Callable[..., Maximum],
        held: Floats,
        start: Maximum,
        root: Floats,
    ) -> None:
        spread = held @ root
        self._objective = objective
        self._climb = partial(climb, objective, tolerance=TOLERANCE, held=held[None])
        self._origin, self._std_error = float(held @ start.theta), float(np.linalg.norm(spread))
        self._path = root @ spread / self._std_error
        self._solved = {0.0: start}

    def crossing(self, top: float, z: float, side: int) -> float:
        """The value at which the profile, falling to `side`, is ``z**2 / 2`` under `top`."""
        from scipy.optimize import brentq

        def excess(distance: float) -> float:
            return float(np.sqrt(2 * max(top - self._height(distance), 0))) - z

        is_outside = excess(0.0) > 0
        near, far = 0.0, 1.1 * side * (-z if is_outside else z)
        for _ in range(MAX_DOUBLINGS):
            if (excess(far) > 0) != is_outside:
                return self._origin + self._std_error * float(brentq(excess, near, far, xtol=1e-6))
            near, far = far, 2 * far
        return np.nan

    def _height(self, distance: float) -> float:
        """The maximum at `distance`, approached in hops short enough to start Newton well."""
        while distance not in self._solved:
            at = min(self._solved, key=lambda solved: abs(solved - distance))
            nearest, hop = self._solved[at], distance
            floor = nearest.value - abs(nearest.value) - 20
            while not self._objective.value(nearest.theta + (hop - at) * self._path) > floor:
                hop = (at + hop) / 2
            self._solved[hop] = self._climb(nearest.theta + (hop - at) * self._path)
        return self._solved[distance].value


def profile_intervals(fit: Regression, level: float) -> Floats:
    """For each coefficient, the values that a likelihood-ratio test does not reject.

    An infinite coefficient has one finite end. Firth's fit profiles the penalised likelihood.
    """
    best, root, z = fit.limit.maximum, fit.covariance_root, float(special.ndtri((1 + level) / 2))
    in_rest = fit.to_coefficients @ fit.limit.expand(np.eye(len(root)))
    climb = partial(maximise_near, root=root)
    ends = np.full((len(fit.estimates), 2), np.nan)
    for row in np.flatnonzero(np.isfinite(fit.estimates)):
        profile = _Profile(fit.objective, climb, in_rest[row], best, root)
        ends[row] = [profile.crossing(best.value, z, side) for side in (-1, 1)]
    for row in np.flatnonzero(np.isinf(fit.estimates)):
        profile = _without_maximum(fit, fit.to_coefficients[row])
        end = profile.crossing(best.value, z, side=-int(np.sign(fit.estimates[row])))
        ends[row] = np.sort([fit.estimates[row], end])
    return ends


def _without_maximum(fit: Regression, held: Floats) -> _Profile:
    """The profile of an infinite coefficient, which starts where the fit did."""
    whole, start = fit.limit.whole, fit.start
    root = inverse_root(whole.derivatives(start)[1])
    return _Profile(whole, maximise, held, maximise(whole, start, TOLERANCE, held[None]), root)
