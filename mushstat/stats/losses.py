"""The loss of each case under its prediction, for classes, numbers and counts."""

from collections.abc import Callable
from typing import TypeAlias

import numpy as np

from mushstat.arrays import Array, Floats, Ints
from mushstat.families.family import FAMILIES

SMALLEST_PROBABILITY = float(np.finfo(float).eps)

# From predictions by row and output, and each case's row and response, to each case's loss.
Loss: TypeAlias = Callable[[Floats, Ints, Array], Floats]


def squared_errors(mean: Floats, row: Ints, y: Array) -> Floats:
    """The loss of least squares."""
    return np.asarray((y - mean[..., 0].take(row, axis=-1)) ** 2)


def absolute_errors(mean: Floats, row: Ints, y: Array) -> Floats:
    """The loss that a median minimises."""
    return np.asarray(np.abs(y - mean[..., 0].take(row, axis=-1)))


def poisson_deviances(mean: Floats, row: Ints, y: Array) -> Floats:
    """The unit deviance. Where a mean of 0 is predicted, an event costs 70 and not infinity."""
    positive = np.maximum(mean[..., 0].take(row, axis=-1), SMALLEST_PROBABILITY)
    return np.maximum(FAMILIES["poisson"].deviance(y, positive), 0)


def log_losses(probability: Floats, row: Ints, y: Array) -> Floats:
    """Minus the log probability. As in scikit-learn, a sure miss costs 36 and not infinity."""
    given = np.clip(_of_class(probability, row, y), SMALLEST_PROBABILITY, 1)
    return np.asarray(0 - np.log(given, dtype=float))


def brier_losses(probability: Floats, row: Ints, y: Array) -> Floats:
    """Brier's loss: (1 - p)^2 for two classes, and the sum over classes for more."""
    given = _of_class(probability, row, y)
    if probability.shape[-1] == 2:
        return (1 - given) ** 2
    return np.asarray((1 - given) ** 2 + ((probability**2).sum(axis=-1)[..., row] - given**2))


def _of_class(probability: Floats, row: Ints, y: Array) -> Floats:
    flat = probability.reshape(*probability.shape[:-2], -1)
    return np.asarray(flat.take(row.astype(np.intp) * probability.shape[-1] + y, axis=-1))
