"""The best of many k-means starts.

They are the starts that scikit-learn's ``KMeans`` makes from the same seed, but run side by side:
one wide matrix product serves them all, and a step adds up only the rows that changed cluster.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy import sparse

from mushstat.arrays import Floats, Ints
from mushstat.stats.distances import Matrix, as_points, as_targets, nearby_origin

MAX_STEPS = 300
# A start has settled when its centres' squared moves sum to this share of a column's variance.
SETTLED = 1e-4
# Starts run in batches of about this many centres, which bounds the memory.
BATCH_CENTRES = 256


@dataclass(frozen=True, eq=False)
class _Cloud:
    """Weighted rows, and the same as `as_points` gives them."""

    rows: Floats
    weights: Floats
    points: Matrix

    def distances(self, centres: Floats) -> Floats:
        """Squared, by start, centre and row, for centres by start, centre and column."""
        targets = as_targets(centres.reshape(-1, centres.shape[2]))
        return np.ascontiguousarray(targets.T @ self.points.T).reshape(*centres.shape[:2], -1)


def best_starts(
    rows: Floats, weights: Ints, ks: Sequence[int], seed: int, starts: int
) -> list[Floats]:
    """For each k, the best centres that Lloyd's algorithm finds from k-means++ starts."""
    origin = nearby_origin(rows)
    rows = rows - origin
    cloud = _Cloud(rows, weights.astype(float), as_points(rows))
    tolerance = SETTLED * float(rows.var(axis=0).mean())
    return [origin + _best_start(cloud, k, seed, starts, tolerance) for k in ks]


def _best_start(cloud: _Cloud, k: int, seed: int, starts: int, tolerance: float) -> Floats:
    draws = np.random.RandomState(seed).random_sample((starts, 1 + (k - 1) * _n_trials(k)))
    size = max(BATCH_CENTRES // k, 1)
    found = [
        _settle(cloud, _spread_out(cloud, k, draws[first : first + size]), tolerance)
        for first in range(0, starts, size)
    ]
    inertias = np.concatenate([cloud.distances(c).min(axis=1) @ cloud.weights for c in found])
    return np.asarray(np.concatenate(found)[inertias.argmin()])


def _n_trials(k: int) -> int:
    return 2 + int(np.log(k))


def _spread_out(cloud: _Cloud, k: int, draws: Floats) -> Floats:
    """Greedy k-means++: each centre is the best of a few rows, drawn by their squared distance."""
    starts = np.arange(len(draws))
    chosen = [_draw_rows(cloud.weights, draws[:, 0])]
    nearest = cloud.distances(cloud.rows[chosen[0], None])[:, 0]
    for uniforms in draws[:, 1:].reshape(len(draws), k - 1, _n_trials(k)).swapaxes(0, 1):
        trials = np.array(list(map(_draw_rows, nearest * cloud.weights, uniforms)))
        if_chosen = np.minimum(cloud.distances(cloud.rows[trials]), nearest[:, None])
        best = (if_chosen @ cloud.weights).argmin(axis=1)
        chosen.append(trials[starts, best])
        nearest = if_chosen[starts, best]
    return np.asarray(cloud.rows[np.transpose(chosen)])


def _draw_rows(chances: Floats, uniforms: Floats) -> Ints:
    totals = chances.cumsum()
    return np.asarray(np.searchsorted(totals[:-1], uniforms * totals[-1]))


def _settle(cloud: _Cloud, centres: Floats, tolerance: float) -> Floats:
    """Lloyd's algorithm from each start. A cluster that empties keeps its centre."""
    n_starts, k, width = centres.shape
    centres, moving = centres.copy(), np.arange(n_starts)
    # Every row begins in cluster 0. The last column of the points is 1, so it totals the cases.
    labels = np.zeros((n_starts, len(cloud.rows)), np.min_scalar_type(k))
    totals = np.zeros((n_starts, k, width + 2))
    totals[:, 0] = cloud.weights @ cloud.points
    for _ in range(MAX_STEPS):
        before = centres[moving]
        nearest = _nearest(cloud.distances(before))
        totals[moving] += _transfers(cloud, labels[moving], nearest, k)
        sums, sizes = totals[moving, :, :width], totals[moving, :, -1:]
        after = np.divide(sums, sizes, out=before.copy(), where=sizes > 0)
        labels[moving], centres[moving] = nearest, after
        moving = moving[((after - before) ** 2).sum(axis=(1, 2)) > tolerance]
        if len(moving) == 0:
            break
    return centres


def _nearest(distances: Floats) -> Ints:
    """``distances.argmin(axis=1)``, several times quicker on so short an axis."""
    k = distances.shape[1]
    least = distances[:, 0].copy()
    labels = np.zeros(least.shape, np.min_scalar_type(k))
    for centre in np.arange(1, k, dtype=labels.dtype):
        np.maximum(labels, centre * (distances[:, centre] < least), out=labels)
        np.minimum(least, distances[:, centre], out=least)
    return labels


def _transfers(cloud: _Cloud, old: Ints, new: Ints, k: int) -> Floats:
    """By start and cluster, the weighted sum of the points that join it, less those that leave."""
    n_starts, n_rows = old.shape
    start, row = np.divmod(np.flatnonzero(old != new), n_rows)
    clusters = np.concatenate([k * start + new[start, row], k * start + old[start, row]])
    signed = np.concatenate([cloud.weights[row], -cloud.weights[row]])
    moves = sparse.coo_array((signed, (clusters, np.tile(row, 2))), (n_starts * k, n_rows))
    change = moves @ cloud.points
    return np.reshape(change.toarray() if sparse.issparse(change) else change, (n_starts, k, -1))
