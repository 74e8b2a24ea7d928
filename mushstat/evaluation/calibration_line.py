"""The regression of the response on its own prediction (Cox 1958), and its standard errors."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import sparse

from mushstat.arrays import Floats, Ints
from mushstat.design.matrix import ModelMatrix
from mushstat.families.family import FAMILIES, Family
from mushstat.methods.linear.likelihood import Likelihood, likelihood_of
from mushstat.methods.linear.newton import maximise
from mushstat.stats.agreement import ratio

BINOMIAL, POISSON, GAUSSIAN = (FAMILIES[name] for name in ("binomial", "poisson", "gaussian"))


@dataclass(frozen=True, eq=False)
class CalibrationLine:
    """The fit of `y` to a `predictor`, which is the prediction on the scale of the family's link.

    The family is `BINOMIAL`, `POISSON` or `GAUSSIAN`. What has no finite estimate is NaN.
    """

    family: Family
    predictor: Floats
    y: Floats
    weight: Floats

    @cached_property
    def intercept(self) -> float:
        """With the slope held at 1: calibration in the large."""
        if self.family is GAUSSIAN:
            return float(np.average(self.y - self.predictor, weights=self.weight))
        if not all(map(len, self._sides)):
            return np.nan
        if self.family is POISSON:
            return float(np.log(self.weight @ self.y / (self.weight @ np.exp(self.predictor))))
        start, held = np.array([self._centre, 1.0]), np.array([[0.0, 1.0]])
        return float(maximise(self._likelihood, start, held=held).theta[0] - self._centre)

    @property
    def slope(self) -> float:
        """With the intercept free."""
        return float(self._theta[1])

    @property
    def free_intercept(self) -> float:
        """The intercept that goes with `slope`."""
        return float(self._theta[0] - self._theta[1] * self._centre)

    def model_errors(self) -> Floats:
        """The standard errors of `intercept` and `slope`, if the family's variance holds."""
        (_, held), (_, free) = self._derivatives
        total, first, second = (self.weight * free @ self._x**power for power in range(3))
        return np.sqrt([ratio(1, self.weight @ held), ratio(total, total * second - first**2)])

    def jackknife_errors(self, unit: Ints, alike: Floats) -> Floats:
        """The same, from one Newton step after leaving out each independent unit.

        `unit` numbers each line's set of units, and a set has so many units that are `alike`.
        """

        def in_unit(values: Floats) -> Floats:
            return np.bincount(unit, self.weight * values, len(alike)) / alike

        def in_rest(values: Floats) -> Floats:
            return np.asarray(self.weight @ values - in_unit(values))

        (held_score, held), (score, free), x = *self._derivatives, self._x
        total, first, second = (in_rest(free * x**power) for power in range(3))
        determinant = total * second - first**2
        # Where the rest share one prediction, the slope rests on this unit alone.
        determinant *= determinant > 1e-10 * total * (self.weight * free @ x**2)
        steps = [
            ratio(in_unit(held_score), in_rest(held)),
            ratio(total * in_unit(score * x) - first * in_unit(score), determinant),
        ]
        variance = np.square(steps) @ alike * (1 - 1 / alike.sum())
        return np.asarray(np.sqrt(variance) if alike.sum() > 2 else np.full(2, np.nan))

    @cached_property
    def _centre(self) -> float:
        first = self.predictor[0]  # So that equal predictions are centred to exactly 0.
        return float(first + np.average(self.predictor - first, weights=self.weight))

    @cached_property
    def _x(self) -> Floats:
        return self.predictor - self._centre

    @property
    def _sides(self) -> tuple[Floats, Floats]:
        """The predictors of cases that are above the least possible value, and below the most."""
        return self._x[self.y > 0], self._x[self.y < self.family.support[1]]

    @cached_property
    def _likelihood(self) -> Likelihood:
        basis = sparse.csr_array(np.column_stack([np.ones_like(self._x), self._x]))
        x = ModelMatrix(basis, sparse.eye_array(2, format="csr"))
        return likelihood_of(x, self.family, self.y, self.weight)

    @cached_property
    def _theta(self) -> Floats:
        """The line's height at the mean predictor, and its slope."""
        mean, (above, below) = np.average(self.y, weights=self.weight), self._sides
        if self.family is GAUSSIAN:
            moment = self.weight * self._x
            return np.array([mean, 1 + ratio(moment @ (self.y - self.predictor), moment @ self._x)])
        if np.isnan(self.intercept) or above.min() >= below.max() or below.min() >= above.max():
            return np.full(2, np.nan)
        return maximise(self._likelihood, np.append(self.family.link(np.array([mean])), 0)).theta

    @cached_property
    def _derivatives(self) -> list[tuple[Floats, Floats]]:
        """Each line's score and information: with the slope held, and with it free."""
        lines = self.predictor + self.intercept, self._theta[0] + self._theta[1] * self._x
        means = [self.family.link.inverse(eta) for eta in lines]
        return [(self.y - mean, self.family.variance(mean)) for mean in means]
