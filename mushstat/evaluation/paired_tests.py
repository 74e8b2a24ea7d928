"""Tests of the difference between two sets of predictions for the same cases."""

from typing import NamedTuple

import numpy as np
from scipy import special

from mushstat.arrays import Bools, Floats, Ints
from mushstat.evaluation.bootstrap import covariance
from mushstat.stats.agreement import ratio
from mushstat.stats.weighted import weighted_mean, weighted_sd

# Scores that agree this closely, relative to their `scale`, differ by rounding alone.
ROUNDING = 1e-12


class PairedTest(NamedTuple):
    """The first score less the second, its interval, and the two-sided p-value."""

    difference: float
    conf_low: float
    conf_high: float
    p_value: float


def delong(first: Floats, second: Floats, is_event: Bools, count: Ints, level: float) -> PairedTest:
    """DeLong's test of two AUCs; pROC's ``roc.test(method = "delong", paired = TRUE)``."""
    if is_event.all() or not is_event.any():
        return _t_test(np.nan, np.nan, np.inf, level)
    gap = _placements(first, is_event, count) - _placements(second, is_event, count)
    variance = sum(
        weighted_sd(gap[s], count[s]) ** 2 / count[s].sum() for s in (is_event, ~is_event)
    )
    return _t_test(weighted_mean(gap[is_event], count[is_event]), variance, np.inf, level)


def _placements(score: Floats, is_event: Bools, count: Ints) -> Floats:
    """For each case, the share of the other class that it is rightly ordered against."""
    place = np.unique(score, return_inverse=True)[1]
    events, others = (np.bincount(place, count * side) for side in (is_event, ~is_event))
    events_below, others_below = ((n.cumsum() - n / 2)[place] / n.sum() for n in (events, others))
    return np.asarray(np.where(is_event, others_below, 1 - events_below))


def mcnemar(first: Bools, second: Bools, count: Ints, level: float) -> PairedTest:
    """McNemar's exact test of two accuracies, given where each is right.

    The interval is Bonett and Price's: Wald's, after one case is added to each kind of
    disagreement.
    """
    from statsmodels.stats import contingency_tables

    table = np.bincount(2 * first + second, count, 4).reshape(2, 2)
    wins, losses, n_cases = table[1, 0], table[0, 1], table.sum()
    ahead, behind = (wins + 1) / (n_cases + 2), (losses + 1) / (n_cases + 2)
    variance = (ahead + behind - (ahead - behind) ** 2) / (n_cases + 2)
    _, low, high, _ = _t_test(ahead - behind, variance, np.inf, level)
    p_value = contingency_tables.mcnemar(table, exact=True).pvalue
    return PairedTest((wins - losses) / n_cases, max(low, -1), min(high, 1), float(p_value))


def corrected_t(
    differences: Floats, test_to_train: float, level: float, scale: float = 1
) -> PairedTest:
    """Nadeau and Bengio's corrected resampled t-test of the differences in each fold.

    Folds share training cases, so the variance of the mean of J differences is taken as
    (1 / J + `test_to_train`) times their variance.
    """
    differences = differences[~np.isnan(differences)]
    n_folds = len(differences)
    mean = float(ratio(differences.sum(), n_folds))
    spread = ratio(((differences - mean) ** 2).sum(), n_folds - 1)
    variance = float(spread * (ratio(1, n_folds) + test_to_train))
    return _t_test(mean, variance, n_folds - 1, level, scale)


def paired_bootstrap(
    difference: float, replicates: Floats, freedom: float, level: float, scale: float
) -> PairedTest:
    """A t-test whose standard error is the spread of the difference over `replicates`."""
    return _t_test(difference, float(covariance(replicates, replicates)), freedom, level, scale)


def without_spread(difference: float, step: float, level: float) -> PairedTest:
    """For a difference that shows no variance, as between two perfect scores.

    New cases may yet part the two, each by `step`. If k such cases were to be expected, the chance
    of seeing none is exp(-k).
    """
    margin = -np.log((1 - level) / 2) * step
    p_value = min(2 * np.exp(-abs(difference) / step), 1) if difference else 1
    return PairedTest(difference, difference - margin, difference + margin, float(p_value))


def _t_test(
    difference: float, variance: float, freedom: float, level: float, scale: float = 1
) -> PairedTest:
    difference = 0.0 if abs(difference) < ROUNDING * scale else difference
    error = max(np.sqrt(variance), ROUNDING**2 * scale)
    margin = special.stdtrit(freedom, (1 + level) / 2) * (0 if error < ROUNDING * scale else error)
    p_value = 2 * special.stdtr(freedom, -abs(difference) / error)
    return PairedTest(difference, difference - margin, difference + margin, float(p_value))
