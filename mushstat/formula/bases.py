"""Polynomial and spline bases: learnt from weighted cases, held as plain data."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TypeAlias

import numpy as np
import patsy

from mushstat.arrays import Floats, Ints
from mushstat.errors import MushstatError, check_choice, check_whole, listing
from mushstat.stats.weighted import weighted_quantile


@dataclass(frozen=True)
class Polynomial:
    """R's ``poly``, as the three-term recurrence of its orthonormal columns.

    With no `shifts` the columns are the raw powers.
    """

    width: int
    shifts: tuple[float, ...] = ()
    norms: tuple[float, ...] = ()

    def expand(self, x: Floats) -> Floats:
        """The basis at `x`, a column for each degree."""
        if not self.shifts:
            return x[:, None] ** np.arange(1, self.width + 1)
        columns = [np.zeros_like(x), np.full_like(x, 1 / self.norms[0])]
        for degree, shift in enumerate(self.shifts):
            raised = (x - shift) * columns[-1] - self.norms[degree] * columns[-2]
            columns.append(raised / self.norms[degree + 1])
        return np.column_stack(columns[2:])


@dataclass(frozen=True)
class BSpline:
    """R's ``bs``, or its ``ns`` if `natural`. `knots` runs from boundary to boundary."""

    knots: tuple[float, ...]
    degree: int = 3
    intercept: bool = False
    natural: bool = False

    @property
    def width(self) -> int:
        """The number of columns."""
        return len(self.knots) + self.degree - 2 + self.intercept - 2 * self.natural

    def expand(self, x: Floats) -> Floats:
        """The basis at `x`. Past the boundary, ``bs`` goes on as a polynomial, ``ns`` as a line."""
        from scipy.interpolate import BSpline as Spline

        padded = np.pad(self.knots, self.degree, mode="edge")
        splines = np.eye(len(padded) - self.degree - 1)[:, 0 if self.intercept else 1 :]
        spline = Spline(padded, splines, self.degree)
        if not self.natural:
            return np.asarray(spline(x))
        ends = [self.knots[0], self.knots[-1]]
        inside = np.clip(x, ends[0], ends[1])
        straight_at_ends = np.linalg.qr(spline(ends, nu=2).T, mode="complete").Q[:, 2:]
        extended = spline(inside) + (x - inside)[:, None] * spline(inside, nu=1)
        return np.asarray(extended @ straight_at_ends)


@dataclass(frozen=True)
class CubicRegressionSpline:
    """patsy's ``cr``; `means` are the columns' training means if it is to be centred."""

    knots: tuple[float, ...]
    means: tuple[float, ...] = ()

    @property
    def width(self) -> int:
        """The number of columns."""
        return len(self.knots) - bool(self.means)

    def expand(self, x: Floats) -> Floats:
        """The basis at `x`."""
        if not len(x):
            return np.empty((0, self.width))
        lower, *inner, upper = self.knots
        constraints = np.array([self.means]) if self.means else None
        return np.asarray(patsy.cr(x, None, inner, lower, upper, constraints))


Basis: TypeAlias = Polynomial | BSpline | CubicRegressionSpline

MAX_BASIS_WIDTH = 100
# Sums and products of larger numbers would overflow inside a fit.
LARGEST = 1e100


def learn_poly(x: Floats, counts: Ints, degree: int = 1, raw: bool = False) -> Polynomial:
    """``poly(x, degree)``: columns that are orthonormal over the cases."""
    if _check_width("degree", degree, least=1) >= len(np.unique(x)):
        raise MushstatError(
            f"degree {degree} needs more than {degree} distinct values. Use a lower degree."
        )
    if raw:
        if np.abs(x).max() ** degree > LARGEST:
            raise MushstatError(f"power {degree} is too large to model. Leave out raw=TRUE.")
        return Polynomial(degree)
    shifts, norms = [], [float(np.sqrt(counts.sum()))]
    before, column = np.zeros_like(x), np.full_like(x, 1 / norms[0])
    for _ in range(degree):
        shifts.append(float(counts @ (x * column**2)))
        raised = (x - shifts[-1]) * column - norms[-1] * before
        norms.append(float(np.sqrt(counts @ raised**2)))
        before, column = column, raised / norms[-1]
    return Polynomial(degree, tuple(shifts), tuple(norms))


