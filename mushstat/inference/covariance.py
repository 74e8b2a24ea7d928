"""A covariance with its degrees of freedom: all that a Wald test or interval reads."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy import special

from mushstat.arrays import Bools, Floats
from mushstat.inference.sandwich import Sandwich
from mushstat.methods.linear.product import Product

# A robust standard error under this share of the model's is a zero: the groups say nothing.
DEGENERATE = 1e-6
# A quantity that moves this much with a direction that the data leave open is not estimated.
UNDETERMINED = 1e-6
# The share of an estimate's variance that single groups may decide: no more than rounding's.
DECIDED = 1e-10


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


@dataclass(frozen=True, eq=False)
class Covariance:
    """The covariance of a model's parameters. Quantities are given by their gradients in those.

    Attributes
    ----------
    model_root
        ``model_root @ model_root.T`` is the inverse information. A root keeps all its digits.
    free
        Columns that span the directions which separation leaves open. The covariance is the
        limit's, and holds only for what is finite there.
    robust
        What replaces the inverse information, if anything does.
    """

    model_root: Floats
    free: Floats
    robust: Sandwich | None = None

    @cached_property
    def root(self) -> Floats:
        """The covariance is ``root @ root.T``."""
        return self.model_root @ self.robust.root if self.robust else self.model_root

    @property
    def is_student(self) -> bool:
        """Whether tests are t and F, rather than normal and chi-squared."""
        return self.robust is not None and self.robust.leverages is not None

    def errors(self, gradients: Floats, decided: float = DECIDED) -> Errors:
        """By the delta method; NaN where single groups decide over that share of the variance."""
        standard = gradients @ self.model_root
        plain, std_error = (np.linalg.norm(g, axis=1) for g in (standard, gradients @ self.root))
        alone = np.linalg.norm(gradients @ self._decided, axis=1)
        is_known = _is_known(std_error, plain, alone, decided)
        df = np.full(len(gradients), np.nan)
        df[is_known] = [self._df(g[:, None]) for g in standard[is_known] / plain[is_known, None]]
        return Errors(std_error, df).where(~np.isnan(df))

    def row_errors(self, gradients: Product, units: Floats) -> Errors:
        """`errors` for many unitless quantities, whose gradients are the rows over their `units`.

        A row's degrees of freedom are a harmonic mean of the principal axes', since its own would
        take a pass over the groups.
        """

        def lengths(root: Floats) -> Floats:
            return np.sqrt(gradients.squared_lengths(root)) / units

        std_error, df = lengths(self.root), np.full(len(units), np.inf)
        plain = lengths(self.model_root) if self.robust else std_error
        if self.robust and self.robust.leverages:
            axes = self.robust.leverages.principal_axes
            by_axis = np.nan_to_num([self._df(axis[:, None]) for axis in axes.T], nan=1)
            # Rounded, so that few quantiles need be found.
            df = np.round((plain / lengths(self.model_root @ axes / np.sqrt(by_axis))) ** 2, 2)
        is_known = _is_known(std_error, plain, lengths(self._decided), DECIDED)
        return Errors(std_error, df).where(is_known & (lengths(self.free) <= UNDETERMINED))

    def is_open(self, gradients: Floats) -> Bools:
        """For unitless quantities, such as log odds, whether separation leaves them unestimated."""
        return np.asarray(np.linalg.norm(gradients @ self.free, axis=1) > UNDETERMINED)

    def wald_test(self, gradients: Floats, values: Floats) -> Test:
        """That all the `values` are 0. NaN if one is not finite, or the groups cannot test it."""
        n_tested = len(values)
        untested = Test(np.nan, n_tested, np.nan, np.nan)
        if not np.isfinite(values).all():
            return untested
        tested, scale = np.linalg.qr((gradients @ self.model_root).T)
        gradients, values = np.linalg.solve(scale.T, gradients), np.linalg.solve(scale.T, values)
        axes, spreads, _ = np.linalg.svd(gradients @ self.root, full_matrices=False)
        if spreads.min() <= DEGENERATE or np.sum((gradients @ self._decided) ** 2) > DECIDED:
            return untested
        statistic, df = float(np.sum((values @ axes / spreads) ** 2)), self._df(tested)
        if np.isnan(df):
            return untested
        if np.isinf(df):
            return chi_squared(statistic, n_tested)
        ratio = statistic / n_tested
        return Test(ratio, n_tested, float(special.fdtrc(n_tested, df, ratio)), df)

    @cached_property
    def _decided(self) -> Floats:
        return self.model_root @ self.robust.decided if self.robust else self.model_root[:, :0]

    def _df(self, tested: Floats) -> float:
        leverages = self.robust.leverages if self.robust else None
        return leverages.degrees_of_freedom(tested) if leverages else np.inf


def chi_squared(statistic: float, df: int) -> Test:
    """The test of a chi-squared statistic, which rounding may have taken below zero."""
    if df == 0 or np.isnan(statistic):
        return Test(np.nan, df, np.nan, np.nan)
    statistic = max(statistic, 0.0)
    return Test(statistic, df, float(special.chdtrc(df, statistic)))


def _is_known(std_error: Floats, plain: Floats, alone: Floats, decided: float) -> Bools:
    """`plain` is the model's standard error, and `alone` its part that single groups decide."""
    return (std_error > DEGENERATE * plain) & (alone**2 <= decided * plain**2)
