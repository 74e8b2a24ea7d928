"""The AUC's count of rightly ordered pairs, for many weightings of the cases in one pass."""

from mushstat.arrays import Bools, Floats, Ints
from mushstat.kernels.compiling import kernel


@kernel
def count_pairs(
    weights: Floats, cell: Ints, is_event: Bools, ends_tie: Bools, totals: Floats
) -> None:
    """Add up the pairs in which an event outscores another case, a tie counting half.

    `weights` has a row for each cell and a column for each weighting. The other arrays run from
    the lowest score up, with events last among equal scores. `totals` starts as four rows of
    zeros: the first three end as the pairs, the events and the other cases.
    """
    pairs, events, below, tied = totals[0], totals[1], totals[2], totals[3]
    for i in range(len(cell)):
        weight = weights[cell[i]]
        if is_event[i]:
            for j in range(len(weight)):
                pairs[j] += weight[j] * (below[j] + 0.5 * tied[j])
                events[j] += weight[j]
        else:
            for j in range(len(weight)):
                tied[j] += weight[j]
        if ends_tie[i]:
            for j in range(len(weight)):
                below[j] += tied[j]
                tied[j] = 0.0
