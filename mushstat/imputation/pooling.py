"""Rubin's (1987) rules: one `Estimates` from those of the completed tables."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from mushstat.arrays import Floats
from mushstat.design.matrix import ModelMatrix
from mushstat.methods.linear.covariance import Covariance, Errors, Test, chi_squared
from mushstat.methods.linear.estimates import Estimates
from mushstat.methods.linear.separation import Separation

# The least share of a variance that is put down to the missing values, as in mice.
LEAST_SHARE = 1e-4


@dataclass(frozen=True, eq=False, kw_only=True)
class PooledCovariance(Covariance):
    """The mean covariance `within` imputations, plus that `between` them. Both are roots.

    Attributes
    ----------
    complete, to_pooled
        One completed table's covariance, which gives the degrees of freedom that there would be
        with nothing missing, and the map from its parameters to the pooled ones.
    df_residual
        What stands for those where its tests are normal, as in mice.
    """

    within: Covariance
    between: Floats
    complete: Covariance
    to_pooled: Floats
    df_residual: float

    @property
    def is_student(self) -> bool:
        return bool(self.between.any()) or self.complete.is_student

    def errors(self, gradients: Floats, *, of_averages: bool = False) -> Errors:
        complete = self.complete.errors(gradients @ self.to_pooled, of_averages=of_averages)
        total, between = (np.linalg.norm(gradients @ r, axis=1) for r in (self.root, self.between))
        return self._errors(total, between, complete.df)

    def row_errors(self, gradients: ModelMatrix) -> Errors:
        complete = self.complete.row_errors(gradients.recode(self.to_pooled))
        total, between = gradients.lengths(self.root), gradients.lengths(self.between)
        errors = self._errors(total, between, complete.df)
        return errors._replace(df=errors.df.round(2))  # So that few quantiles need be found.

    def diagnostics(self, gradients: Floats) -> dict[str, Floats]:
        """The fraction of each quantity's information that is missing."""
        total, df = self.errors(gradients)
        share = (np.linalg.norm(gradients @ self.between, axis=1) / np.where(total, total, 1)) ** 2
        return {"missing_information": share + (1 - share) * 2 / (df + 3) * self.between.any()}

    def wald_test(self, gradients: Floats, values: Floats) -> Test:
        """Li, Raghunathan and Rubin's (1991) D1. For one quantity it is the square of its t."""
        n_tested, within = len(values), self.within.wald_test(gradients, values)
        complete = self.complete.wald_test(gradients @ self.to_pooled, np.zeros(n_tested))
        if np.isnan(within.statistic + complete.statistic):
            return chi_squared(np.nan, n_tested)
        scale = np.linalg.qr((gradients @ self.within.root).T).R
        rise = float(np.sum(np.linalg.solve(scale.T, gradients @ self.between) ** 2)) / n_tested
        df = self._denominator(rise, n_tested, complete.df_denominator)
        return chi_squared(within.statistic / (1 + rise), n_tested, df)

    def _errors(self, total: Floats, between: Floats, complete: Floats) -> Errors:
        with np.errstate(invalid="ignore"):
            df = self._barnard_rubin((between / total) ** 2, complete, self.between.shape[1] - 1)
        return Errors(total, df).where(~np.isnan(df))

    def _barnard_rubin(self, share: Floats, complete: Floats, df_between: int) -> Floats:
        """Barnard and Rubin's (1999) degrees of freedom, where this `share` is between."""
        if not self.between.any():
            return complete
        share, complete = np.maximum(share, LEAST_SHARE), self._finite(complete)
        observed = (complete + 1) / (complete + 3) * complete * (1 - share)
        return np.asarray(observed / (1 + observed * share**2 / df_between))

    def _denominator(self, rise: float, n_tested: int, complete: float) -> float:
        """Reiter's (2007) degrees of freedom; where they have no value, Barnard and Rubin's."""
        if not self.between.any():
            return complete
        t, whole = n_tested * (self.between.shape[1] - 1), float(self._finite(np.array(complete)))
        a, adjusted = rise * t / max(t - 2, 1), (whole + 1) / (whole + 3) * whole
        less_two, less_four = adjusted - 2 * (1 + a), adjusted - 4 * (1 + a)
        if n_tested == 1 or t <= 4 or less_four <= 0:
            return float(self._barnard_rubin(np.array(rise / (1 + rise)), np.array(whole), t))
        ratio = less_two / less_four
        series = ratio / (1 + a) ** 2 + (8 * ratio + 4) / ((1 + a) * less_four)
        series += 4 / (less_four * less_two) + (16 * ratio + 8) / less_four**2
        return float(4 + 1 / (1 / less_four + a**2 * series / (t - 4)))

    def _finite(self, df: Floats) -> Floats:
        return np.where(np.isinf(df), self.df_residual, df)


