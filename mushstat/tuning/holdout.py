"""One stratified division of rows into training and test."""

import numpy as np

from mushstat.arrays import Bools, Ints
from mushstat.tuning.folds import count_by_group, group_strata


def draw_test_rows(strata: Ints, group: Ints | None, share: float, seed: int) -> Bools:
    """Mark about `share` of each stratum's rows, in whole groups if there are any."""
    random = np.random.default_rng(seed)
    if group is None:
        return _draw(strata, np.ones(len(strata), dtype=np.int64), share, random)
    by_group = count_by_group(group, strata)
    return _draw(group_strata(by_group), by_group.sum(axis=1), share, random)[group]


def _draw(strata: Ints, sizes: Ints, share: float, random: np.random.Generator) -> Bools:
    """Take shuffled units from each stratum in turn, carrying the rounding into the next."""
    shuffled = random.permutation(len(strata))
    order = shuffled[np.argsort(strata[shuffled], kind="stable")]
    chosen, owed = np.zeros(len(strata), dtype=bool), 0.0
    for members in np.split(order, np.flatnonzero(np.diff(strata[order])) + 1):
        owed += share * sizes[members].sum()
        # The last unit always trains, so that no stratum is known only to the test set.
        reached = np.cumsum(sizes[members]) - sizes[members]
        n_taken = int(np.abs(reached - owed).argmin())
        chosen[members[:n_taken]] = True
        owed -= reached[n_taken]
    return chosen
