"""How much the winner of a search is flattered by the predictions that chose it.

Tsamardinos, Greasidou and Borboudakis (2018) choose on the drawn cases, score on the rest, and
refit nothing. But a choice on half of the cases is worse than the real one, so that overcorrects.
A score on a half is the whole score plus a deviation, and on the other half it is the whole less
that deviation. Shrinking it on the choosing side, and stretching it as much on the scoring side,
leaves the two uncorrelated and makes the choice as good as one on more cases.
"""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from mushstat.arrays import Floats
from mushstat.evaluation.bootstrap import Bootstrap, covariance
from mushstat.evaluation.predictions import Predictions
from mushstat.resampling.selection import break_tie
from mushstat.stats.agreement import mean_defined, ratio
from mushstat.stats.metrics import METRICS

# A mean settles long before an interval does: these leave an error of 5% of a standard error.
MOST_DRAWS = 250
# The choice is as good as one on this share of the cases. Nearer 1, the correction gets noisy.
CHOOSING_SHARE = 4 / 5
SHRINKAGE = np.sqrt(1 / CHOOSING_SHARE - 1)
# Folds learn from each other's cases, which adds luck that a bootstrap of fixed predictions cannot
# see. Theory puts the factor between 1 and 2; this value is from simulations.
FOLD_LUCK = 1.15


def selection_bias(
    candidates: Sequence[Predictions], metric: str, tie: float, bootstrap: Bootstrap
) -> float:
    """By how much the first candidate's `metric` overstates what choosing the best achieves.

    It is the first candidate's mean lead, on the scoring side, over the winner on the choosing
    side. So it is 0 where the first always wins; it is never a gain. As in tuning, the winner has
    the lowest tie-break loss among those within `tie` of the best.
    """
    sign, first = METRICS[metric].sign, candidates[0]
    scorer = first.scorer([metric, first.outcome.tie_loss], rivals=candidates[1:])
    # No half can beat a perfect score, though a rival's stretched deviation can overshoot it.
    if len(candidates) == 1 or (sign > 0 and scorer.estimates[0, 0] == 1):
        return 0
    whole, leads = scorer.estimates[..., None], []
    draws = replace(bootstrap, n_boot=min(bootstrap.n_boot, MOST_DRAWS))
    for drawn in draws.draws(first.cases):
        deviation = (scorer(drawn) - scorer(scorer.weights - drawn)) / 2
        for side in (deviation, -deviation):
            choosing, scoring = whole + side * SHRINKAGE, whole[0] - side[0] / SHRINKAGE
            winner = break_tie(sign * choosing[0], choosing[1], tie)
            leads.append(scoring[0] - scoring[winner, np.arange(len(winner))])
    lead = float(np.fmax(sign * mean_defined(np.concatenate(leads)), 0))
    return sign * lead * (FOLD_LUCK if first.n_folds > 1 else 1)


def carry_bias(bias: float, chosen_on: Floats, replicates: Floats, n_candidates: int) -> Floats:
    """The bias in other metrics: their regression on the one that chose, times its `bias`.

    `chosen_on` and `replicates` are the winner's bootstrap values of that metric and the others.
    Only as much is carried as luck could explain: the best of n normal draws lies on average
    within sqrt(2 log n) standard errors of their mean.
    """
    variance = covariance(chosen_on, chosen_on)
    luck = np.sqrt(2 * np.log(n_candidates) * variance)
    slopes = ratio(covariance(replicates, chosen_on), variance)
    return np.asarray(np.nan_to_num(slopes * np.clip(bias, -luck, luck)))
