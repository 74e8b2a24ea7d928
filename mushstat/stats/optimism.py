"""How much the winner of a search is flattered by the predictions that chose it.

This is the bootstrap bias correction of Tsamardinos, Greasidou and Borboudakis (2018): choose on
the drawn cases, score on the rest, and refit nothing.
"""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from mushstat.arrays import Floats
from mushstat.stats.agreement import mean_defined, ratio
from mushstat.stats.bootstrap import Bootstrap, Scorer, covariance
from mushstat.stats.metrics import METRICS
from mushstat.stats.predictions import Predictions

# A mean settles long before an interval does: these leave an error of 3% of a standard error.
MOST_DRAWS = 250
# Folds learn from each other's cases, so a cross-validated score varies up to twice as much as one
# on new cases. The published interval allows for that by scoring a 1 / e share of the cases.
CROSS_VALIDATION_SPREAD = np.e - 1


def selection_bias(candidates: Sequence[Predictions], metric: str, bootstrap: Bootstrap) -> float:
    """By how much the first candidate's `metric` overstates what choosing the best achieves.

    It is the first candidate's score on the undrawn cases less that of the winner on the drawn
    ones, averaged over draws. So it is 0 where the first always wins; it is never a gain.
    """
    sign, cells = METRICS[metric].sign, candidates[0]
    scorers = [Scorer(candidate, [metric]) for candidate in candidates]
    leads = []
    draws = replace(bootstrap, n_boot=min(bootstrap.n_boot, MOST_DRAWS))
    for drawn in draws.draws(cells.count, cells.group):
        halves = (drawn, cells.count[:, None] - drawn)
        first, second = (sign * np.vstack([score(h) for score in scorers]) for h in halves)
        leads += [_lead_over_winner(first, second), _lead_over_winner(second, first)]
    return sign * float(np.fmax(mean_defined(np.concatenate(leads)), 0))


def _lead_over_winner(choosing: Floats, scoring: Floats) -> Floats:
    winner = np.nan_to_num(choosing, nan=-np.inf).argmax(axis=0)
    return np.asarray(scoring[0] - scoring[winner, np.arange(len(winner))])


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
