"""Proximal quasi-Newton steps down a sequence of penalties, each starting from the last."""

import math
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from mushstat.arrays import Floats
from mushstat.methods.penalised.curvature import Curvature
from mushstat.methods.penalised.likelihood import Likelihood, Point

MAX_STEPS = 500
MAX_HALVINGS = 40
# Where the penalty would fall by more than this factor, rough fits are put in between.
WIDEST_FALL = 4
ROUGH = 1e-5
# Changes in the objective below this are rounding.
ROUNDING = 1e-14
SLOW = 0.1


class Solution(NamedTuple):
    """Standardised coefficients by class and column."""

    coefficients: Floats
    converged: bool


class Penalty(NamedTuple):
    """The weights of each coefficient's absolute value and of half its square."""

    lasso: Floats
    ridge: Floats

    def of(self, coefficients: Floats) -> float:
        """The penalty on these coefficients."""
        size = np.abs(coefficients)
        return float(size @ (self.lasso + self.ridge * size / 2))


def solve_path(
    likelihood: Likelihood, penalties: Sequence[float], mixture: float, tolerance: float
) -> Iterator[Solution]:
    """The fit at each penalty, until a step would lower the objective by under `tolerance`."""
    solver = _Solver(likelihood, mixture)
    reached = likelihood.steepest / max(mixture, 0.01)
    for penalty in penalties:
        while reached > WIDEST_FALL * max(penalty, 1e-6 * likelihood.steepest):
            reached /= WIDEST_FALL
            solver.solve(reached, ROUGH)
        yield solver.solve(penalty, max(tolerance, ROUNDING))
        reached = min(reached, penalty)


class _Solver:
    """Carries the last point and the curvature from one penalty to the next."""

    def __init__(self, likelihood: Likelihood, mixture: float) -> None:
        self.likelihood, self.mixture = likelihood, mixture
        self.point = likelihood.null
        self.curvature = Curvature(likelihood, self.point)
        self.shape = (len(likelihood.observed), -1)
        is_slope = np.ones_like(self.point.coefficients)
        is_slope.reshape(self.shape)[:, 0] = 0
        self.unit = Penalty(mixture * is_slope, (1 - mixture) * is_slope)

    def solve(self, strength: float, tolerance: float) -> Solution:
        penalty = Penalty(strength * self.unit.lasso, strength * self.unit.ridge)
        before = math.inf
        for _ in range(MAX_STEPS):
            point = self.point
            best = self.curvature.minimise(point, *penalty, tolerance * 1e-6)
            paid = penalty.of(point.coefficients)
            gain = point.gradient @ (point.coefficients - best) + paid - penalty.of(best)
            if gain <= tolerance:
                break
            moved = self._search(best, gain, point.loss + paid, penalty)
            is_slow = gain > SLOW * before
            if moved and not is_slow and not self.curvature.is_full:
                self.curvature.learn(point, self.point)
                before = gain
            else:
                self.curvature = Curvature(self.likelihood, self.point)
                before = math.inf
        return Solution(best.reshape(self.shape), gain <= tolerance)

    def _search(self, best: Floats, gain: float, objective: float, penalty: Penalty) -> bool:
        """Step towards `best`, halving until the objective falls; whether the whole step did."""
        start = self.point.coefficients
        for halvings in range(MAX_HALVINGS):
            trial = self.likelihood.at(self._balance(best))
            fall = objective - trial.loss - penalty.of(trial.coefficients)
            if fall >= 1e-3 * gain - ROUNDING * (1 + np.abs(best).max()):
                self.point = trial
                return halvings < 2
            best, gain = (start + best) / 2, gain / 2
        return False

    def _balance(self, coefficients: Floats) -> Floats:
        """Shift each column's coefficients together, which changes only the penalty, to its least."""
        n_classes = self.shape[0]
        if n_classes == 1:
            return coefficients
        by_class = coefficients.reshape(self.shape)
        pulls = np.linspace(-1, 1, n_classes + 1) * self.mixture / max(1 - self.mixture, 1e-12)
        candidates = np.vstack([by_class, by_class.mean(axis=0) + pulls[:, None]])
        shift = np.partition(candidates, n_classes, axis=0)[n_classes]
        return (by_class - shift).ravel()
