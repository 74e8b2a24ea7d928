"""The one adapter that makes a scikit-learn classifier a method: a user's own, or a built-in."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, Generic, TypeAlias

import numpy as np
from scipy.optimize import brentq
from scipy.special import softmax
from sklearn.base import BaseEstimator, clone, is_classifier
from sklearn.dummy import DummyClassifier

from mushstat.arrays import Floats, Ints
from mushstat.design.matrix import INTERCEPT, MatrixColumn, ModelMatrix, dummy_matrix
from mushstat.errors import MushstatError, show
from mushstat.methods.method import Grid, Method, Model, Parameter, Params, Training, X
from mushstat.methods.scikit_learn.dense import (
    SCALE,
    Scaling,
    check_size,
    learn_scaling,
    scale_values,
    shuffle_cases,
)
from mushstat.outcomes.classes import Classes

Estimator: TypeAlias = Any
Build: TypeAlias = Callable[[Params, Training[ModelMatrix]], Estimator]
Defaults: TypeAlias = Callable[[Training[ModelMatrix], Grid], Grid]

# Rows are written out this many at a time, so that predicting needs bounded memory.
BATCH_ROWS = 20_000
# The slope's range, in log odds for a typical score. The floor keeps the order of the scores.
SLOPE_RANGE = (1e-3, 1e3)


@dataclass(frozen=True, eq=False)
class AdaptedModel(Generic[X]):
    """A fitted scikit-learn classifier.

    Attributes
    ----------
    to_matrix
        Writes rows out as the estimator takes them.
    present
        The classes that had cases, which the estimator knows as 0, 1, ...
    slope
        Turns scores into probabilities; None where the estimator has its own.
    """

    name: str
    estimator: Estimator
    to_matrix: Callable[[X], Floats]
    present: Ints
    n_classes: int
    slope: float | None = None

    def predict(self, x: X) -> Floats:
        """Probabilities by candidate, row and class."""
        probabilities = np.zeros((1, x.n_rows, self.n_classes))
        for start in range(0, x.n_rows, BATCH_ROWS):
            rows = np.arange(start, min(start + BATCH_ROWS, x.n_rows))
            with _as_input_fault(self.name):
                batch = self._probabilities(self.to_matrix(x.take(rows)))
            probabilities[0][np.ix_(rows, self.present)] = batch
        return probabilities

    def logits(self, matrix: Floats) -> Floats:
        """The log probabilities of an estimator with scores, up to a constant in each row."""
        return (self.slope or 1.0) * by_class(self.estimator.decision_function(matrix))

    def _probabilities(self, matrix: Floats) -> Floats:
        if self.slope is not None:
            return to_probabilities(self.estimator.decision_function(matrix), self.slope)
        given = np.asarray(self.estimator.predict_proba(matrix), dtype=float)
        totals = given.sum(axis=1, keepdims=True)
        if not (totals > 0).all():
            raise ValueError("it gave some rows no probabilities")
        return np.asarray(given / totals)


def fit_estimator(
    name: str, estimator: Estimator, training: Training[X], to_matrix: Callable[[X], Floats]
) -> AdaptedModel[X]:
    """Seed `estimator` and fit it to the cases, in a seeded shuffle."""
    present = np.flatnonzero(training.counts.sum(axis=0))
    counts, matrix = training.counts[:, present], to_matrix(training.x)
    if len(present) == 1 or not np.ptp(matrix, axis=0).any():
        estimator = DummyClassifier()  # Only the class shares can be learnt.
    cases = training.cases
    order = shuffle_cases(cases.count, np.random.default_rng(training.seed))
    model = AdaptedModel(name, estimator, to_matrix, present, training.counts.shape[1])
    with _as_input_fault(name):
        _seed(estimator, training.seed)
        estimator.fit(matrix[cases.row[order]], np.searchsorted(present, cases.y[order]))
        if hasattr(estimator, "predict_proba"):
            return model
        return replace(model, slope=learn_slope(_scores(estimator, matrix, len(present)), counts))


def dummy_method(
    name: str,
    description: str,
    build: Build,
    defaults: Defaults,
    *parameters: Parameter,
    title: str,
    scale_all: bool = False,
    linear: bool = False,
) -> Method[ModelMatrix]:
    """A built-in method that gives one dummy for each level, scaled as asked, to an estimator.

    `defaults` is given the user's values, with `scale` always among them. Unless the user chose
    it, `scale` is True with `scale_all`, and otherwise suits the columns. A `linear` estimator's
    scores give the model coefficients.
    """
    default_grid = partial(_built_in_grid, name, defaults, scale_all)
    fit = partial(_fit_built_in, name, build, linear)
    return Method(
        name, description, dummy_matrix, default_grid, fit, (*parameters, SCALE), title=title
    )


def wrap_classifier(estimator: Estimator) -> Method[ModelMatrix]:
    """A user's classifier or pipeline as a method, named after its class.

    It is cloned, any ``random_state`` left at None takes the fit's seed, and every name in its
    ``get_params()`` can be tuned. It is given an array with one dummy for each level, and the
    classes as 0, 1, ... in level order.
    """
    _check_classifier(estimator)
    name = type(estimator).__name__
    with _as_input_fault(name):
        template = clone(estimator)
    return Method(
        name,
        f"scikit-learn classifier {' '.join(repr(template).split())}",
        dummy_matrix,
        partial(_wrapped_grid, name),
        partial(_fit_wrapped, name, template),
        tuple(Parameter(parameter, "any") for parameter in template.get_params()),
    )


def _built_in_grid(
    name: str, defaults: Defaults, scale_all: bool, training: Training[ModelMatrix], chosen: Grid
) -> Grid:
    check_size(name, training.cases, len(training.x.columns))
    scale = {
        "scale": scale_values(training.x, {"scale": [True], **chosen} if scale_all else chosen)
    }
    return {**scale, **defaults(training, {**chosen, **scale})}


def _fit_built_in(
    name: str,
    build: Build,
    linear: bool,
    training: Training[ModelMatrix],
    candidates: Sequence[Params],
) -> Model[ModelMatrix]:
    (params,) = candidates
    scaling = learn_scaling(training.x, training.counts.sum(axis=1), params["scale"])
    model = fit_estimator(name, build(params, training), training, scaling)
    if not linear or isinstance(model.estimator, DummyClassifier):
        return model
    return LinearModel(model, model.logits, training.x.columns, scaling, training.outcome.positive)


def _wrapped_grid(name: str, training: Training[ModelMatrix], chosen: Grid) -> Grid:
    check_size(name, training.cases, len(training.x.columns))
    return {}


def _fit_wrapped(
    name: str, template: Estimator, training: Training[ModelMatrix], candidates: Sequence[Params]
) -> AdaptedModel[ModelMatrix]:
    (params,) = candidates
    with _as_input_fault(name):
        # A grid's values may be estimators themselves, which folds must not share.
        estimator = clone(template).set_params(**clone(dict(params), safe=False))
    _renumber_class_weights(estimator, training.outcome, training.counts)
    return fit_estimator(name, estimator, training, ModelMatrix.dense)


def _check_classifier(estimator: Estimator) -> None:
    if isinstance(estimator, type):
        raise MushstatError(
            f"method was given the class {estimator.__name__}. Give an instance: "
            f"{estimator.__name__}()."
        )
    if not isinstance(estimator, BaseEstimator) or not is_classifier(estimator):
        raise MushstatError(
            f"method={show(estimator)} is not a scikit-learn classifier. Give a classifier, a "
            "pipeline that ends in one, or a name from list_methods()."
        )
    if not hasattr(estimator, "predict_proba") and not hasattr(estimator, "decision_function"):
        raise MushstatError(
            f"method={show(estimator)} gives neither probabilities nor scores, so its cases "
            "cannot be ranked. Give a classifier with predict_proba or decision_function."
        )


def _settings_named(estimator: Estimator, name: str) -> dict[str, Any]:
    """The parameters of that name, at any depth of a pipeline or ensemble."""
    return {k: v for k, v in estimator.get_params().items() if k.rpartition("__")[2] == name}


def _seed(estimator: Estimator, seed: int) -> None:
    unseeded = [k for k, v in _settings_named(estimator, "random_state").items() if v is None]
    estimator.set_params(**dict.fromkeys(unseeded, seed))


def _renumber_class_weights(estimator: Estimator, outcome: Classes, counts: Ints) -> None:
    """Restate weights that are keyed by the user's labels in the numbers that it will see."""
    present = [outcome.classes[c] for c in np.flatnonzero(counts.sum(axis=0))]
    for key, weights in _settings_named(estimator, "class_weight").items():
        if isinstance(weights, dict) and set(weights) <= set(outcome.classes):
            renumbered = {number: weights.get(label, 1) for number, label in enumerate(present)}
            estimator.set_params(**{key: renumbered})


