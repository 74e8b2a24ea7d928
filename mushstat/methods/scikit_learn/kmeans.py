"""k-means as a classifier: each cluster is named after the commonest class among its cases."""

from typing import Self

import numpy as np
from sklearn.base import BaseEstimator

from mushstat.arrays import Floats, Ints
from mushstat.design.matrix import ModelMatrix
from mushstat.methods.method import Grid, Parameter, Params, Training
from mushstat.methods.scikit_learn.adapter import Estimator, dummy_method
from mushstat.methods.scikit_learn.centres import find_centres, merge_duplicates, squared_distances

CLUSTERS_PER_CLASS = (1, 2, 4)
DEFAULT_STARTS = 10


class NamedClusters(BaseEstimator):  # type: ignore[misc]
    """Clusters found without the classes, and then named after them."""

    def __init__(self, k: int, starts: int, random_state: int = 0) -> None:
        self.k = k
        self.starts = starts
        self.random_state = random_state

    def fit(self, matrix: Floats, labels: Ints) -> Self:
        """Find at most as many clusters as there are distinct rows, and count their classes."""
        rows, position = merge_duplicates(matrix)
        k = min(self.k, len(rows))
        weights = np.bincount(position)
        (self.centres_,) = find_centres(rows, weights, [k], self.random_state, self.starts)
        distances = squared_distances(rows, self.centres_)[position]
        self.spread_ = distances.min(axis=1).mean() or 1.0
        self.tally_ = np.zeros((k, labels.max() + 1))
        np.add.at(self.tally_, (distances.argmin(axis=1), labels), 1)
        return self

    def decision_function(self, matrix: Floats) -> Floats:
        """For each class, how much farther its nearest cluster is than the nearest of all.

        A class that names no cluster has no such distance. It trails by its log odds against
        the majority in the nearest cluster, so that rows are still ranked.
        """
        distances = squared_distances(matrix, self.centres_) / self.spread_
        tally = self.tally_[distances.argmin(axis=1)] + 0.5
        scores = np.log(tally / tally.max(axis=1, keepdims=True))
        names = self.tally_.argmax(axis=1)
        for name in np.unique(names):
            scores[:, name] = distances.min(axis=1) - distances[:, names == name].min(axis=1)
        return np.asarray(scores)


def _build(params: Params, training: Training[ModelMatrix]) -> Estimator:
    return NamedClusters(params["k"], params["starts"], training.seed)


def _grid(training: Training[ModelMatrix], chosen: Grid) -> Grid:
    n_classes = training.counts.shape[1]
    sizes = {min(n_classes * each, training.x.n_rows) for each in CLUSTERS_PER_CLASS}
    return {"k": sorted(sizes), "starts": [DEFAULT_STARTS]}


KMEANS = dummy_method(
    "kmeans",
    "k-means clusters, each named after its commonest training class",
    _build,
    _grid,
    Parameter("k", "whole", low=1, simpler="low", meaning="number of clusters"),
    Parameter("starts", "whole", low=1),
    title="k-means",
)
