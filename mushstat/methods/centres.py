"""k-means on weighted rows, for the `kmeans` method and for `cluster`."""

from collections.abc import Sequence

import numpy as np
from scipy.spatial.distance import cdist
from sklearn.cluster import KMeans

from mushstat.arrays import Floats, Ints
from mushstat.design.reduction import distinct_rows
from mushstat.methods.starts import best_starts
from mushstat.stats.distances import Matrix, compact

# With more distinct rows than this, the starts compete on a sample and only the best goes on.
SAMPLE_ROWS = 10_000


def merge_duplicates(matrix: Floats) -> tuple[Floats, Ints]:
    """The distinct rows in a canonical order, and each given row's position among them."""
    distinct = distinct_rows(matrix.T, len(matrix))
    return matrix[distinct.example], distinct.position


def find_centres(
    rows: Floats, weights: Ints, ks: Sequence[int], seed: int, starts: int
) -> list[Floats]:
    """For each k, the centres of the best of several k-means++ starts, the largest cluster first.

    `rows` must be distinct, and no fewer than any k.
    """
    sample = np.arange(len(rows))
    if len(rows) > SAMPLE_ROWS > max(ks):
        rng = np.random.default_rng(seed)
        sample = rng.choice(sample, SAMPLE_ROWS, replace=False, p=weights / weights.sum())
    x, winners = compact(rows), best_starts(rows[sample], weights[sample], ks, seed, starts)
    return [_finish(x, weights, centres) for centres in winners]


def _finish(x: Matrix, weights: Ints, centres: Floats) -> Floats:
    kmeans = KMeans(len(centres), init=centres, n_init=1).fit(x, sample_weight=weights)
    sizes = np.bincount(kmeans.labels_, weights, minlength=len(centres))
    return np.asarray(kmeans.cluster_centers_[np.argsort(-sizes, kind="stable")])


def squared_distances(rows: Floats, centres: Floats) -> Floats:
    """By row and centre. Each is summed alone, so a tie falls the same way in any batch."""
    return np.asarray(cdist(rows, centres, "sqeuclidean"))