def _scores(estimator: Estimator, matrix: Floats, n_classes: int) -> Floats:
    scores = np.asarray(estimator.decision_function(matrix), dtype=float)
    shapes = _settings_named(estimator, "decision_function_shape").values()
    if n_classes > 2 and (scores.shape[1:] != (n_classes,) or "ovo" in shapes):
        raise ValueError("its decision_function must give one score for each class")
    return scores


@contextmanager
def _as_input_fault(name: str) -> Iterator[None]:
    """scikit-learn checks settings only when it meets the data, and reports faults as these."""
    try:
        yield
    except (ValueError, TypeError, AttributeError, LookupError, RuntimeError) as error:
        raise MushstatError(
            f"Method {name!r} failed: {str(error).rstrip('.')}. Check its settings and `grid`. "
            "It is given an array of numbers, with one dummy for each level."
        ) from error


def to_probabilities(scores: Floats, slope: float) -> Floats:
    """``softmax(slope * scores)`` by row; for two classes, ``expit(slope * score)``.

    With no intercept, the likeliest class is always the one with the highest score.
    """
    return np.asarray(softmax(slope * by_class(scores), axis=1))


def learn_slope(scores: Floats, counts: Ints) -> float:
    """The slope that best predicts counts by row and class: Platt scaling with no intercept.

    As in Platt's method, each class is credited with one case of every other, so that the slope
    stays finite where the scores separate the classes.
    """
    scores = by_class(scores)
    scores = scores - scores.max(axis=1, keepdims=True)
    weights = counts.sum(axis=1)
    typical = float(np.average(-scores.min(axis=1), weights=weights))
    if typical == 0:
        return 1.0
    doubt = 1 / (counts.sum(axis=0) + counts.shape[1])
    targets = counts * (1 - counts.shape[1] * doubt) + (counts @ doubt)[:, None]

    def gradient(log_slope: float) -> float:
        expected = weights[:, None] * to_probabilities(scores, np.exp(log_slope))
        return float(np.sum((expected - targets) * scores))

    low, high = np.log(np.array(SLOPE_RANGE) / typical)
    if gradient(low) >= 0:
        return float(np.exp(low))
    return float(np.exp(high if gradient(high) <= 0 else brentq(gradient, low, high)))


