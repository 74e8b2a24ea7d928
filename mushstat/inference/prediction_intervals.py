"""Intervals for a new case's own response, where that is a number or a count."""

import numpy as np
from scipy import special

from mushstat.arrays import Floats
from mushstat.families.family import Binomial, Family, Gamma, Gaussian
from mushstat.methods.linear.estimates import Estimates
from mushstat.resampling.study import Study, Tuned
from mushstat.stats.weighted import weighted_quantile

# A negative binomial of this size is a Poisson, to the eighth digit.
POISSON_SIZE = 1e8
# A tree may predict 0, where a count has no variance. This share of the mean then stands in.
LEAST_MEAN = 0.05


def model_intervals(
    estimates: Estimates,
    means: Floats,
    uncertainty: Floats,
    df: Floats,
    weights: Floats,
    level: float,
) -> Floats:
    """The two ends, from a distribution of the family's shape with the predictive variance.

    That is a case's own variance plus the `uncertainty` of its mean. An estimated dispersion widens
    the interval as Student's t does the normal's, so that a linear model's is exact.
    """
    family = estimates.family
    assert isinstance(family, Family)
    variances = estimates.dispersion * family.variance(means) / weights + uncertainty
    reach = np.array([[-1], [1]]) * special.stdtrit(df, (1 + level) / 2)
    if isinstance(family, Gaussian):
        return np.asarray(means + reach * np.sqrt(variances))
    tails = special.ndtr(reach)
    with np.errstate(divide="ignore", invalid="ignore"):
        if isinstance(family, Binomial):
            size = np.maximum(means * (1 - means) / variances - 1, 1e-3)
            ends = special.betaincinv(size * means, size * (1 - means), tails)
        else:
            ends = special.gammaincinv(means**2 / variances, tails) * variances / means
    if not isinstance(family, Binomial | Gamma):
        # Counts that vary less than a Poisson's keep the gamma's ends.
        rows = (variances >= means) & (means > 0)
        ends[:, rows] = _count_intervals(means[rows], variances[rows], tails[0, rows])
    return np.where(variances == 0, means, ends)


def _count_intervals(means: Floats, variances: Floats, tail: Floats) -> Floats:
    """Whole numbers that hold as near to ``1 - 2 * tail`` of a negative binomial as any can.

    Ends that left out at most `tail` each would cover far more than was asked of small counts.
    """
    from scipy.stats import nbinom

    size = means / np.maximum(variances / means - 1, 1 / POISSON_SIZE)
    counts = nbinom(size, size / (size + means))

    def nearest(share: Floats | float) -> Floats:
        """The count whose distribution function is nearest to `share`; -1 if 0 is nearer."""
        above = counts.ppf(share)
        return np.asarray(above - (counts.cdf(above) - share > share - counts.cdf(above - 1)))

    below = nearest(tail)
    high = nearest(np.minimum(counts.cdf(below) + 1 - 2 * tail, 1 - tail / 100))
    return np.array([below + 1, np.maximum(high, below + 1)])


def out_of_fold_intervals(
    study: Study, tuned: Tuned, means: Floats, weights: Floats, level: float
) -> Floats:
    """The two ends, from the quantiles of the held-out Pearson residuals; NaN without folds.

    The ranks are those of conformal prediction (Vovk 2015), which allow for a small sample.
    """
    cases, family = study.table.cases, study.table.outcome.family
    if later := study.recalibrated_on:
        # Recalibrated means are off centre for the training cases.
        cases, held = later.cases, tuned.predict(later.features)[None, later.cases.row, 0]
    elif tuned.best in tuned.out_of_fold:
        held = tuned.out_of_fold[tuned.best][..., 0]
    else:
        return np.full((2, len(means)), np.nan)
    least = LEAST_MEAN * np.average(cases.y, weights=cases.represented)

    def spread(mean: Floats, weight: Floats) -> Floats:
        return np.sqrt(family.variance(np.clip(mean, least, family.support[1] - least)) / weight)

    is_held = ~np.isnan(held)
    residuals = ((cases.y - held) / spread(held, cases.precision))[is_held]
    n_cases = cases.count[is_held.any(axis=0)].sum()
    tail = max(((1 - level) / 2 * (n_cases + 1) - 1) / max(n_cases - 1, 1), 0)
    counts = np.broadcast_to(cases.represented, held.shape)[is_held]
    quantiles = weighted_quantile(residuals, counts, [tail, 1 - tail])
    return np.clip(means + quantiles[:, None] * spread(means, weights), *family.support)
