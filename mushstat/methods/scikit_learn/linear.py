"""Classifiers from scikit-learn that are linear in the columns, or in random features of them."""

from typing import Self

import numpy as np
from sklearn.base import BaseEstimator, clone
from sklearn.compose import make_column_transformer
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.ensemble import IsolationForest
from sklearn.kernel_approximation import RBFSampler
from sklearn.linear_model import BayesianRidge, HuberRegressor, RidgeClassifier, SGDClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from mushstat.arrays import Floats, Ints
from mushstat.design.matrix import ModelMatrix
from mushstat.methods.method import Grid, Parameter, Params, Training
from mushstat.methods.scikit_learn.adapter import Estimator, dummy_method
from mushstat.methods.scikit_learn.dense import (
    check_size,
    column_variances,
    learn_scaling,
    scaled_columns,
)

# A direction with no variance within classes separates them perfectly. scikit-learn's default
# solver discards it; this much variance, on standardised columns, keeps it.
VARIANCE_FLOOR = 1e-8
HUBER_ITERATIONS = 5_000
# The isolation forest's own cut, which it uses for contamination="auto".
AUTO_NORMALITY = -0.5

_CONTAMINATION = Parameter("contamination", "real", high=0.5)
DEFAULT_COMPONENTS = 500
# The default values of gamma, as multiples of one over the columns' total variance.
GAMMA_MULTIPLES = (0.1, 0.3, 1.0)


def class_indicators(labels: Ints) -> Floats:
    """The 0/1 responses that stand for classes: one for two classes, else one for each."""
    indicators = np.eye(labels.max() + 1)[labels]
    return indicators[:, 1:] if indicators.shape[1] == 2 else indicators


class CutRegressor(BaseEstimator):  # type: ignore[misc]
    """A regression on the 0/1 response, cut at 0.5; for more classes, the highest of one each."""

    def __init__(self, regressor: BaseEstimator) -> None:
        self.regressor = regressor

    def fit(self, matrix: Floats, labels: Ints) -> Self:
        """Fit a copy of the regressor to each indicator."""
        self.fitted_ = [clone(self.regressor).fit(matrix, y) for y in class_indicators(labels).T]
        return self

    def decision_function(self, matrix: Floats) -> Floats:
        """How far each prediction lies above the cut."""
        scores = np.column_stack([fitted.predict(matrix) for fitted in self.fitted_]) - 0.5
        return np.asarray(scores[:, 0] if len(self.fitted_) == 1 else scores)


class Whitening(BaseEstimator):  # type: ignore[misc]
    """Uncorrelated columns of unit variance that span the same space as the given ones."""

    def fit(self, matrix: Floats, labels: Ints | None = None) -> Self:
        """Find the principal axes along which the rows vary."""
        variances, axes = np.linalg.eigh(np.atleast_2d(np.cov(matrix, rowvar=False)))
        varies = variances > 1e-10 * variances.max()
        self.rotation_ = axes[:, varies] / np.sqrt(variances[varies])
        return self

    def transform(self, matrix: Floats) -> Floats:
        """The rows on those axes."""
        return np.asarray(matrix @ self.rotation_)


class WithinCovariance(BaseEstimator):  # type: ignore[misc]
    """One class's covariance, times `correction`, shrunk towards the identity."""

    def __init__(self, correction: float, shrinkage: float) -> None:
        self.correction = correction
        self.shrinkage = shrinkage

    def fit(self, matrix: Floats) -> Self:
        """Estimate ``covariance_``."""
        deviations = matrix - matrix.mean(axis=0)
        covariance = self.correction * deviations.T @ deviations / len(matrix)
        ridge = max(self.shrinkage, VARIANCE_FLOOR) * np.eye(len(covariance))
        self.covariance_ = (1 - self.shrinkage) * covariance + ridge
        return self


class WithoutOutliers(BaseEstimator):  # type: ignore[misc]
    """A classifier fitted to the cases that an isolation forest keeps. It scores every row."""

    def __init__(
        self, classifier: BaseEstimator, contamination: float | str, random_state: int | None = None
    ) -> None:
        self.classifier = classifier
        self.contamination = contamination
        self.random_state = random_state

    def fit(self, matrix: Floats, labels: Ints) -> Self:
        """Drop the outliers, except where they are all that a class has, and fit."""
        if self.contamination != 0:
            forest = IsolationForest(random_state=self.random_state).fit(matrix)
            normality = forest.score_samples(matrix)
            if isinstance(self.contamination, str):
                kept = normality >= AUTO_NORMALITY
            else:
                kept = normality >= np.quantile(normality, self.contamination)
            kept |= ~np.isin(labels, labels[kept])
            matrix, labels = matrix[kept], labels[kept]
        self.fitted_ = clone(self.classifier).fit(matrix, labels)
        return self

    def decision_function(self, matrix: Floats) -> Floats:
        """The classifier's scores."""
        return np.asarray(self.fitted_.decision_function(matrix))


