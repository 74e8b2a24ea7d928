"""k-means on weighted rows, for the `kmeans` method and for `cluster`."""

import numpy as np
from scipy import sparse
from scipy.spatial.distance import cdist
from sklearn.cluster import KMeans

from mushstat.arrays import Floats, Ints
from mushstat.design.reduction import distinct_rows

# With more distinct rows than this, the starts compete on a sample and only the best goes on.
SAMPLE_ROWS = 10_000
# Dummies of many levels are nearly all zeros, and k-means is far quicker if it can skip them.
SPARSE_SHARE = 0.05


def merge_duplicates(matrix: Floats) -> tuple[Floats, Ints]:
    """The distinct rows in a canonical order, and each given row's position among them."""
    distinct = distinct_rows(matrix.T, len(matrix))
    return matrix[distinct.example], distinct.position


def find_centres(rows: Floats, weights: Ints, k: int, seed: int, starts: int) -> Floats:
    """The centres of the best of several k-means++ starts, the largest cluster first.

    `rows` must be distinct, and at least `k`.
    """
    x = sparse.csr_array(rows) if np.count_nonzero(rows) < SPARSE_SHARE * rows.size else rows
    kmeans = KMeans(k, n_init=starts, random_state=seed)
    if len(rows) > SAMPLE_ROWS > k:
        rng = np.random.default_rng(seed)
        sample = rng.choice(len(rows), SAMPLE_ROWS, replace=False, p=weights / weights.sum())
        kmeans.fit(x[sample], sample_weight=weights[sample])
        kmeans = KMeans(k, init=kmeans.cluster_centers_, n_init=1)
    kmeans.fit(x, sample_weight=weights)
    sizes = np.bincount(kmeans.labels_, weights, minlength=k)
    return np.asarray(kmeans.cluster_centers_[np.argsort(-sizes, kind="stable")])


def squared_distances(rows: Floats, centres: Floats) -> Floats:
    """By row and centre. Each is summed alone, so a tie falls the same way in any batch."""
    return np.asarray(cdist(rows, centres, "sqeuclidean"))
