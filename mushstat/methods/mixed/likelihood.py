"""What the likelihoods of mixed models share, and the gaussian one, which is exact."""

from abc import ABC, abstractmethod
from dataclasses import dataclass

import numpy as np
from scipy import linalg

from mushstat.arrays import Floats
from mushstat.methods.mixed.cholesky import Cholesky
from mushstat.methods.mixed.design import RandomDesign


@dataclass(frozen=True)
class Point:
    """A likelihood at one set of parameters.

    Attributes
    ----------
    value, gradient
        Of the negative log likelihood.
    rounding
        How far rounding may have moved the value.
    beta, modes, eta
        The fixed effects, the conditional modes of u and the linear predictor.
    lines, weights, scores, factor
        The values of ``Z Lambda``, the diagonal of W, each row's score, and the factor of
        ``Lambda'Z'WZ Lambda + I``.
    root_gradient, determinant_gradient
        The gradient in every entry of the root, and the log determinants' part of it. The root's
        transpose times the latter holds the effective degrees of freedom of the random effects.
    """

    parameters: Floats
    value: float
    gradient: Floats
    rounding: float
    beta: Floats
    modes: Floats
    eta: Floats
    dispersion: float
    lines: Floats
    weights: Floats
    scores: Floats
    factor: Cholesky
    root_gradient: Floats
    determinant_gradient: Floats


class Likelihood(ABC):
    """A function of the root's entries, and of any parameters that are not profiled out."""

    random: RandomDesign

    @abstractmethod
    def __call__(self, parameters: Floats, near: Point | None = None) -> Point | None:
        """Its value and gradient, or None where it has none. `near` only speeds the work."""

    def other_information(self, point: Point) -> Floats:
        """Roughly, the information on the parameters that follow the root's."""
        return np.empty((0, 0))

    def project(
        self, vectors: Floats, lines: Floats, weights: Floats, factor: Cholesky
    ) -> tuple[Floats, Floats, Floats]:
        """Regress each row of `vectors` on the random effects, with their penalty.

        Returns the effects, the weighted residuals and the vectors' products under the inverse of
        the marginal covariance. Those are summed from residuals, so that no digits cancel.
        """
        effects = factor.solve(self.random.multiply_transposed(lines * weights[:, None], vectors))
        residuals = self.random.multiply(lines, effects)
        np.subtract(vectors, residuals, out=residuals)
        root_weights = np.sqrt(weights)
        residuals *= root_weights
        products = residuals @ residuals.T + effects @ effects.T
        residuals *= root_weights
        return effects, residuals, products


class GaussianLikelihood(Likelihood):
    """The likelihood or the restricted one, with beta and the dispersion profiled out.

    Attributes
    ----------
    df
        The divisor of the penalised sum of squares.
    """

    def __init__(
        self,
        x: Floats,
        random: RandomDesign,
        y: Floats,
        offset: Floats,
        count: Floats,
        weight: Floats,
        reml: bool,
    ) -> None:
        # Lambda is in units of the residual of a case of average weight.
        self.unit = float(count @ weight / count.sum())
        self.random, self.offset, self.reml = random, offset, reml
        self.weights = count * weight / self.unit
        self.df = float(count[weight > 0].sum()) - reml * x.shape[1]
        # What least squares explains is set aside, since it may dwarf the rest.
        self.baseline = (self.weights * (y - offset)) @ x / self.weights.sum()
        self.vectors = np.empty((x.shape[1] + 1, len(y)))
        self.vectors[:-1], self.vectors[-1] = x.T, y - offset - x @ self.baseline
        self.constant = -float(count @ np.log(np.where(weight > 0, weight / self.unit, 1))) / 2

    def __call__(self, parameters: Floats, near: Point | None = None) -> Point | None:
        """See `Likelihood`."""
        random, weights = self.random, self.weights
        lines = random.values @ random.root(parameters)
        factor = Cholesky(random.pattern, lines, weights)
        effects, residuals, products = self.project(self.vectors, lines, weights, factor)
        lower, failed = linalg.lapack.dpotrf(products, lower=1)
        if failed or not np.isfinite(factor.half_log_determinant + lower[-1, -1]):
            return None
        # The rows of the inverse make X orthonormal, and the last one the residual too.
        whiten = linalg.lapack.dtrtri(lower, lower=1)[0]
        effects = whiten @ effects
        scores = whiten @ random.multiply_transposed(random.values, residuals)
        inverse = factor.selected_inverse()
        determinant = random.values.T @ (random.inverse_products(lines, inverse) * weights[:, None])
        dispersion = lower[-1, -1] ** 2 / self.df
        value = factor.half_log_determinant + self.df * (1 + np.log(2 * np.pi * dispersion)) / 2
        if self.reml:
            value += np.log(lower.diagonal()[:-1]).sum()
            determinant -= random.outer_sums(scores[:-1], effects[:-1])
        gradient = determinant - self.df * random.outer_sums(scores[-1], effects[-1])
        beta, modes = self.baseline - whiten[-1, :-1] * lower[-1, -1], effects[-1] * lower[-1, -1]
        return Point(
            parameters=parameters,
            value=float(value + self.constant),
            gradient=gradient[random.free],
            rounding=1e-13 * (abs(value) + self.df * (1 + np.abs(parameters).max())),
            beta=beta,
            modes=modes,
            eta=self.offset + beta @ self.vectors[:-1] + random.multiply(lines, modes),
            dispersion=float(dispersion),
            lines=lines,
            weights=weights,
            scores=whiten[-1] @ residuals * lower[-1, -1],
            factor=factor,
            root_gradient=gradient,
            determinant_gradient=determinant,
        )

    def covariance(self, point: Point) -> tuple[Floats, Floats]:
        """The covariance of beta, and its derivatives in the root's entries.

        The dispersion moves with the root, as it does in the profile.
        """
        random = self.random
        effects, residuals, products = self.project(
            self.vectors, point.lines, self.weights, point.factor
        )
        scores = random.multiply_transposed(random.values, residuals)
        unscaled = np.linalg.inv(products[:-1, :-1])
        residual = np.append(self.baseline - point.beta, 1)
        derivatives = []
        for block in random.blocks:
            shape = len(effects), block.n_groups, -1
            left, right = (block.by_group(part).reshape(shape) for part in (scores, effects))
            for row, column in zip(*np.tril_indices(len(block.scale)), strict=True):
                fall = left[:, :, row] @ right[:, :, column].T
                fall = fall + fall.T
                derivatives.append(
                    point.dispersion * unscaled @ fall[:-1, :-1] @ unscaled
                    - unscaled * (residual @ fall @ residual) / self.df
                )
        return point.dispersion * unscaled, np.array(derivatives)
