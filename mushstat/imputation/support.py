"""The values that a missing cell may take.

They are observed values, so an imputation keeps a column's bounds, heaps and rounding. A number
also has values past each end of its range, for use where nearly all the cases there are missing.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy import special

from mushstat.arrays import Array, Bools, Floats, Ints
from mushstat.design.features import Kind
from mushstat.stats.weighted import weighted_mean, weighted_sd

# A number's range is cut at this many quantiles, and again at this many equal steps.
N_CUTS = 32
# Each interval is stood for by this many of its values, of which a draw considers one.
N_VARIANTS = 16
# The intervals past each end, in steps: together they are half as long again as the range.
TAIL_WIDTHS = 1.12 ** np.arange(16)
# An end of the range that more cases than this share is a limit of the scale.
MOST_TIES = 2
USUAL_LIMITS = np.array([-np.inf, 0, 1, 100, np.inf])
MOST_SKEWNESS = 1.0
# So many cases must be expected past an end for it to open, by whether the number is additive:
# holding a few values back biases a square or a product far more than it does a slope.
LEAST_BEYOND = {False: 2, True: 6}


class Scale(NamedTuple):
    """Box and Cox's transform, standardised: the scale on which a number is modelled."""

    power: float = 1
    shift: float = 0
    mean: float = 0
    spread: float = 1

    def scores(self, values: Floats) -> Floats:
        """The values on this scale."""
        raised = values if self.power == 1 else special.boxcox(values + self.shift, self.power)
        return np.asarray((raised - self.mean) / self.spread)

    def values(self, scores: Floats) -> Floats:
        """The inverse of `scores`."""
        raised = scores * self.spread + self.mean
        return raised if self.power == 1 else special.inv_boxcox(raised, self.power) - self.shift


def learn_scale(values: Floats, counts: Ints) -> Scale:
    """The number itself, or if it is skewed and never negative, its root or logarithm."""

    def standardised(power: float, shift: float) -> Scale:
        raised = Scale(power, shift).scores(values)
        return Scale(power, shift, weighted_mean(raised, counts), weighted_sd(raised, counts) or 1)

    def skewness(scale: Scale) -> float:
        return weighted_mean(scale.scores(values) ** 3, counts)

    plain = standardised(1, 0)
    if values.min() < 0 or not skewness(plain) > MOST_SKEWNESS:
        return plain
    shift = 0 if values.min() > 0 else values[values > 0].min()
    return min(standardised(0.5, 0), standardised(0, shift), key=lambda s: abs(skewness(s)))


@dataclass(frozen=True, eq=False)
class Support:
    """A column's candidates: a factor's levels, or values from each interval of a number's range.

    Attributes
    ----------
    values
        By variant and candidate: numbers, or a factor's codes. NaN is no candidate.
    side
        By candidate, -1 below the observed range, 1 above it, and otherwise 0.
    """

    kind: Kind
    values: Array
    side: Ints
    scale: Scale = Scale()  # noqa: RUF009 (it is a tuple)

    @property
    def width(self) -> int:
        """The number of candidates in a draw."""
        return len(self.side)

    @cached_property
    def scores(self) -> Floats:
        """A few variants of each of a number's candidates, on its scale."""
        return self.scale.scores(self.values[N_VARIANTS // 4 :: N_VARIANTS // 2])

    @cached_property
    def pool(self) -> Ints:
        """Numbers the candidates inside the range. Those outside share the nearest one's number."""
        return np.asarray(np.maximum(np.cumsum(self.side == 0) - 1, 0))

    @cached_property
    def pool_starts(self) -> Ints:
        """The first candidate of each `pool`."""
        return np.flatnonzero(np.diff(self.pool, prepend=-1))

    def sample(self, n_units: int, random: np.random.Generator) -> Ints:
        """By unit, a variant of every candidate, as a position in the flattened `values`."""
        variant = random.integers(len(self.values), size=(n_units, 1))
        return np.asarray(variant * self.width + np.arange(self.width))

    def locate(self, values: Array) -> Ints:
        """The candidate that stands for each observed value."""
        inside = np.flatnonzero(self.side == 0)
        order = inside[np.argsort(self.values[0, inside])]
        return np.asarray(order[np.searchsorted(self.values[0, order], values, side="right") - 1])


def levels_support(levels: Array, kind: Kind) -> Support:
    """That of a factor with these codes or values, in order."""
    return Support(kind, levels[None], np.zeros(len(levels), dtype=int))


def number_support(values: Floats, counts: Ints) -> Support:
    """That of a number with these observed values, which must not all be equal."""
    distinct, place = np.unique(values, return_inverse=True)
    scale, cases = learn_scale(values, counts), np.bincount(place, counts)
    scores, after = scale.scores(distinct), np.cumsum(cases)
    before = after - cases
    # A value that many cases share spans a cut, and so gets an interval to itself.
    shares = np.array(
        [before / after[-1], after / after[-1], (scores - scores[0]) / np.ptp(scores)]
    )
    is_first = np.diff(np.floor(shares * (N_CUTS - 1e-6)), prepend=-1).any(axis=0)
    starts = before[is_first]
    fractions = np.arange(N_VARIANTS)[:, None] / N_VARIANTS
    ranks = starts + fractions * np.diff(starts, append=after[-1])
    inside = distinct[np.searchsorted(after, ranks, side="right")]
    below, above = (_tail(distinct, cases, scale, side) for side in (-1, 1))
    side = np.repeat([-1, 0, 1], [below.shape[1], len(starts), above.shape[1]])
    return Support("numeric", np.hstack([below[:, ::-1], inside, above]), side, scale)


def _tail(distinct: Floats, cases: Array, scale: Scale, side: int) -> Floats:
    """Values past one end of the range, rounded as the observed ones are, nearest first."""
    end, ends = -(side > 0), scale.scores(distinct[[0, -1]])
    if cases[end] > MOST_TIES:
        return np.empty((N_VARIANTS, 0))
    steps = np.cumsum(TAIL_WIDTHS) - TAIL_WIDTHS * np.arange(N_VARIANTS)[:, None] / N_VARIANTS
    with np.errstate(all="ignore"):
        values = scale.values(ends[end] + side * steps * np.ptp(ends) / N_CUTS)
    digits = next((d for d in range(7) if np.array_equal(distinct.round(d), distinct)), None)
    values = values if digits is None else values.round(digits)
    limits = USUAL_LIMITS if distinct[0] >= 0 else USUAL_LIMITS[[0, -1]]
    low, high = limits[limits <= distinct[0]][-1], limits[limits >= distinct[-1]][0]
    values = np.where((values > low) & (values < high), values, np.nan)
    return values[:, ~np.isnan(values).all(axis=0)]


def needs_tail(beyond: Floats, is_missing: Bools, counts: Array, is_additive: bool) -> bool:
    """Whether missing values lie past an end of the range, given each case's chance of it.

    They must be likely to, and far more so than the observed ones, which are known not to. A
    model that expects many of those there has only mistaken the distribution's shape.
    """
    evidence = -np.log1p(-np.minimum(beyond[is_missing], 1 - 1e-9)).sum()
    expected = float(counts[~is_missing] @ beyond[~is_missing])
    odds = max(1, is_missing.sum() / counts[~is_missing].sum())
    return bool(evidence > max(LEAST_BEYOND[is_additive], 2 * odds * expected))
