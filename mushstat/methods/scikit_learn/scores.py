"""Probabilities for classifiers that give only scores."""

import numpy as np
from scipy.optimize import brentq
from scipy.special import softmax

from mushstat.arrays import Floats, Ints

# The slope's range, in log odds for a typical score. The floor keeps the order of the scores.
SLOPE_RANGE = (1e-3, 1e3)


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
