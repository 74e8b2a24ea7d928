"""The nearest class centroid, on the columns that a lasso or elastic net selects."""

from collections import defaultdict
from typing import Self

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.linear_model import ElasticNet

from mushstat.arrays import Floats, Ints
from mushstat.design.matrix import ModelMatrix
from mushstat.methods.method import Grid, Parameter, Params, Training
from mushstat.methods.scikit_learn.adapter import Estimator, dummy_method
from mushstat.methods.scikit_learn.dense import learn_scaling
from mushstat.methods.scikit_learn.linear import class_indicators

SMALLEST_KEPT = 1e-5
DEFAULT_MIXTURE = 0.5
# The default penalties, as shares of the least that selects nothing.
PENALTY_SHARES = (0.7, 0.4, 0.2, 0.1, 0.05, 0.02, 0.01, 0.005, 0.002)


class SelectedCentroids(BaseEstimator):  # type: ignore[misc]
    """Selects columns by squared error on the 0/1 response, and takes class means on those.

    `twins` pairs the two dummies of each two-level factor. They say the same thing, so which one
    a lasso keeps is an accident, and both are kept if either is.
    """

    def __init__(self, penalty: float, mixture: float, twins: list[list[int]]) -> None:
        self.penalty = penalty
        self.mixture = mixture
        self.twins = twins

    def fit(self, matrix: Floats, labels: Ints) -> Self:
        """Select the columns and find the centroids."""
        net = ElasticNet(self.penalty, l1_ratio=self.mixture, precompute=True, max_iter=100_000)
        coefficients = np.atleast_2d(net.fit(matrix, class_indicators(labels)).coef_)
        self.kept_ = (np.abs(coefficients) > SMALLEST_KEPT).any(axis=0)
        for pair in self.twins:
            self.kept_[pair] = self.kept_[pair].any()
        selected, self.sizes_ = matrix[:, self.kept_], np.bincount(labels)
        self.centroids_ = [selected[labels == c].mean(axis=0) for c in range(len(self.sizes_))]
        return self

    def decision_function(self, matrix: Floats) -> Floats:
        """Minus the squared distance to each centroid; with no column kept, the log class sizes."""
        if not self.kept_.any():
            return np.tile(np.log(self.sizes_), (len(matrix), 1))
        selected = matrix[:, self.kept_]
        return -np.column_stack([((selected - c) ** 2).sum(axis=1) for c in self.centroids_])


def _twins(x: ModelMatrix) -> list[list[int]]:
    dummies = defaultdict(list)
    for position, column in enumerate(x.columns):
        if len(column.sources) == 1 and x.layout.columns[column.sources[0]].levels:
            dummies[column.sources].append(position)
    return [positions for positions in dummies.values() if len(positions) == 2]


def _build(params: Params, training: Training[ModelMatrix]) -> Estimator:
    return SelectedCentroids(params["penalty"], params.get("mixture", 1.0), _twins(training.x))


def _penalties(training: Training[ModelMatrix], chosen: Grid, mixture: float) -> list[float]:
    counts, weights = training.counts, training.counts.sum(axis=1)
    matrix = learn_scaling(training.x, weights, chosen["scale"][0])(training.x)
    residuals = counts - np.outer(weights, counts.sum(axis=0) / counts.sum())
    steepest = np.abs(matrix.T @ residuals).max(initial=0) / counts.sum()
    largest = max(steepest, SMALLEST_KEPT) / max(mixture, 0.001)
    return [float(f"{largest * share:.2g}") for share in PENALTY_SHARES]


def _lasso_grid(training: Training[ModelMatrix], chosen: Grid) -> Grid:
    return {"penalty": _penalties(training, chosen, mixture=1)}


def _elastic_net_grid(training: Training[ModelMatrix], chosen: Grid) -> Grid:
    mixtures = chosen.get("mixture", [DEFAULT_MIXTURE])
    return {"penalty": _penalties(training, chosen, max(mixtures)), "mixture": mixtures}


_PENALTY = Parameter("penalty", "real", low=1e-12, simpler="high", meaning="strength of shrinkage")

# Every column is scaled by default, as in glmnet, so that the penalty treats them alike.
LASSO_CENTROID = dummy_method(
    "lasso_centroid",
    "Nearest centroid on the columns that a lasso selects",
    _build,
    _lasso_grid,
    _PENALTY,
    scale_all=True,
    linear=True,
    title="the lasso centroid",
)
ELASTIC_NET_CENTROID = dummy_method(
    "elastic_net_centroid",
    "Nearest centroid on the columns that an elastic net selects",
    _build,
    _elastic_net_grid,
    _PENALTY,
    Parameter(
        "mixture", "real", high=1, simpler="high", meaning="the lasso's share of the penalty"
    ),
    scale_all=True,
    linear=True,
    title="the elastic-net centroid",
)
