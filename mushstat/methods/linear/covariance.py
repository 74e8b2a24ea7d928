"""A covariance with its degrees of freedom: all that a Wald test or interval reads."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy import special

from mushstat.arrays import Bools, Floats
from mushstat.design.matrix import ModelMatrix

# A combination that others explain but for this share of its error cannot be tested beside them.
SINGULAR = 1e-12


class Errors(NamedTuple):
    """Standard errors, and their degrees of freedom, which are infinite for a normal test."""

    std_error: Floats
    df: Floats

    def where(self, is_known: Bools) -> "Errors":
        """With NaN for the rest."""
        return Errors(*(np.where(is_known, part, np.nan) for part in self))

    def limits(self, centre: Floats, level: float) -> tuple[Floats, Floats]:
        """The two ends of each Wald interval."""
        df, place = np.unique(self.df, return_inverse=True)
        tail = (1 + level) / 2
        quantile = np.where(np.isinf(df), special.ndtri(tail), special.stdtrit(df, tail))
        return centre - quantile[place] * self.std_error, centre + quantile[place] * self.std_error

    def p_values(self, statistic: Floats) -> Floats:
        """Two-sided, for estimates over their standard errors."""
        return np.asarray(2 * special.stdtr(self.df, -np.abs(statistic)))


class Test(NamedTuple):
    """An F test, or a chi-squared test if the denominator's degrees of freedom are infinite."""

    statistic: float
    df: int
    p_value: float
    df_denominator: float = np.inf


def chi_squared(statistic: float, df: int, df_denominator: float = np.inf) -> Test:
    """The test of a chi-squared statistic; on finite `df_denominator`, the F test of its mean."""
    if df == 0 or np.isnan(statistic + df_denominator):
        return Test(np.nan, df, np.nan, np.nan)
    statistic = max(statistic, 0.0)  # Rounding may have taken it below zero.
    if np.isinf(df_denominator):
        return Test(statistic, df, float(special.chdtrc(df, statistic)))
    ratio = statistic / df
    return Test(ratio, df, float(special.fdtrc(df, df_denominator, ratio)), df_denominator)


def square_root(covariance: Floats) -> Floats:
    """A matrix R for which ``R @ R.T`` is `covariance`, which may be singular or badly scaled."""
    sizes = np.sqrt(np.maximum(covariance.diagonal(), 1e-300))
    variances, axes = np.linalg.eigh(covariance / sizes / sizes[:, None])
    return np.asarray(sizes[:, None] * axes * np.sqrt(np.where(variances > 1e-15, variances, 0)))


@dataclass(frozen=True, eq=False)
class Covariance:
    """The covariance of a model's parameters. Quantities are given by their gradients in those.

    Attributes
    ----------
    root
        The covariance is ``root @ root.T``. A root keeps all its digits.
    df
        The degrees of freedom, infinite for normal tests. Or a rule that gives the denominator's
        for the joint test of some gradients, which are its rows: Student's for one.
    """

    root: Floats
    df: float | Callable[[Floats], float] = np.inf

    @property
    def is_student(self) -> bool:
        """Whether tests are t and F, rather than normal and chi-squared."""
        return callable(self.df) or not np.isinf(self.df)

    def errors(self, gradients: Floats, *, of_averages: bool = False) -> Errors:
        """By the delta method. `of_averages` says that the quantities are means over the cases."""
        std_error = np.linalg.norm(gradients @ self.root, axis=1)
        is_known = self._is_known(std_error, gradients, of_averages)
        df = np.full(len(gradients), np.nan)
        df[is_known] = [self._joint_df(gradient[None]) for gradient in gradients[is_known]]
        return Errors(std_error, df).where(~np.isnan(df))

    def row_errors(self, gradients: ModelMatrix) -> Errors:
        """`errors` for many quantities, whose gradients are the rows of a tall matrix."""
        if callable(self.df):
            return self.errors(gradients.dense())
        return Errors(gradients.lengths(self.root), np.full(gradients.n_rows, self.df))

    def diagnostics(self, gradients: Floats) -> dict[str, Floats]:
        """Any further columns for a table of these quantities' tests."""
        return {}

    def wald_test(self, gradients: Floats, values: Floats) -> Test:
        """That all the `values` are 0. NaN if one is not finite, or they cannot be tested."""
        spread = gradients @ self.root
        scale = np.linalg.qr(spread.T).R
        floors = SINGULAR * np.linalg.norm(spread, axis=1)
        has_rank = len(scale) == len(values) and (np.abs(scale.diagonal()) > floors).all()
        if not (has_rank and np.isfinite(values).all()):
            return chi_squared(np.nan, len(values))
        statistic = float(np.sum(np.linalg.solve(scale.T, values) ** 2))
        return chi_squared(statistic, len(values), self._joint_df(gradients))

    def _is_known(self, std_error: Floats, gradients: Floats, of_averages: bool) -> Bools:
        # Only a perfect fit has errors of 0. Otherwise, that is a level against itself.
        return (std_error > 0) | (not self.root.any())

    def _joint_df(self, gradients: Floats) -> float:
        return self.df(gradients) if callable(self.df) else self.df
