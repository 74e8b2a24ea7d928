"""Profile-likelihood intervals, as R's ``confint`` gives them."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import partial
from itertools import product

import numpy as np
from scipy import linalg, special

from mushstat.arrays import Floats
from mushstat.methods.linear.newton import (
    Maximum,
    Objective,
    inverse_root,
    maximise,
    maximise_near,
)
from mushstat.methods.linear.regression import Regression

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

    def end(self, start: Maximum, root: Floats, side: int) -> Maximum | None:
        """The fit at the end to `side`, sought from `start`. `root` is a root of the covariance.

        The first hop is to just past Wald's end. That is far too far where the data all but
        separate, so each hop is cut until it lands where Newton can start well.
        """
        is_outside = self.excess(start) > 0
        spread = self.held @ root
        hop = 1.1 * self.z * (-side if is_outside else side) * root @ spread / linalg.norm(spread)
        near = start
        for _ in range(MAX_HOPS):
            while not self.objective.value(near.theta + hop) > near.value - abs(near.value) - 20:
                hop = hop / 2
            far = self.solve(near.theta + hop)
            if (self.excess(far) > 0) != is_outside:
                return self._between(near, far)
            if not (near.converged or far.converged):
                break  # As against a boundary, or on a plateau.
            near, hop = far, 2 * (far.theta - near.theta)
        return None

    def _between(self, near: Maximum, far: Maximum) -> Maximum:
        """The end that these two bracket. Each fit starts on the line between its neighbours."""
        from scipy.optimize import brentq

        solved = {0.0: near, 1.0: far}

        def excess(share: float) -> float:
            if share not in solved:
                low, high = max(s for s in solved if s < share), min(s for s in solved if s > share)
                slope = (solved[high].theta - solved[low].theta) / (high - low)
                solved[share] = self.solve(solved[low].theta + (share - low) * slope)
            return self.excess(solved[share])

        share = brentq(excess, 0.0, 1.0, xtol=1e-7)
        excess(share)
        return solved[share]

    def outermost(self, fits: Iterable[Maximum], side: int) -> Maximum:
        """The fit that lies farthest to `side`."""
        return max(fits, key=lambda each: float(side * self.held @ each.theta))

    def solve(self, theta: Floats) -> Maximum:
        """The maximum at `theta`'s value of the coefficient."""
        return self.climb(self.objective, theta, TOLERANCE * min(self.z**2, 1), self.held[None])

    def excess(self, maximum: Maximum) -> float:
        """How far outside the interval, on a scale that is linear if the profile is quadratic."""
        return float(np.sqrt(2 * max(self.top - maximum.value, 0))) - self.z


def profile_intervals(fit: Regression, level: float) -> Floats:
    """For each coefficient, the values that a likelihood-ratio test does not reject.

    An infinite coefficient has one finite end. Firth's fit profiles the penalised likelihood. A
    dispersion is held at its estimate, and the cut-off is normal, as in R.
    """
    best, root = fit.limit.maximum, fit.covariance_root
    z = float(special.ndtri((1 + level) / 2) * np.sqrt(fit.dispersion / fit.scale))
    in_rest = fit.estimates.to_coefficients @ fit.limit.expand(np.eye(len(root)))
    values, climb = fit.estimates.values, partial(maximise_near, root=root)
    ends = np.full((len(values), 2), np.nan)
    profiles = {
        int(row): _Profile(fit.objective, climb, in_rest[row], best.value, z)
        for row in np.flatnonzero(np.isfinite(values))
    }
    for (place, side), found in _ends(fit, profiles).items():
        ends[place, max(side, 0)] = in_rest[place] @ found.theta
    for row in np.flatnonzero(np.isinf(values)):
        end = _finite_end(fit, fit.estimates.to_coefficients[row], z, -int(np.sign(values[row])))
        ends[row] = np.sort([values[row], end])
    return ends


def _ends(fit: Regression, profiles: dict[int, _Profile]) -> dict[tuple[int, int], Maximum]:
    """The fit at each end that was found, by coefficient and side.

    Firth's objective can have several ridges. An end is sought from the outermost maximum that
    the test does not reject, and again if another coefficient's end turns out to lie beyond it.
    """
    ends: dict[tuple[int, int], Maximum] = {}
    for (row, profile), side in product(profiles.items(), (-1, 1)):
        inside = [fit.limit.maximum, *(each for each in fit.rivals if profile.excess(each) < 0)]
        if end := _follow(fit, profile, profile.outermost(inside, side), side):
            ends[row, side] = end
    for row, side in ends if fit.firth else ():
        profile, known = profiles[row], ends[row, side]
        beyond = profile.outermost(ends.values(), side)
        if not np.isclose(profile.held @ beyond.theta, profile.held @ known.theta):
            ends[row, side] = _follow(fit, profile, profile.solve(beyond.theta), side) or beyond
    return ends


def _follow(fit: Regression, profile: _Profile, start: Maximum, side: int) -> Maximum | None:
    """The end of `start`'s ridge, or of a higher ridge that passes there."""
    for _ in range(MAX_HOPS):
        if (end := profile.end(start, fit.covariance_root, side)) is None:
            break
        start = fit.highest(end, TOLERANCE, profile.held[None])
        if start is end or profile.excess(start) > -1e-6:
            return end
    return None


def _finite_end(fit: Regression, held: Floats, z: float, side: int) -> float:
    """With no maximum to start from, start where the fit did."""
    whole = fit.limit.whole
    start = maximise(whole, fit.start, TOLERANCE, held[None], whole.memory)
    root = inverse_root(whole.derivatives(fit.start)[1])
    climb = partial(maximise, memory=whole.memory)
    end = _Profile(whole, climb, held, fit.limit.maximum.value, z).end(start, root, side)
    return float(held @ end.theta) if end else np.nan
