"""A user's own scikit-learn classifier or regressor as a method."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np
from sklearn.base import BaseEstimator, clone, is_classifier, is_regressor
from sklearn.dummy import DummyRegressor
from sklearn.pipeline import Pipeline
from sklearn.utils.validation import has_fit_parameter

from mushstat.arrays import Floats, Ints
from mushstat.design.matrix import ModelMatrix, dummy_matrix
from mushstat.errors import MushstatError, show
from mushstat.methods.method import Grid, Method, Model, Parameter, Params, Training
from mushstat.methods.scikit_learn.adapter import (
    Estimator,
    as_input_fault,
    batches,
    fit_estimator,
    seed_estimator,
    settings_named,
)
from mushstat.methods.scikit_learn.dense import check_size, shuffle_cases
from mushstat.methods.targets import TargetScale, learn_targets
from mushstat.outcomes.classes import Classes


@dataclass(frozen=True, eq=False)
class WrappedRegressor:
    """A fitted scikit-learn regressor."""

    name: str
    estimator: Estimator
    scale: TargetScale

    def predict(self, x: ModelMatrix) -> Floats:
        """Means by candidate, row and output."""
        fitted = np.empty(x.n_rows)
        with as_input_fault(self.name):
            for rows in batches(x.n_rows):
                fitted[rows] = np.ravel(self.estimator.predict(x.take(rows).dense()))
            if not np.isfinite(fitted).all():
                raise ValueError("it gave some rows no finite prediction")
        return self.scale.means(fitted[None, :, None], x.offset)


def wrap_estimator(estimator: Estimator) -> Method[ModelMatrix]:
    """A user's estimator or pipeline as a method, named after its class.

    It is cloned, any ``random_state`` left at None takes the fit's seed, and every name in its
    ``get_params()`` can be tuned. It is given an array with one dummy for each level, and classes
    as 0, 1, ... in level order.
    """
    _check_estimator(estimator)
    name, regresses = type(estimator).__name__, is_regressor(estimator)
    with as_input_fault(name):
        template = clone(estimator)
    role = "regressor" if regresses else "classifier"
    return Method(
        name,
        f"scikit-learn {role} {' '.join(repr(template).split())}",
        dummy_matrix,
        partial(_grid, name),
        partial(_fit, name, template),
        tuple(Parameter(parameter, "any") for parameter in template.get_params()),
        outcomes=("numbers", "counts") if regresses else ("classes",),
        extras=("offset", "weights") if regresses else (),
    )


def _check_estimator(estimator: Estimator) -> None:
    if isinstance(estimator, type):
        raise MushstatError(
            f"method was given the class {estimator.__name__}. Give an instance: "
            f"{estimator.__name__}()."
        )
    if isinstance(estimator, BaseEstimator) and is_regressor(estimator):
        return
    if not isinstance(estimator, BaseEstimator) or not is_classifier(estimator):
        raise MushstatError(
            f"method={show(estimator)} is not a scikit-learn classifier or regressor. Give one, a "
            "pipeline that ends in one, or a name from list_methods()."
        )
    if not hasattr(estimator, "predict_proba") and not hasattr(estimator, "decision_function"):
        raise MushstatError(
            f"method={show(estimator)} gives neither probabilities nor scores, so its cases "
            "cannot be ranked. Give a classifier with predict_proba or decision_function."
        )


def _grid(name: str, training: Training[ModelMatrix], chosen: Grid) -> Grid:
    check_size(name, training.cases, len(training.x.columns))
    return {}


def _fit(
    name: str, template: Estimator, training: Training[ModelMatrix], candidates: Sequence[Params]
) -> Model[ModelMatrix]:
    (params,) = candidates
    with as_input_fault(name):
        # A grid's values may be estimators themselves, which folds must not share.
        estimator = clone(template).set_params(**clone(dict(params), safe=False))
    if not isinstance(training.outcome, Classes):
        return _fit_regressor(name, estimator, training)
    _renumber_class_weights(estimator, training.outcome, training.counts)
    return fit_estimator(name, estimator, training, ModelMatrix.dense)


def _fit_regressor(
    name: str, estimator: Estimator, training: Training[ModelMatrix]
) -> WrappedRegressor:
    """Seed `estimator` and fit it to the cases, in a seeded shuffle."""
    cases, scale = learn_targets(training, centre=False)
    matrix = training.x.dense()
    if not np.ptp(cases.y) or not np.ptp(matrix, axis=0).any():
        estimator = DummyRegressor()  # Only the mean can be learnt.
    order = shuffle_cases(cases.count, np.random.default_rng(training.seed))
    weights = {} if cases.weight is None else {_weight_keyword(estimator): cases.weight[order]}
    with as_input_fault(name):
        seed_estimator(estimator, training.seed)
        estimator.fit(matrix[cases.row[order]], cases.y[order], **weights)
    return WrappedRegressor(name, estimator, scale)


def _weight_keyword(estimator: Estimator) -> str:
    """The argument of `fit` that takes weights. A pipeline's go to its last step."""
    if isinstance(estimator, Pipeline):
        step, last = estimator.steps[-1]
        return f"{step}__{_weight_keyword(last)}"
    if not has_fit_parameter(estimator, "sample_weight"):
        raise MushstatError(
            f"{type(estimator).__name__} has no sample_weight, which an exposure or weights other "
            "than counts need. Give a regressor that has, or use 'elastic_net', 'forest' or 'knn'."
        )
    return "sample_weight"


def _renumber_class_weights(estimator: Estimator, outcome: Classes, counts: Ints) -> None:
    """Restate weights that are keyed by the user's labels in the numbers that it will see."""
    present = [outcome.classes[c] for c in np.flatnonzero(counts.sum(axis=0))]
    for key, weights in settings_named(estimator, "class_weight").items():
        if isinstance(weights, dict) and set(weights) <= set(outcome.classes):
            renumbered = {number: weights.get(label, 1) for number, label in enumerate(present)}
            estimator.set_params(**{key: renumbered})
