"""Naive Bayes: smoothed counts for factors and normals for numbers, or normals for everything."""

from collections.abc import Sequence
from typing import Self

import numpy as np
from scipy.special import softmax
from sklearn.base import BaseEstimator
from sklearn.naive_bayes import CategoricalNB, GaussianNB
from sklearn.preprocessing import StandardScaler

from mushstat.arrays import Floats, Ints
from mushstat.design.features import Features
from mushstat.design.matrix import dummy_matrix
from mushstat.methods.method import Grid, Method, Parameter, Params, Training, as_features
from mushstat.methods.scikit_learn.adapter import AdaptedModel, fit_estimator
from mushstat.methods.scikit_learn.dense import check_size

# Stands in for laplace=0, under which a row could be impossible in every class.
LEAST_LAPLACE = 1e-10


class MixedNaiveBayes(BaseEstimator):  # type: ignore[misc]
    """Joins scikit-learn's two forms. `n_levels` is by column, and 0 for a number."""

    def __init__(self, n_levels: Ints, laplace: float) -> None:
        self.n_levels = n_levels
        self.laplace = laplace

    def fit(self, matrix: Floats, labels: Ints) -> Self:
        """Count the factors' levels and fit normals to the numbers that vary."""
        sizes = np.bincount(labels)
        self.log_prior_ = np.log(sizes / sizes.sum())
        self.factors_ = self.n_levels > 0
        self.numbers_ = ~self.factors_ & (np.ptp(matrix, axis=0) > 0)
        if self.factors_.any():
            self.counts_ = CategoricalNB(
                alpha=max(self.laplace, LEAST_LAPLACE), min_categories=self.n_levels[self.factors_]
            ).fit(matrix[:, self.factors_], labels)
        if self.numbers_.any():
            # GaussianNB adds a share of the largest variance to all, which swamps small units.
            self.scaler_ = StandardScaler()
            numbers = self.scaler_.fit_transform(matrix[:, self.numbers_])
            self.normals_ = GaussianNB().fit(numbers, labels)
        return self

    def predict_proba(self, matrix: Floats) -> Floats:
        """The prior times both likelihoods, normalised."""
        joint = np.tile(self.log_prior_, (len(matrix), 1))
        if self.factors_.any():
            joint += self.counts_.predict_joint_log_proba(matrix[:, self.factors_])
            joint -= self.log_prior_
        if self.numbers_.any():
            numbers = self.scaler_.transform(matrix[:, self.numbers_])
            joint += self.normals_.predict_joint_log_proba(numbers) - self.log_prior_
        return np.asarray(softmax(joint, axis=1))


def _codes_and_numbers(features: Features) -> Floats:
    return np.array(features.values, dtype=float).reshape(-1, features.n_rows).T


def _dummies_and_numbers(features: Features) -> Floats:
    return dummy_matrix(features).dense()


def _grid(training: Training[Features], chosen: Grid) -> Grid:
    gaussian, columns = chosen.get("gaussian", [False]), training.x.layout.columns
    width = len(dummy_matrix(training.x).columns) if any(gaussian) else len(columns)
    check_size("naive_bayes", training.cases, width)
    counts_levels = not all(gaussian) and any(column.levels for column in columns)
    return {"laplace": [1.0, 0.1, 0.01] if counts_levels else [1.0], "gaussian": gaussian}


def _fit(training: Training[Features], candidates: Sequence[Params]) -> AdaptedModel[Features]:
    (params,) = candidates
    if params["gaussian"]:
        return fit_estimator("naive_bayes", GaussianNB(), training, _dummies_and_numbers)
    n_levels = np.array([len(column.levels) for column in training.x.layout.columns], dtype=int)
    estimator = MixedNaiveBayes(n_levels, params["laplace"])
    return fit_estimator("naive_bayes", estimator, training, _codes_and_numbers)


NAIVE_BAYES = Method(
    "naive_bayes",
    "Naive Bayes: smoothed counts for factors, normals for numbers",
    as_features,
    _grid,
    _fit,
    (
        Parameter("laplace", "real", simpler="high", meaning="cases added to every count"),
        Parameter("gaussian", "flag"),
    ),
    title="naive Bayes",
)
