"""One stratified division of cases into training and test."""

import numpy as np

from mushstat.arrays import Bools, Ints
from mushstat.design.cases import Cases
from mushstat.resampling.folds import count_by_group, group_strata
from mushstat.stats.survey import positions_by_code

# The key in ``attrs`` under which `split` notes the test set's length, if it knew of no counts.
SPLIT_BY_ROW = "split_test_rows"
# Whole units may miss the size asked for by this share of it, before others are tried.
CLOSE_ENOUGH = 0.25
# More counted cases than this are not listed one by one. The draw has the same distribution.
MOST_SHUFFLED = 10_000_000


def draw_test_cases(cases: Cases, share: float, seed: int) -> Ints:
    """How many of each case's cases to test: about `share` of each label's, in whole units.

    The cases are a table's rows, and the draw is that of the table with its rows repeated.
    """
    random = np.random.default_rng(seed)
    if cases.unit is None and cases.count.sum() > max(MOST_SHUFFLED, len(cases.count)):
        return _draw_counts(cases, share, random)
    if cases.unit is None:
        case = np.repeat(np.arange(len(cases.count)), cases.count)
        chosen = _draw(cases.y[case], np.ones(len(case), dtype=np.int64), share, random)
        return np.bincount(case[chosen], minlength=len(cases.count))
    by_unit = count_by_group(cases.unit, cases.y, cases.count)
    chosen = _draw(group_strata(by_unit), by_unit.sum(axis=1), share, random)
    return cases.count * chosen[cases.unit]


def _draw_counts(cases: Cases, share: float, random: np.random.Generator) -> Ints:
    tested = np.zeros_like(cases.count)
    for label in np.unique(cases.y):
        count = cases.count[members := cases.y == label]
        n_tested = min(round(share * count.sum()), count.sum() - 1)
        tested[members] = random.multivariate_hypergeometric(count, n_tested)
    return tested


def _draw(strata: Ints, sizes: Ints, share: float, random: np.random.Generator) -> Bools:
    """Take shuffled units from each stratum in turn, carrying the rounding into the next."""
    shuffled = random.permutation(len(strata))
    chosen, owed = np.zeros(len(strata), dtype=bool), 0.0
    for members in (shuffled[own] for own in positions_by_code(strata[shuffled])):
        owed += share * sizes[members].sum()
        taken = _nearest_total(sizes[members], owed)
        chosen[members[taken]] = True
        owed -= sizes[members[taken]].sum()
    return chosen


def _nearest_total(sizes: Ints, wanted: float) -> Ints:
    """The first units while they fit, then whichever others bring the total nearer to `wanted`.

    One unit is always left, so that no stratum is known only to the test set.
    """
    reached = np.cumsum(sizes) - sizes
    n_first = int(np.abs(reached - wanted).argmin())
    if abs(reached[n_first] - wanted) <= CLOSE_ENOUGH * wanted or sizes.max() == 1:
        return np.arange(n_first)
    taken: list[int] = []
    short = wanted
    for slack in (1 + CLOSE_ENOUGH, 2):
        for unit in np.setdiff1d(np.arange(len(sizes)), taken):
            if sizes[unit] < slack * short and len(taken) + 1 < len(sizes):
                taken.append(unit)
                short -= sizes[unit]
    return np.array(taken, dtype=np.int64)
