"""Metrics of predicted classes. Each takes one confusion table, or a stack of them."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np
from scipy import sparse

from mushstat.arrays import Array, Floats, Ints

ROUNDING = 1e-11


def ratio(top: Array | float, bottom: Array | float) -> Floats:
    """`top` over `bottom`, and NaN where `bottom` is not above zero."""
    return np.asarray(top / np.where(np.greater(bottom, 0), bottom, np.nan))


def mean_defined(values: Floats) -> Floats:
    """The mean along the first axis of what is not NaN; NaN if nothing is left."""
    defined = ~np.isnan(values)
    return ratio(np.where(defined, values, 0).sum(axis=0), defined.sum(axis=0))


@dataclass(frozen=True, eq=False)
class Agreement:
    """The diagonal and margins of a confusion table, which are all that its metrics need.

    The first axis of each array is the class; any further axes stack tables.

    Attributes
    ----------
    hits
        Cases of the class that were predicted as it.
    actual
        Cases of the class.
    predicted
        Cases predicted as the class.
    positive
        The event's position, or None for macro averages.
    """

    hits: Floats
    actual: Floats
    predicted: Floats
    positive: int | None

    @classmethod
    def of(cls, table: Array, positive: int | None) -> Self:
        """From a table with the truth on its first axis and the prediction on its second."""
        table = table.astype(float)
        diagonal = np.arange(len(table))
        return cls(table[diagonal, diagonal], table.sum(axis=1), table.sum(axis=0), positive)

    @classmethod
    def of_tally(cls, sums: Floats, n_candidates: int, positive: int | None) -> Self:
        """Tables by candidate and weighting, from the product of `tally` and the weights."""
        hits, missed, predicted = sums.reshape(3, -1, n_candidates, sums.shape[1])
        return cls(hits, hits + missed, predicted, positive)

    def with_more(self, classes: Ints, cases: Floats) -> Self:
        """Four tables from one, with more cases: each of two classes mistaken, then each right."""
        one_more, cases = np.eye(len(self.hits))[:, None, classes], np.tile(cases, 2)
        actual, predicted = one_more[..., [0, 1, 0, 1]], one_more[..., [1, 0, 0, 1]]
        return replace(
            self,
            hits=self.hits + cases * actual * predicted,
            actual=self.actual + cases * actual,
            predicted=self.predicted + cases * predicted,
        )

    @cached_property
    def total(self) -> Floats:
        """The number of cases."""
        return np.asarray(self.actual.sum(axis=0))

    @cached_property
    def rejections(self) -> Floats:
        """Cases that neither are of the class nor were predicted as it."""
        return self.outside(self.actual + self.predicted - self.hits)

    def outside(self, cases: Floats) -> Floats:
        """All the cases but these. Where none is left, real weights may leave rounding."""
        rest = self.total - cases
        return np.asarray(rest * (rest > ROUNDING * self.total))

    def against_rest(self, top: Floats, bottom: Floats) -> Floats:
        """The positive class's ratio, or the mean over classes that are present and have one."""
        if self.positive is not None:
            return ratio(top[self.positive], bottom[self.positive])
        return mean_defined(ratio(top, bottom * (self.actual > 0)))


def tally(y: Ints, called: Ints, n_classes: int) -> sparse.csc_array:
    """The matrix that adds cases into each class's hits, misses and calls, for each candidate."""
    n_candidates, n = called.shape
    places, candidate = np.empty((n, n_candidates, 2), np.int32), np.arange(n_candidates)[:, None]
    places.T[0] = (y + n_classes * (called != y)) * n_candidates + candidate
    places.T[1] = called * n_candidates + (2 * n_classes * n_candidates + candidate)
    starts = np.arange(0, places.size + 1, 2 * n_candidates, dtype=np.int32)
    entries = np.ones(places.size), places.ravel(), starts
    return sparse.csc_array(entries, (3 * n_classes * n_candidates, n))


def accuracy(table: Agreement) -> Floats:
    """The share of cases predicted rightly."""
    return ratio(table.hits.sum(axis=0), table.total)


def balanced_accuracy(table: Agreement) -> Floats:
    """The mean of the classes' recalls. It needs cases of two classes."""
    mean = mean_defined(ratio(table.hits, table.actual))
    return np.where((table.actual > 0).sum(axis=0) > 1, mean, np.nan)


def youden(table: Agreement) -> Floats:
    """Youden's J, recall + specificity - 1: balanced accuracy, rescaled so that chance scores 0."""
    return youden_from(balanced_accuracy(table), (table.actual > 0).sum(axis=0))


def youden_from(balanced: Floats, n_classes: Array) -> Floats:
    """Youden's J for a balanced accuracy over so many classes."""
    return ratio(n_classes * balanced - 1, n_classes - 1)


def precision(table: Agreement) -> Floats:
    """TP / (TP + FP), the positive predictive value."""
    return table.against_rest(table.hits, table.predicted)


def recall(table: Agreement) -> Floats:
    """TP / (TP + FN), the sensitivity."""
    return table.against_rest(table.hits, table.actual)


def specificity(table: Agreement) -> Floats:
    """TN / (TN + FP)."""
    return table.against_rest(table.rejections, table.outside(table.actual))


def npv(table: Agreement) -> Floats:
    """TN / (TN + FN), the negative predictive value."""
    return table.against_rest(table.rejections, table.outside(table.predicted))


def f1(table: Agreement) -> Floats:
    """2 TP / (2 TP + FN + FP)."""
    return table.against_rest(2 * table.hits, table.actual + table.predicted)


def f2(table: Agreement) -> Floats:
    """5 TP / (5 TP + 4 FN + FP): a miss costs four false alarms."""
    return table.against_rest(5 * table.hits, 4 * table.actual + table.predicted)


def mcc(table: Agreement) -> Floats:
    """Matthews' correlation between truth and prediction; Gorodkin's for more classes."""
    actual, predicted = (
        (margin * table.outside(margin)).sum(axis=0) for margin in (table.actual, table.predicted)
    )
    return np.clip(ratio(_beyond_chance(table), np.sqrt(actual * predicted)), -1, 1)


def kappa(table: Agreement) -> Floats:
    """Cohen's kappa: (accuracy - chance) / (1 - chance)."""
    chance_errors = (table.actual * table.outside(table.predicted)).sum(axis=0)
    return np.clip(ratio(_beyond_chance(table), chance_errors), -1, 1)


def _beyond_chance(table: Agreement) -> Floats:
    """Accuracy less the accuracy of chance, times the squared number of cases."""
    return np.asarray((table.hits * table.total - table.actual * table.predicted).sum(axis=0))
