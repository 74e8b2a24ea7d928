"""Coefficients with their covariance: all that tests, intervals and predictions read."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np
from scipy import special

from mushstat.arrays import Bools, Floats
from mushstat.design.matrix import MatrixColumn, ModelMatrix
from mushstat.families.categorical import Cumulative
from mushstat.families.family import Family
from mushstat.families.links import LINKS, Link
from mushstat.methods.linear.covariance import Covariance, Errors, Test, square_root
from mushstat.methods.linear.likelihood import AnyFamily, likelihood_of, linear_predictor, n_blocks
from mushstat.methods.linear.separation import Separation

# A quantity that moves this much with a direction that the data leave open is not estimated.
UNDETERMINED = 1e-6


class Average(NamedTuple):
    """A mean over rows, one less that, and its gradient."""

    mean: float
    complement: float
    gradient: Floats


@dataclass(frozen=True, eq=False)
class Estimates:
    """A fitted model that is linear in the columns of a model matrix, however it was fitted.

    The coefficients are a block for each class but the first in a multinomial model, and the
    slopes and then the cuts in a cumulative one. They are held as parameters of their own, which
    are independent and well conditioned. Every gradient is in those.

    Attributes
    ----------
    columns
        The model matrix's.
    shift, expand
        ``shift @ expand`` turns one block of parameters into the columns' coefficients, with
        zeros for aliased ones. `shift` only moves the origin.
    null
        A row's prediction rests on an aliased coefficient if its product with these is not 0.
    separation
        What runs off to infinity, if anything does. `theta` and `covariance` are the rest's.
    dispersion, dispersion_df
        What multiplies the variance function, and its degrees of freedom if it was estimated.
    """

    columns: tuple[MatrixColumn, ...]
    family: AnyFamily
    theta: Floats
    shift: Floats
    expand: Floats
    null: Floats
    separation: Separation | None = None
    covariance: Covariance = field(default_factory=lambda: Covariance(np.empty((0, 0))))
    dispersion: float = 1.0
    dispersion_df: float = np.inf

    @classmethod
    def from_arrays(
        cls,
        columns: tuple[MatrixColumn, ...],
        family: AnyFamily,
        values: Floats,
        covariance: Floats,
        df: float | Callable[[Floats], float] = np.inf,
    ) -> Self:
        """From the coefficients, NaN where aliased, and their covariance.

        `df` is as in `Covariance`, but a rule takes combinations of the coefficients. Any row
        with a value in an aliased column counts as resting on it.
        """
        identity, is_known = np.eye(len(columns)), ~np.isnan(values)
        kept = np.r_[[True] * isinstance(family, Cumulative), is_known][: len(columns)] > 0
        bare = cls(columns, family, values, identity, identity[:, kept], identity[:, ~kept])
        to_theta = np.linalg.inv(bare.to_coefficients[is_known]) @ np.eye(len(values))[is_known]
        root = square_root(to_theta @ np.nan_to_num(covariance) @ to_theta.T)
        rule = (lambda gradients: df(gradients @ to_theta)) if callable(df) else df
        theta = to_theta @ np.nan_to_num(values)
        return replace(bare, theta=theta, covariance=Covariance(root, rule))

    @property
    def link(self) -> Link:
        """The scale of `predictor`."""
        return self.family.link if isinstance(self.family, Family) else LINKS["logit"]

    @cached_property
    def to_coefficients(self) -> Floats:
        """A row for each coefficient: its gradient, which is zero if it is aliased."""
        return self._by_block(self.shift @ self.expand)

    @cached_property
    def aliased(self) -> Bools:
        """For each coefficient, whether earlier columns leave it nothing to explain."""
        return np.asarray(~self.to_coefficients.any(axis=1))

    @cached_property
    def values(self) -> Floats:
        """The coefficients."""
        return self.combine(np.eye(len(self.aliased)))

    def from_columns(self, flags: Bools) -> Bools:
        """For each coefficient, whether it is that of a flagged column."""
        return np.asarray(self.by_column(np.diag(flags * 1.0)).any(axis=1))

    def by_column(self, directions: Floats) -> Floats:
        """Directions in the columns' coefficients, as directions in each block of the model's."""
        return self._by_block(directions)[:, : n_blocks(self.family) * directions.shape[1]]

    def combine(self, combinations: Floats) -> Floats:
        """``combinations @ coefficients``: NaN if aliased, and not finite if separated."""
        gradients = combinations @ self.to_coefficients
        values = gradients @ self.theta + (
            self.separation.limits(gradients) if self.separation else 0
        )
        return np.where(combinations[:, self.aliased].any(axis=1), np.nan, values)

    def errors(self, combinations: Floats) -> Errors:
        """Of `combine`; NaN where that is not finite."""
        errors = self.covariance.errors(combinations @ self.to_coefficients)
        return errors.where(np.isfinite(self.combine(combinations)))

    def wald_test(self, combinations: Floats) -> Test:
        """That all the combinations are 0."""
        gradients = combinations @ self.to_coefficients
        return self.covariance.wald_test(gradients, self.combine(combinations))

    def vcov(self) -> Floats:
        """The coefficients' covariance, NaN for those that have no standard error."""
        root = self.to_coefficients @ self.covariance.root
        has_error = np.isfinite(self.errors(np.eye(len(root))).std_error)
        return np.where(np.outer(has_error, has_error), root @ root.T, np.nan)

    def is_open(self, gradients: ModelMatrix | Floats) -> Bools:
        """For unitless quantities, such as log odds, whether separation leaves them unestimated."""
        free = self.separation.free if self.separation else np.zeros((len(self.theta), 0))
        if isinstance(gradients, ModelMatrix):
            return gradients.lengths(free) > UNDETERMINED
        return np.asarray(np.linalg.norm(gradients @ free, axis=1) > UNDETERMINED)

    def depends_on_aliased(self, x: ModelMatrix) -> Bools:
        """For each row, whether its prediction rests on which aliased column was dropped."""
        return x.lengths(self.null) > UNDETERMINED

    def means(self, x: ModelMatrix) -> Floats:
        """By row and output: a mean, or each class's probability. Aliased coefficients are 0."""
        return linear_means(self.family, self.in_parameters(x), self.far_theta)

    def in_parameters(self, x: ModelMatrix) -> ModelMatrix:
        """The rows, with a column for each parameter of one block."""
        return x.recode(self.shift).recode(self.expand)

    def predictor(self, x: ModelMatrix, label: int = 1) -> tuple[Floats, ModelMatrix]:
        """Each row's linear predictor, offset included, and its gradient.

        Under a categorical family it is the log odds of the class `label` against all the others.
        """
        x, theta = self.in_parameters(x), self.far_theta
        if isinstance(self.family, Family):
            return linear_predictor(x, theta), x
        likelihood = likelihood_of(x, self.family, np.full(x.n_rows, label), np.ones(x.n_rows))
        losses = likelihood.losses(theta)
        complement = np.maximum(-np.expm1(-losses), 1e-300)
        gradients = replace(likelihood, weight=1 / complement).scores(theta)
        return -losses - np.log(complement), gradients

    def predictor_errors(self, x: ModelMatrix, label: int = 1) -> tuple[Floats, Errors]:
        """`predictor` with its errors: NaN where it rests on what the data do not determine."""
        eta, gradients = self.predictor(x, label)
        is_known = ~self.is_open(gradients) & ~self.depends_on_aliased(x)
        return eta, self.covariance.row_errors(gradients).where(is_known)

    def averaged(self, each: Sequence[Self]) -> Self:
        """With all but the coefficients and their covariance pooled over several imputations."""
        return replace(self, dispersion=float(np.mean([one.dispersion for one in each])))

    def between_groups(self, x: ModelMatrix) -> Floats:
        """What the effects of groups that are not known add to the variance of each response."""
        return np.zeros(x.n_rows)

    def average(self, x: ModelMatrix, shares: Floats, label: int = 1) -> Average:
        """The mean of the rows' means, or of their probabilities of `label`, with these shares."""
        eta, gradients = self.predictor(x, label)
        mean, complement = float(shares @ self.link.inverse(eta)), None
        if self.link.range == (0, 1):
            complement = -float(shares @ np.expm1(self.link.log_inverse(eta)))
        gradient = gradients.total(shares * self.link.derivative(eta))
        return Average(mean, 1 - mean if complement is None else complement, gradient)

    @property
    def far_theta(self) -> Floats:
        """Parameters that predict as the limit does, to rounding."""
        return self.theta + self.separation.direction if self.separation else self.theta

    def _by_block(self, to_columns: Floats) -> Floats:
        """The map from parameters to coefficients, given that of one linear predictor."""
        if not isinstance(self.family, Cumulative):
            return np.kron(np.eye(n_blocks(self.family)), to_columns)
        n_cuts = self.family.n_classes - 1
        slopes = [to_columns[1:], np.zeros((len(to_columns) - 1, n_cuts - 1))]
        return np.block([slopes, [np.tile(-to_columns[0], (n_cuts, 1)), np.eye(n_cuts)[:, 1:]]])


def linear_means(family: AnyFamily, x: ModelMatrix, theta: Floats) -> Floats:
    """`Estimates.means`, of rows that have a column for each parameter of one block."""
    if isinstance(family, Family):
        with np.errstate(over="ignore", divide="ignore"):
            return family.link.inverse(linear_predictor(x, theta))[:, None]
    if isinstance(family, Cumulative):
        slopes, cuts = theta[: x.width], np.append(0, theta[x.width :])
        return family.probabilities(linear_predictor(x, slopes), cuts)
    log_odds = x @ theta.reshape(n_blocks(family), x.width).T
    return np.asarray(special.softmax(np.pad(log_odds, [(0, 0), (1, 0)]), axis=1))
