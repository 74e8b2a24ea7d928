"""Shuffling a predictor's values among counted cases, in memory that the counts do not affect."""

from dataclasses import dataclass

import numpy as np

from mushstat.arrays import Floats, Ints

# Shuffles are repeated until about this many cases have moved, or up to a limit.
WANTED_MOVES, MAX_SHUFFLES = 4_000, 20
# Past this many cases, and as many as there are cells, a sample of them stands for the rest.
MAX_CASES = 20_000


@dataclass(frozen=True, eq=False)
class Swaps:
    """So many `cases` of each `cell` take each `value`. A cell's cases add up to its count.

    Attributes
    ----------
    skipped
        The share of the cases that a sample stands in for.
    """

    cell: Ints
    value: Ints
    cases: Floats
    skipped: float = 0

    def summarise(self, effect: Floats, own: Ints) -> tuple[Floats, Floats, float]:
        """Average an effect of each swap, given each cell's `own` value.

        Gives, by cell, the mean over the values that it takes and the centred mean over the cells
        that take its value; and a bound on the variance that sampling adds to the total.
        """
        taken = np.bincount(self.cell, self.cases * effect) / np.bincount(self.cell, self.cases)
        excess = self.cases * (effect - np.average(effect, weights=self.cases))
        takers = np.bincount(self.value, self.cases, own.max() + 1)[own]
        given = np.bincount(self.value, excess, own.max() + 1)[own] / np.where(takers, takers, 1)
        return taken, given, self.skipped * float(excess @ excess)


def shuffle(count: Ints, values: Ints, value_count: Ints, random: np.random.Generator) -> Swaps:
    """Deal `values`, each held by `value_count` cases, at random to cells of `count` cases.

    Where it is no more work, the result is the exact average over every possible shuffle.
    """
    distinct, place = np.unique(values, return_inverse=True)
    holders = np.bincount(place, value_count).astype(float)
    rate = min(max(MAX_CASES, len(count)) / count.sum(), 1)
    pieces = np.ceil(count * rate).astype(np.int64)
    n_shuffles = min(-(-WANTED_MOVES // pieces.sum()), MAX_SHUFFLES)
    if len(count) * (len(distinct) - 1) <= n_shuffles * pieces.sum():
        cell, which = np.divmod(np.arange(len(count) * len(distinct)), len(distinct))
        return Swaps(cell, distinct[which], count[cell] * holders[which] / holders.sum())
    cell = np.tile(np.repeat(np.arange(len(count)), pieces), n_shuffles)
    dealt = [_deal(holders, pieces.sum(), random) for _ in range(n_shuffles)]
    cases = count[cell] / (pieces[cell] * n_shuffles)
    return Swaps(cell, distinct[np.concatenate(dealt)], cases, skipped=1 - rate)


def _deal(holders: Floats, size: int, random: np.random.Generator) -> Ints:
    """The values of `size` evenly spaced cases, in a random order: of all, if there are so many."""
    ends = holders.cumsum()
    cases = (np.arange(size) + random.random()) * (ends[-1] / size)
    return random.permutation(np.searchsorted(ends[:-1], cases, side="right"))