def learn_bs(
    x: Floats,
    counts: Ints,
    df: int | None = None,
    knots: Sequence[float] | None = None,
    degree: int = 3,
    include_intercept: bool = False,
    lower_bound: float | None = None,
    upper_bound: float | None = None,
) -> BSpline:
    """``bs(x, df)``: B-splines with inner knots at quantiles of the cases."""
    least = _check_width("degree", degree, least=1) + include_intercept
    n_inner = 0 if df is None else _check_width("df", df, least) - least
    placed = _place_knots(x, counts, n_inner, knots, lower_bound, upper_bound)
    return BSpline(placed, degree, bool(include_intercept))


def learn_ns(
    x: Floats,
    counts: Ints,
    df: int | None = None,
    knots: Sequence[float] | None = None,
    intercept: bool = False,
    lower_bound: float | None = None,
    upper_bound: float | None = None,
) -> BSpline:
    """``ns(x, df)``: natural cubic splines with inner knots at quantiles of the cases."""
    least = 1 + intercept
    n_inner = 0 if df is None else _check_width("df", df, least) - least
    placed = _place_knots(x, counts, n_inner, knots, lower_bound, upper_bound)
    return BSpline(placed, 3, bool(intercept), natural=True)


def learn_cr(
    x: Floats,
    counts: Ints,
    df: int | None = None,
    knots: Sequence[float] | None = None,
    lower_bound: float | None = None,
    upper_bound: float | None = None,
    constraints: str | None = None,
) -> CubicRegressionSpline:
    """``cr(x, df)``: knots at quantiles of the distinct values, as in patsy and mgcv."""
    centred = constraints is not None and bool(check_choice("constraints", constraints, ["center"]))
    n_inner = 0 if knots is not None else _check_width("df", df, 3 - centred) - 2 + centred
    distinct = np.unique(x)
    once = np.ones(len(distinct), dtype=np.int64)
    placed = _place_knots(distinct, once, n_inner, knots, lower_bound, upper_bound)
    if not 2 < len(placed) == len(set(placed)):
        raise MushstatError("it needs one or more inner knots, all different. Change df or knots.")
    spline = CubicRegressionSpline(placed)
    if not centred:
        return spline
    return CubicRegressionSpline(placed, tuple(counts @ spline.expand(x) / counts.sum()))


def _check_width(argument: str, value: object, least: int) -> int:
    width = check_whole(argument, value, least)
    if width > MAX_BASIS_WIDTH:
        raise MushstatError(f"{argument} may be at most {MAX_BASIS_WIDTH}; got {width}.")
    return width


def _place_knots(
    x: Floats,
    counts: Ints,
    n_inner: int,
    inner: Sequence[float] | None,
    lower: float | None,
    upper: float | None,
) -> tuple[float, ...]:
    lower = float(x.min() if lower is None else lower)
    upper = float(x.max() if upper is None else upper)
    if inner is None:
        within = (x >= lower) & (x <= upper)
        shares = np.linspace(0, 1, n_inner + 2)[1:-1]
        inner = weighted_quantile(x[within], counts[within], shares).tolist()
    knots = (lower, *np.sort(np.asarray(inner, dtype=float), axis=None).tolist(), upper)
    if not (lower < knots[1] and knots[-2] < upper):
        raise MushstatError(
            f"its knots ({listing(knots[1:-1])}) must lie strictly between {lower:g} and "
            f"{upper:g}. Use a smaller df, or give knots=[...]."
        )
    return knots
