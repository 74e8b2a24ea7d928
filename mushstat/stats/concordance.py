"""The AUC of predictions that are sorted once and then weighted in many ways.

Out-of-fold predictions are paired only within a fold. A fold that holds many events of some level
leaves few for its model to learn from, so pairs across folds are ordered against the truth: on
categorical data that lowers the AUC by several hundredths, and in tiny folds by tenths. So a fold
of one class adds nothing, and leave-one-out has no AUC.
"""

from dataclasses import dataclass

import numpy as np

from mushstat.arrays import Bools, Floats, Ints
from mushstat.kernels.pairs import count_pairs
from mushstat.stats.agreement import ratio


@dataclass(frozen=True, eq=False)
class Ranking:
    """Predictions sorted by fold and score, as `count_pairs` takes them.

    Attributes
    ----------
    starts
        Where each fold begins, and where the last one ends.
    pair_weights
        One over each fold's pairs, so that the cases as they are give the mean of the folds' AUCs.
    """

    cell: Ints
    is_event: Bools
    ends_tie: Bools
    starts: Ints
    pair_weights: Floats

    def areas(self, weights: Floats) -> Floats:
        """The AUC for each column of `weights`, which has a row for each cell."""
        totals = np.zeros((len(self.pair_weights), 4, weights.shape[1]))
        for number in np.flatnonzero(self.pair_weights):
            fold, total = slice(*self.starts[number : number + 2]), totals[number]
            count_pairs(weights, self.cell[fold], self.is_event[fold], self.ends_tie[fold], total)
        ordered, events, others, _ = totals.transpose(1, 2, 0)
        return ratio(*((pairs * self.pair_weights).sum(1) for pairs in (ordered, events * others)))


def rank(score: Floats, is_event: Bools, cell: Ints, fold: Ints, count: Ints) -> Ranking:
    """Sort predictions, given each one's cell and fold and the cases in each cell."""
    events, others = (np.bincount(fold, count[cell] * side) for side in (is_event, ~is_event))
    present = events + others > 0
    pairs = (events * others)[present]
    order = np.lexsort((is_event, score, fold))
    starts = np.append(0, np.bincount(fold)[present].cumsum())
    ends_tie = np.append(np.diff(score[order]) != 0, True)
    ends_tie[starts[1:] - 1] = True
    pair_weights = np.nan_to_num(ratio(1, pairs))
    return Ranking(cell[order].astype(np.int32), is_event[order], ends_tie, starts, pair_weights)
