"""k-means on weighted rows, for the `kmeans` method and for `cluster`."""

from collections.abc import Sequence

import numpy as np
from scipy.spatial.distance import cdist
from sklearn.cluster import KMeans

from mushstat.arrays import Floats, Ints
from mushstat.data.distinct import distinct_rows
from mushstat.stats.distances import compact

# With more distinct rows than this, the starts compete on a sample and only the best goes on.
SAMPLE_ROWS = 10_000
# scikit-learn's k-means is quicker on sparse rows up to about this share of non-zeros.
SPARSE_SHARE = 0.25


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
    x, sample = compact(rows, SPARSE_SHARE), np.arange(len(rows))
    if len(rows) > SAMPLE_ROWS > max(ks):
        rng = np.random.default_rng(seed)
        sample = rng.choice(sample, SAMPLE_ROWS, replace=False, p=weights / weights.sum())
    found = []
    for k in ks:
        kmeans = KMeans(k, n_init=starts, random_state=seed)
        kmeans.fit(x[sample], sample_weight=weights[sample])
        if len(sample) < len(rows):
            kmeans = KMeans(k, init=kmeans.cluster_centers_).fit(x, sample_weight=weights)
        sizes = np.bincount(kmeans.labels_, weights, minlength=k)
        found.append(kmeans.cluster_centers_[np.argsort(-sizes, kind="stable")])
    return found


def squared_distances(rows: Floats, centres: Floats) -> Floats:
    """By row and centre. Each is summed alone, so a tie falls the same way in any batch."""
    return np.asarray(cdist(rows, centres, "sqeuclidean"))
