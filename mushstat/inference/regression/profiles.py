"""Profile-likelihood intervals, as R's ``confint`` gives them."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import numpy as np
from scipy import linalg, special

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
MAX_HOPS = 100


@dataclass(frozen=True, eq=False)
class _Profile:
    """The most that `objective` reaches for each value of ``held @ theta``.

    `climb` finds it from a given theta. The interval ends where it is ``z**2 / 2`` under `top`.
    """

    objective: Objective
    climb: Callable[..., Maximum]
    held: Floats
    top: float
    z: float

    def end(self, start: Maximum, root: Floats, side: int) -> float:
        """The end to `side`, sought from `start`, where `root` is a root of the covariance.

        The first hop is to just past Wald's end. That is far too far where the data all but
        separate, so each hop is cut until it lands where Newton can start well.
        """
        is_outside = self._excess(start) > 0
        spread = self.held @ root
        hop = 1.1 * self.z * (-side if is_outside else side) * root @ spread / linalg.norm(spread)
        near = start
        for _ in range(MAX_HOPS):
            while not self.objective.value(near.theta + hop) > near.value - abs(near.value) - 20:
                hop = hop / 2
            far = self._solve(near.theta + hop)
            if (self._excess(far) > 0) != is_outside:
                return self._between(near, far)
            near, hop = far, 2 * (far.theta - near.theta)
        return np.nan

    def _between(self, near: Maximum, far: Maximum) -> float:
        """The end that these two bracket. Each fit starts on the line between its neighbours."""
        from scipy.optimize import brentq

        solved = {0.0: near, 1.0: far}

        def excess(share: float) -> float:
            if share not in solved:
                low, high = max(s for s in solved if s < share), min(s for s in solved if s > share)
                slope = (solved[high].theta - solved[low].theta) / (high - low)
                solved[share] = self._solve(solved[low].theta + (share - low) * slope)
            return self._excess(solved[share])

        share = brentq(excess, 0.0, 1.0, xtol=1e-7)
        return float(self.held @ (near.theta + share * (far.theta - near.theta)))

    def _solve(self, theta: Floats) -> Maximum:
        return self.climb(self.objective, theta, TOLERANCE, self.held[None])

    def _excess(self, maximum: Maximum) -> float:
        """How far outside the interval, on a scale that is linear if the profile is quadratic."""
        return float(np.sqrt(2 * max(self.top - maximum.value, 0))) - self.z


def profile_intervals(fit: Regression, level: float) -> Floats:
    """For each coefficient, the values that a likelihood-ratio test does not reject.

    An infinite coefficient has one finite end. Firth's fit profiles the penalised likelihood.
    """
    best, root, z = fit.limit.maximum, fit.covariance_root, float(special.ndtri((1 + level) / 2))
    in_rest = fit.to_coefficients @ fit.limit.expand(np.eye(len(root)))
    climb = partial(maximise_near, root=root)
    ends = np.full((len(fit.estimates), 2), np.nan)
    for row in np.flatnonzero(np.isfinite(fit.estimates)):
        profile = _Profile(fit.objective, climb, in_rest[row], best.value, z)
        ends[row] = [profile.end(best, root, side) for side in (-1, 1)]
    for row in np.flatnonzero(np.isinf(fit.estimates)):
        end = _finite_end(fit, fit.to_coefficients[row], z, -int(np.sign(fit.estimates[row])))
        ends[row] = np.sort([fit.estimates[row], end])
    return ends


def _finite_end(fit: Regression, held: Floats, z: float, side: int) -> float:
    """With no maximum to start from, start where the fit did."""
    whole = fit.limit.whole
    start = maximise(whole, fit.start, TOLERANCE, held[None])
    root = inverse_root(whole.derivatives(fit.start)[1])
    return _Profile(whole, maximise, held, fit.limit.maximum.value, z).end(start, root, side)
