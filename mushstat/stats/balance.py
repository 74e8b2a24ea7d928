"""Standardised mean differences: how far apart groups are, whatever their sizes."""

import numpy as np

from mushstat.arrays import Array, Floats
from mushstat.stats.weighted import weighted_mean, weighted_sd


def standardised_difference(table: Array, values: Floats | None = None) -> float:
    """The absolute standardised difference, averaged over all pairs of groups.

    `table` has the cases by value and group, and no empty group. Its rows are a factor's levels
    unless there are `values`. Groups that neither vary nor overlap are infinitely far apart.
    """
    with np.errstate(divide="ignore", invalid="ignore"):
        pairs = _between_shares(table) if values is None else _between_means(table, values)
    return float(pairs.mean())


def _between_means(table: Array, values: Floats) -> Floats:
    """The difference in means, over the root of the mean of the two variances."""
    values = values - values[0]
    means = np.array([weighted_mean(values, counts) for counts in table.T])
    variances = np.array([weighted_sd(values, counts) ** 2 for counts in table.T])
    first, second = np.triu_indices(len(means), 1)
    gaps = np.abs(means[first] - means[second])
    return np.where(gaps == 0, 0, gaps / np.sqrt((variances[first] + variances[second]) / 2))


def _between_shares(table: Array) -> Floats:
    """Yang and Dalton's (2012) Mahalanobis distance between shares p and q.

    With m = (p + q) / 2 and d = p - q, their covariance is diag(m) - mm' - dd' / 4. By the
    Sherman-Morrison formula, the distance squared is then sum(d^2 / m) / sum(pq / m).
    """
    shares = (table / table.sum(axis=0)).T
    distances = []
    for position, p in enumerate(shares[:-1]):
        q = shares[position + 1 :]
        m = (p + q) / 2
        distances.append(np.nansum((p - q) ** 2 / m, axis=1) / np.nansum(p * q / m, axis=1))
    return np.asarray(np.sqrt(np.concatenate(distances)))
