"""Rousseeuw's silhouettes for weighted rows, under several clusterings at once."""

from collections.abc import Sequence

import numpy as np

from mushstat.arrays import Floats, Ints
from mushstat.stats.distances import as_points, as_targets, nearby_origin

EXACT_ROWS = 10_000
# Past that, distances are taken to a sample: about this many rows, and this many per cluster.
SAMPLE_ROWS = 5_000
SAMPLE_PER_CLUSTER = 200
# Distances are taken in squares of this side, which stay in the processor's cache.
TILE = 400


def silhouettes(rows: Floats, counts: Ints, clusterings: Sequence[Ints], seed: int) -> list[Floats]:
    """Each row's ``(b - a) / max(a, b)`` under each clustering, as ``cluster::silhouette`` in R.

    `a` is a case's mean Euclidean distance to the other cases of its cluster, and `b` the least
    of its mean distances to another cluster. A case alone in its cluster has 0, and with one
    cluster all are NaN. Past `EXACT_ROWS` rows the means are estimated from a seeded sample.
    """
    weights = _sample_weights(counts, clusterings, seed)
    sample = np.flatnonzero(weights)
    members = [np.eye(c.max() + 1)[c[sample]] * weights[sample, None] for c in clusterings]
    sums = _distance_sums(rows, sample, np.hstack(members))
    by_clustering = np.split(sums, np.cumsum([m.shape[1] for m in members])[:-1], axis=1)
    return [
        _from_sums(distance_sums, member.sum(axis=0), labels, weights / counts)
        for distance_sums, member, labels in zip(by_clustering, members, clusterings, strict=True)
    ]


def _sample_weights(counts: Ints, clusterings: Sequence[Ints], seed: int) -> Floats:
    """The cases that each row stands for: its count over its chance if it is drawn, else 0."""
    if len(counts) <= EXACT_ROWS:
        return counts.astype(float)
    smallest = np.min([np.bincount(labels, counts)[labels] for labels in clusterings], axis=0)
    rate = np.maximum(SAMPLE_ROWS / counts.sum(), SAMPLE_PER_CLUSTER / smallest)
    chance = np.minimum(rate * counts, 1)
    return np.where(np.random.default_rng(seed).random(len(counts)) < chance, counts / chance, 0)


def _distance_sums(rows: Floats, sample: Ints, members: Floats) -> Floats:
    """The distances from each row to the sample, times `members`, a tile at a time."""
    rows = rows - nearby_origin(rows)
    points, sums = as_points(rows), np.zeros((len(rows), members.shape[1]))
    for first in range(0, len(sample), TILE):
        others = sample[first : first + TILE]
        targets = as_targets(rows[others])
        for start in range(0, len(rows), TILE):
            squared = points[start : start + TILE] @ targets
            itself = np.flatnonzero((start <= others) & (others < start + TILE))
            squared[others[itself] - start, itself] = 0
            # Rounding can leave a square just under zero.
            distances = np.sqrt(np.abs(squared, out=squared), out=squared)
            sums[start : start + TILE] += distances @ members[first : first + TILE]
    return sums


def _from_sums(sums: Floats, sizes: Floats, labels: Ints, own_weight: Floats) -> Floats:
    if np.count_nonzero(sizes) < 2:
        return np.full(len(labels), np.nan)
    own = np.arange(len(labels)), labels
    companions = sizes[labels] - own_weight
    within = np.divide(sums[own], companions, out=np.zeros(len(labels)), where=companions > 0)
    means = np.divide(sums, sizes, out=np.full(sums.shape, np.inf), where=sizes > 0)
    means[own] = np.inf
    between = means.min(axis=1)
    larger = np.maximum(within, between)
    defined = (companions > 0) & (larger > 0)
    return np.asarray(np.divide(between - within, larger, out=np.zeros_like(larger), where=defined))
