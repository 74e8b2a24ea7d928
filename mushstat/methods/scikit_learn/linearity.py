"""The coefficients of an estimator whose log odds are linear in its columns."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from mushstat.arrays import Floats
from mushstat.design.matrix import INTERCEPT, MatrixColumn, ModelMatrix
from mushstat.methods.method import Model
from mushstat.methods.scikit_learn.scaling import Scaling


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
