"""Proximal quasi-Newton steps down a sequence of penalties, each starting from the last."""

import math
from collections import deque
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from mushstat.arrays import Floats
from mushstat.methods.linear.penalised.curvature import Curvature
from mushstat.methods.linear.penalised.likelihood import Likelihood

# A hundred columns of a spectrum, all but collinear, take several hundred.
MAX_STEPS = 1_000
MAX_HALVINGS = 40
# Where the penalty would fall by more than this factor, rough fits are put in between.
WIDEST_FALL = 4
ROUGH_TOLERANCE = 1e-5
# A descent ends at a sweep that gains this share of the tolerance. Along nearly collinear
# columns a sweep gains far less than is left.
SWEEP_SHARE = 1e-6
# A last step this short is taken on trust. On separated data a long one may promise a tiny gain
# and bring a large loss.
SAFE_MOVE = 0.02


class Solution(NamedTuple):
    """Standardised coefficients by class and column."""

    coefficients: Floats
    converged: bool


class _Penalty(NamedTuple):
    """The weights of each coefficient's absolute value and of half its square."""

    lasso: Floats
    ridge: Floats

    def of(self, coefficients: Floats) -> float:
        absolute, square = np.abs(coefficients), coefficients * coefficients
        return float(absolute.dot(self.lasso) + square.dot(self.ridge) / 2)


def solve_path(
    likelihood: Likelihood, penalties: Sequence[float], mixture: float, tolerance: float
) -> Iterator[Solution]:
    """The fit at each penalty. A step that gains under `tolerance` is the last."""
    solver = _Solver(likelihood, mixture)
    reached = likelihood.steepest / max(mixture, 0.01)
    for penalty in penalties:
        while reached > WIDEST_FALL * max(penalty, 1e-6 * likelihood.steepest):
            reached /= WIDEST_FALL
            solver.solve(reached, ROUGH_TOLERANCE)
        yield solver.solve(penalty, tolerance)
        reached = min(reached, penalty)


def _is_negligible(excess: float, coefficients: Floats) -> bool:
    """Whether an excess in the objective is none, or what rounding alone could make."""
    return excess <= 0 or excess <= 1e-15 * (10 + float(np.abs(coefficients).sum()))


class _Solver:
    """Carries the last point and the curvature from one penalty to the next."""

    def __init__(self, likelihood: Likelihood, mixture: float) -> None:
        self.likelihood, self.mixture = likelihood, mixture
        self.point, self.objective = likelihood.null, likelihood.null.loss
        self.curvature = Curvature(likelihood, self.point)
        self.n_lines = len(likelihood.observed)
        self.is_slope = np.ones_like(self.point.coefficients)
        self.is_slope.reshape(self.n_lines, -1)[:, 0] = 0
        self.solved: deque[tuple[float, Floats]] = deque(maxlen=2)

    def solve(self, strength: float, tolerance: float) -> Solution:
        lasso, ridge = strength * self.mixture, strength * (1 - self.mixture)
        penalty = _Penalty(lasso * self.is_slope, ridge * self.is_slope)
        floor, last_gain = max(SWEEP_SHARE * tolerance, 1e-20), math.inf
        self.objective = self.point.loss + penalty.of(self.point.coefficients)
        # A guess costs a gradient and saves a descent, which is the dearer only on wide data.
        if len(self.solved) == 2 and self.likelihood.x.basis.is_wide:
            self._extrapolate(strength, penalty)
        for _ in range(MAX_STEPS):
            start = self.point
            best, gain, longest = self.curvature.minimise(start, *penalty, floor)
            is_last = _is_negligible(abs(gain) - tolerance, start.coefficients)
            if is_last and longest < SAFE_MOVE:
                self.solved.append((strength, best))
                return Solution(best.reshape(self.n_lines, -1), converged=True)
            went_well = self._search(best, gain, penalty)
            if is_last:
                break
            if went_well and not self.curvature.is_spent(gain, last_gain):
                self.curvature.learn(start, self.point)
                last_gain = gain
            else:
                self.curvature, last_gain = Curvature(self.likelihood, self.point), math.inf
        return Solution(self.point.coefficients.reshape(self.n_lines, -1), converged=is_last)

    def _extrapolate(self, strength: float, penalty: _Penalty) -> None:
        """Carry on in a straight line in the penalty's logarithm, if that is a better start."""
        (highest, earlier), (higher, last) = self.solved
        if not highest > higher > strength > 0:
            return
        reach = math.log(higher / strength) / math.log(highest / higher)
        guess = last + min(reach, 2) * (last - earlier)
        guess[self.is_slope * guess * last < 0] = 0
        trial = self.likelihood.at(guess)
        objective = trial.loss + penalty.of(guess)
        if objective < self.objective:
            self.point, self.objective = trial, objective

    def _search(self, best: Floats, gain: float, penalty: _Penalty) -> bool:
        """Step towards `best`, halving until the objective falls; whether it got half way."""
        start = self.point.coefficients
        for halvings in range(MAX_HALVINGS):
            trial = self.likelihood.at(best if self.n_lines == 1 else self._balance(best))
            objective = trial.loss + penalty.of(trial.coefficients)
            if _is_negligible(1e-3 * gain - (self.objective - objective), start):
                self.point, self.objective = trial, objective
                return halvings < 2
            best, gain = (start + best) / 2, gain / 2
        return False

    def _balance(self, coefficients: Floats) -> Floats:
        """Shift each column's coefficients together, which the loss ignores, to the least penalty.

        The best shift is a median: of the coefficients, and of the minimum of each quadratic piece
        between them.
        """
        by_class = coefficients.reshape(self.n_lines, -1)
        reach = self.mixture / max(1 - self.mixture, 1e-12) / self.n_lines
        minima = (
            by_class.mean(axis=0) + reach * np.arange(-self.n_lines, self.n_lines + 1, 2)[:, None]
        )
        shift = np.partition(np.vstack([by_class, minima]), self.n_lines, axis=0)[self.n_lines]
        return np.asarray(by_class - shift).ravel()