def by_class(scores: Floats) -> Floats:
    """A column for each class; scikit-learn gives two classes one score, the second's lead."""
    return np.column_stack([np.zeros(len(scores)), scores]) if scores.ndim == 1 else scores


@dataclass(frozen=True, eq=False)
class LinearModel:
    """`model`, whose probabilities are the softmax of `logits` of the scaled columns."""

    model: Model[ModelMatrix]
    logits: Callable[[Floats], Floats]
    columns: tuple[MatrixColumn, ...]
    scaling: Scaling
    positive: int | None

    def predict(self, x: ModelMatrix) -> Floats:
        """Probabilities by candidate, row and class."""
        return self.model.predict(x)

    def dummy_coefficients(self) -> tuple[tuple[MatrixColumn, ...], Floats]:
        """In the columns' own units. With more than two classes, each row sums to 0.

        They are read off a step along each column, which serves any pipeline of linear parts.
        """
        logits = self.logits(np.eye(len(self.columns) + 1)[:, 1:])
        slopes = (logits[1:] - logits[0]) / self.scaling.spread[:, None]
        values = np.vstack([logits[0] - self.scaling.centre @ slopes, slopes])
        if self.positive is None:
            return (INTERCEPT, *self.columns), values - values.mean(axis=1, keepdims=True)
        return (INTERCEPT, *self.columns), values[:, self.positive] - values[:, 1 - self.positive]
