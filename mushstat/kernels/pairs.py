"""The AUC's count of rightly ordered pairs, for many weightings of the cases in one pass."""

from mushstat.arrays import Bools, Floats, Ints
from mushstat.kernels.compiling import kernel, step


@kernel
def count_pairs(
    weights: Floats,
    case: Ints,
    is_event: Bools,
    ends_tie: Bools,
    starts: Ints,
    fold_weights: Floats,
    totals: Floats,
) -> None:
    """Add up the pairs within each fold, and those in which the event scores higher.

    `weights` is by case and weighting. The next three are by candidate and prediction, sorted by
    fold and then by score; `starts` marks off the folds. `totals` starts as zeros by candidate,
    six sums and weighting. The first sum ends as the ordered pairs, a tie counting half, and the
    second as all the pairs.
    """
    for c in range(len(case)):
        sums = totals[c]
        for fold in range(len(fold_weights)):
            part = slice(starts[fold], starts[fold + 1])
            _count_fold(weights, case[c, part], is_event[c, part], ends_tie[c, part], sums)
            for j in range(weights.shape[1]):
                sums[0, j] += fold_weights[fold] * sums[2, j]
                sums[1, j] += fold_weights[fold] * (sums[3, j] * sums[4, j])
                sums[2, j] = sums[3, j] = sums[4, j] = 0.0


@step
def _count_fold(
    weights: Floats, case: Ints, is_event: Bools, ends_tie: Bools, sums: Floats
) -> None:
    pairs, events, below, tied, first = sums[2], sums[3], sums[4], sums[5], 0
    for last in range(len(case)):
        if not is_event[last]:
            weight = weights[case[last]]
            for j in range(len(weight)):
                tied[j] += weight[j]
        if ends_tie[last]:
            for i in range(first, last + 1):
                if is_event[i]:
                    weight = weights[case[i]]
                    for j in range(len(weight)):
                        pairs[j] += weight[j] * (below[j] + 0.5 * tied[j])
                        events[j] += weight[j]
            for j in range(len(tied)):
                below[j] += tied[j]
                tied[j] = 0.0
            first = last + 1