def _lda(params: Params, training: Training[ModelMatrix]) -> Estimator:
    by_class = training.counts.sum(axis=0)
    # MASS::lda pools on n less the number of classes, and scikit-learn on n.
    correction = by_class.sum() / max(by_class.sum() - np.count_nonzero(by_class), 1)
    covariance = WithinCovariance(correction, params["shrinkage"])
    lda = LinearDiscriminantAnalysis(solver="lsqr", covariance_estimator=covariance)
    return make_pipeline(StandardScaler(), lda)


def _lda_grid(training: Training[ModelMatrix], chosen: Grid) -> Grid:
    return {"shrinkage": [0.0]}


def _bayesian_ridge(params: Params, training: Training[ModelMatrix]) -> Estimator:
    return CutRegressor(BayesianRidge())


def _bayesian_ridge_grid(training: Training[ModelMatrix], chosen: Grid) -> Grid:
    return {}


def _huber(params: Params, training: Training[ModelMatrix]) -> Estimator:
    huber = HuberRegressor(epsilon=params["epsilon"], max_iter=HUBER_ITERATIONS)
    # On raw dummies the solver needs thousands of steps; on whitened ones, dozens.
    return make_pipeline(StandardScaler(), Whitening(), CutRegressor(huber))


def _huber_grid(training: Training[ModelMatrix], chosen: Grid) -> Grid:
    # A class with under about 1 / epsilon^2 of the cases is ignored as outliers.
    return {"epsilon": [1.35, 3.0, 10.0]}


def _passive_aggressive(params: Params, training: Training[ModelMatrix]) -> Estimator:
    online = SGDClassifier(loss="hinge", penalty=None, learning_rate="pa1", eta0=params["C"])
    # Scaled again once the outliers are gone, so that they do not set the scale.
    columns = scaled_columns(training.x, params["scale"])
    rescale = make_column_transformer((StandardScaler(), columns), remainder="passthrough")
    return WithoutOutliers(make_pipeline(rescale, online), params["contamination"])


def _passive_aggressive_grid(training: Training[ModelMatrix], chosen: Grid) -> Grid:
    for value in chosen.get("contamination", ()):
        if value != "auto":
            _CONTAMINATION.check(value)
    return {"C": [0.001, 0.01, 0.1], "contamination": [0.01]}


def _kernel_ridge(params: Params, training: Training[ModelMatrix]) -> Estimator:
    # RidgeClassifier regresses on -1/1 and cuts at 0, which is the same as 0/1 cut at 0.5.
    return make_pipeline(
        RBFSampler(gamma=params["gamma"], n_components=params["components"]),
        RidgeClassifier(alpha=params["penalty"]),
    )


def _kernel_ridge_grid(training: Training[ModelMatrix], chosen: Grid) -> Grid:
    components = chosen.get("components", [DEFAULT_COMPONENTS])
    check_size("kernel_ridge", training.cases, max(components))
    weights = training.counts.sum(axis=1)
    matrix = learn_scaling(training.x, weights, chosen["scale"][0])(training.x)
    variance = column_variances(matrix, weights).sum() or 1.0
    gammas = [float(f"{multiple / variance:.2g}") for multiple in GAMMA_MULTIPLES]
    return {"gamma": gammas, "penalty": [1.0], "components": components}


LDA = dummy_method(
    "lda",
    "Linear discriminant analysis",
    _lda,
    _lda_grid,
    Parameter("shrinkage", "real", high=1, simpler="high"),
    linear=True,
    title="the linear discriminant",
)
BAYESIAN_RIDGE = dummy_method(
    "bayesian_ridge",
    "Bayesian ridge regression on the 0/1 response, cut at 0.5",
    _bayesian_ridge,
    _bayesian_ridge_grid,
    linear=True,
    title="Bayesian ridge",
)
HUBER = dummy_method(
    "huber",
    "Huber's robust regression on the 0/1 response, cut at 0.5",
    _huber,
    _huber_grid,
    Parameter("epsilon", "real", low=1),
    linear=True,
    title="Huber regression",
)
PASSIVE_AGGRESSIVE = dummy_method(
    "passive_aggressive",
    "Passive-aggressive classifier, after an isolation forest drops training outliers",
    _passive_aggressive,
    _passive_aggressive_grid,
    Parameter("C", "real", low=1e-12, simpler="low"),
    Parameter("contamination", "any"),
    linear=True,
    title="the passive-aggressive model",
)


KERNEL_RIDGE = dummy_method(
    "kernel_ridge",
    "Ridge regression on random Fourier features of the Gaussian kernel, cut at 0.5",
    _kernel_ridge,
    _kernel_ridge_grid,
    Parameter("gamma", "real", simpler="low"),
    Parameter("penalty", "real", low=1e-12, simpler="high", meaning="strength of shrinkage"),
    Parameter("components", "whole", low=1, high=10_000, simpler="low"),
    title="kernel ridge",
)
