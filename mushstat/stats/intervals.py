"""Intervals for proportions and means, and how groups of cases widen them."""

import numpy as np
from scipy import special

from mushstat.arrays import Array, Floats, Ints
from mushstat.stats.agreement import ratio

SUREST = 1 - 1e-12


def clopper_pearson(events: Array, cases: Array, level: float) -> tuple[Floats, Floats]:
    """The exact interval for a proportion, as R's ``binom.test``; counts may be fractional."""
    tail, others = (1 - level) / 2, cases - events
    low = np.where(events > 0, special.betaincinv(events, others + 1, tail), 0)
    high = np.where(others > 0, special.betaincinv(events + 1, others, 1 - tail), 1)
    return low, high


def degrees_of_freedom(count: Array, group: Ints | None, stratum: Ints | None = None) -> float:
    """One less than Kish's effective number of groups, and at least 1; infinite without groups.

    Strata take the share of them that they would take from equal groups.
    """
    if group is None:
        return np.inf
    sizes = np.bincount(group, count)
    lost = 0 if stratum is None else (len(np.unique(stratum)) - 1) / (np.count_nonzero(sizes) - 1)
    return max(float((sizes.sum() ** 2 / (sizes @ sizes) - 1) * (1 - lost)), 1)


def widened_level(
    level: float, count: Array, group: Ints | None, stratum: Ints | None = None
) -> float:
    """The level at which a normal interval is as wide as Student's for this many groups."""
    quantile = special.stdtrit(degrees_of_freedom(count, group, stratum), (1 + level) / 2)
    return float(min(2 * special.ndtr(quantile) - 1, SUREST))


def clump_size(events: Array, cases: Array, whole: Floats | float) -> Floats:
    """How many cases are worth one independent case, given the events and cases in each group.

    It is the design effect once many events have been seen. While there are none, or nothing
    else, whole groups might share their fate, and it is a group's size, `whole`.
    """
    rate = events.sum() / cases.sum()
    binomial = cases.sum() * rate * (1 - rate)
    design_effect = np.fmax(ratio(((events - rate * cases) ** 2).sum(), binomial), 1)
    return np.asarray((whole + binomial) / (1 + binomial / design_effect))


def by_unit(values: Floats, count: Array, group: Ints | None) -> tuple[Array, Array]:
    """The total of a value of each case in each independent unit, and how many units are alike."""
    if group is None:
        return values, count
    totals = np.bincount(np.unique(group, return_inverse=True)[1], values * count)
    return totals, np.ones(len(totals))


def skewed_reach(influence: Floats, alike: Array, quantile: float) -> Floats:
    """What to add to `quantile` below and above a mean, given each unit's `influence` on it.

    A few units may carry the mean. Johnson's (1978) term lengthens the interval on their side.
    """
    lean = _moment(influence, alike, 3) * (2 * quantile**2 + 1) / 6
    return np.maximum([-lean, lean], 0)


def mean_reach(
    influence: Floats, count: Ints, group: Ints | None, level: float, stratum: Ints | None = None
) -> Floats:
    """How many standard errors an interval reaches below and above a mean of skewed values.

    Student's t has Satterthwaite's degrees of freedom, which are few where the tails are heavy.
    """
    totals, alike = by_unit(influence, count, group)
    n_units, share = alike.sum(), (1 + level) / 2
    most = min(degrees_of_freedom(count, group, stratum), n_units - 1)
    freedom = np.fmin(ratio(2, _moment(totals, alike, 4) - 1 / n_units), most)
    lengthening = skewed_reach(totals, alike, special.stdtrit(most, share))
    return np.asarray(special.stdtrit(freedom, share) + lengthening)


def _moment(values: Floats, alike: Array, power: int) -> float:
    """The sum of a power of values that are scaled so that their squares sum to 1."""
    return float((values / (np.sqrt(values**2 @ alike) or 1)) ** power @ alike)
