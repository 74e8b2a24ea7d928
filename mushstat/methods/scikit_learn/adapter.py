"""The adapter that makes a scikit-learn classifier a method, with probabilities from its scores."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, Generic, TypeAlias

import numpy as np
from scipy.optimize import brentq
from scipy.special import softmax
from sklearn.dummy import DummyClassifier

from mushstat.arrays import Floats, Ints
from mushstat.design.matrix import INTERCEPT, MatrixColumn, ModelMatrix, dummy_matrix
from mushstat.errors import MushstatError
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
        for rows in batches(x.n_rows):
            with as_input_fault(self.name):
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


def batches(n_rows: int) -> Iterator[Ints]:
    """Runs of rows that cover `n_rows`."""
    return (np.arange(at, min(at + BATCH_ROWS, n_rows)) for at in range(0, n_rows, BATCH_ROWS))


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
    with as_input_fault(name):
        seed_estimator(estimator, training.seed)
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
    assert isinstance(training.outcome, Classes)
    return LinearModel(model, model.logits, training.x.columns, scaling, training.outcome.positive)


def settings_named(estimator: Estimator, name: str) -> dict[str, Any]:
    """The parameters of that name, at any depth of a pipeline or ensemble."""
    return {k: v for k, v in estimator.get_params().items() if k.rpartition("__")[2] == name}


def seed_estimator(estimator: Estimator, seed: int) -> None:
    """Set each ``random_state`` that was left at None."""
    unseeded = [k for k, v in settings_named(estimator, "random_state").items() if v is None]
    estimator.set_params(**dict.fromkeys(unseeded, seed))


def _scores(estimator: Estimator, matrix: Floats, n_classes: int) -> Floats:
    scores = np.asarray(estimator.decision_function(matrix), dtype=float)
    shapes = settings_named(estimator, "decision_function_shape").values()
    if n_classes > 2 and (scores.shape[1:] != (n_classes,) or "ovo" in shapes):
        raise ValueError("its decision_function must give one score for each class")
    return scores


@contextmanager
def as_input_fault(name: str) -> Iterator[None]:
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
