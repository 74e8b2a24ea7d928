"""The AUC of predictions that are sorted once and then weighted in many ways.

Out-of-fold predictions are paired only within a fold. A fold that holds many events of some level
leaves few for its model to learn from, so pairs across folds are ordered against the truth: on
categorical data that lowers the AUC by several hundredths, and in tiny folds by tenths. So a fold
of one class adds nothing, and leave-one-out has no AUC.
"""

from collections.abc import Callable

import numpy as np

from mushstat.arrays import Array, Bools, Floats, Ints
from mushstat.kernels.pairs import count_pairs
from mushstat.stats.agreement import ratio


def concordance(
    score: Floats, is_event: Bools, case: Ints, fold: Ints | None, count: Array
) -> Callable[[Floats], Floats]:
    """The AUC by candidate and weighting, as a function of weights by case and weighting.

    `score` is by candidate and prediction, and `count` by case. The other arrays are by
    prediction. With `count` as the weights, the result is the mean of the folds' AUCs.
    """
    order, starts, fold_weights = np.argsort(score), np.array([0, len(case)]), np.ones(1)
    if fold is not None:
        order = np.take_along_axis(order, np.argsort(fold[order], kind="stable"), axis=1)
        starts = np.append(0, np.bincount(fold).cumsum())
        events, others = (np.bincount(fold, count[case] * side) for side in (is_event, ~is_event))
        fold_weights = np.nan_to_num(ratio(1, events * others))
    ranked, ends_tie = np.take_along_axis(score, order, axis=1), np.empty(score.shape, dtype=bool)
    ends_tie[:, :-1] = ranked[:, 1:] != ranked[:, :-1]
    ends_tie[:, starts[1:] - 1] = True
    in_order = case.astype(np.int32).take(order), is_event.take(order), ends_tie

    def areas(weights: Floats) -> Floats:
        totals = np.zeros((len(order), 6, weights.shape[1]))
        count_pairs(weights, *in_order, starts, fold_weights, totals)
        return ratio(totals[:, 0], totals[:, 1])

    return areas