@dataclass(frozen=True, eq=False)
class _PooledSeparation(Separation):
    """The separations of the completed tables that have one, each with its map to the pooled."""

    parts: tuple[tuple[Separation, Floats], ...]
    is_in_all: bool

    def limits(self, gradients: Floats) -> Floats:
        """Infinite only for a quantity that runs the same way in every table."""
        limits = np.array([part.limits(gradients @ to_pooled) for part, to_pooled in self.parts])
        agree = (limits == limits[0]).all(axis=0) & (self.is_in_all | (limits[0] == 0))
        return np.where(agree, limits[0], np.nan)


def pool(each: Sequence[Estimates], n_cases: int) -> Estimates:
    """The mean of estimates with the same columns, and its covariance.

    What is separated or aliased in any table has no pooled estimate.
    """
    m, frame = len(each), _common_frame(each)
    maps = [_to_frame(one, frame) for one in each]
    thetas = np.array([to @ one.theta for one, to in zip(each, maps, strict=True)])
    roots = np.hstack([to @ one.covariance.root for one, to in zip(each, maps, strict=True)])
    within = _narrowed(roots / np.sqrt(m))
    moves = thetas - thetas[0]  # Exact zeros, if nothing was imputed.
    between = (moves - moves.mean(axis=0)).T * np.sqrt((1 + 1 / m) / (m - 1))
    covariance = PooledCovariance(
        _narrowed(np.hstack([within, between])),
        within=Covariance(within),
        between=between,
        complete=each[0].covariance,
        to_pooled=maps[0],
        df_residual=max(n_cases - int(np.sum(~frame.aliased)), 1),
    )
    separation = _pool_separations(each, maps, frame)
    theta = thetas[0] + moves.mean(axis=0)
    return replace(frame.averaged(each), theta=theta, covariance=covariance, separation=separation)


def _narrowed(root: Floats) -> Floats:
    return np.asarray(np.linalg.qr(root.T, mode="r")).T


def _common_frame(each: Sequence[Estimates]) -> Estimates:
    """Estimates whose parameters can express those of every table."""
    first = each[0]
    if all(np.array_equal(one.aliased, first.aliased) for one in each):
        return first
    is_kept = np.any([one.expand.any(axis=1) for one in each], axis=0)
    null = np.hstack([one.null for one in each])
    n_others = int(np.sum(~first.expand.any(axis=0)))  # Such as a mixed model's variances.
    expand = np.pad(np.eye(len(is_kept))[:, is_kept], [(0, 0), (0, n_others)])
    return replace(first, expand=expand, null=null)


def _in_parameters(frame: Estimates, directions: Floats) -> Floats:
    """Directions in the coefficients, as directions in the parameters of `frame`."""
    known, used = ~frame.aliased, frame.to_coefficients.any(axis=0)
    found = np.zeros((frame.to_coefficients.shape[1], directions.shape[1]))
    found[used] = np.linalg.solve(frame.to_coefficients[known][:, used], directions[known])
    return found


def _to_frame(one: Estimates, frame: Estimates) -> Floats:
    """The map from the parameters of one table to the pooled ones."""
    if np.array_equal(one.to_coefficients, frame.to_coefficients):
        return np.eye(len(one.theta))
    to_frame = _in_parameters(frame, one.to_coefficients)
    to_frame[~frame.to_coefficients.any(axis=0), ~one.to_coefficients.any(axis=0)] = 1
    return to_frame


def _pool_separations(
    each: Sequence[Estimates], maps: Sequence[Floats], frame: Estimates
) -> Separation | None:
    parts = [(one.separation, to) for one, to in zip(each, maps, strict=True) if one.separation]
    is_in_all, size = len(parts) == len(each), len(maps[0])
    direction = sum((to @ part.direction for part, to in parts), np.zeros(size)) / len(each)
    # A column that only some tables alias leaves a direction open in those, as separation does.
    is_kept = np.asarray(frame.expand.any(axis=1))
    for one in each:
        if (null := one.null[:, is_kept[~one.expand.any(axis=1)]]).size:
            free = _in_parameters(frame, one.by_column(null))
            parts.append((Separation(free, np.zeros(size), None), np.eye(size)))
    if not parts:
        return None
    free = np.hstack([to @ part.free for part, to in parts])
    return _PooledSeparation(free, direction, None, tuple(parts), is_in_all)
