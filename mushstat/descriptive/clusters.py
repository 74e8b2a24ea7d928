"""k-means for several k on the same rows, with the figures by which to choose among them."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from mushstat.arrays import Floats, Ints
from mushstat.methods.scikit_learn.centres import find_centres, squared_distances
from mushstat.process import library_warnings, single_threaded
from mushstat.stats.silhouette import silhouettes
from mushstat.stats.weighted import weighted_mean

# A k that misses its best optimum is ranked too low, and ten starts often do miss it.
STARTS = 25


@dataclass(frozen=True, eq=False)
class Partition:
    """One k's centres, each distinct row's cluster and silhouette, and the totals over cases."""

    centres: Floats
    labels: Ints
    silhouettes: Floats
    inertia: float
    silhouette: float


@dataclass(frozen=True, eq=False)
class Plane:
    """The first two principal components, and the share of the variance along each."""

    centre: Floats
    axes: Floats
    explained: tuple[float, ...]

    def project(self, rows: Floats) -> Floats:
        """The rows' coordinates."""
        return (rows - self.centre) @ self.axes


def partition(rows: Floats, counts: Ints, ks: Sequence[int], seed: int) -> Mapping[int, Partition]:
    """Cluster distinct rows for each k."""
    # Categorical rows often tie, so the order in which threads add up could change the clusters.
    with single_threaded(), library_warnings():
        centres = find_centres(rows, counts, ks, seed, STARTS)
    distances = [squared_distances(rows, c) for c in centres]
    labels = [d.argmin(axis=1) for d in distances]
    widths = silhouettes(rows, counts, labels, seed)
    return {
        k: Partition(c, label, s, float(counts @ d.min(axis=1)), weighted_mean(s, counts))
        for k, c, d, label, s in zip(ks, centres, distances, labels, widths, strict=True)
    }


def principal_plane(rows: Floats, counts: Ints) -> Plane:
    """The plane of R's ``prcomp`` on the cases, with each axis's largest loading positive."""
    centre = np.average(rows, axis=0, weights=counts)
    deviations = rows - centre
    variances, vectors = np.linalg.eigh((deviations.T * counts) @ deviations)
    axes, shares = np.zeros((len(centre), 2)), np.zeros(2)
    for axis, vector in enumerate(vectors.T[::-1][:2]):
        axes[:, axis] = vector * np.sign(vector[np.abs(vector).round(9).argmax()])
        shares[axis] = max(variances[-1 - axis], 0) / (variances.sum() or 1)
    return Plane(centre, axes, tuple(shares.tolist()))
