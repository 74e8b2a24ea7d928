"""The metrics. Each is a function of weighted sums over cases, so any weights can be scored."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from types import MappingProxyType
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from scipy import sparse

from mushstat.arrays import Array, Floats, Ints
from mushstat.stats import agreement
from mushstat.stats.agreement import Agreement, mean_defined, ratio
from mushstat.stats.concordance import concordance
from mushstat.stats.losses import (
    Loss,
    absolute_errors,
    brier_losses,
    log_losses,
    poisson_deviances,
    squared_errors,
)

# Candidates are scored together in blocks of about this many predictions, which stay in cache.
BLOCK_SIZE = 2**15
# The share of the weight that a case is given, to find a derivative by a difference.
_NUDGE = 1e-7

# From weights by case and weighting, to what a metric needs, by candidate and weighting.
Summary: TypeAlias = Callable[[Floats], Any]


@dataclass(frozen=True, eq=False)
class Scorer:
    """Scores candidates' predictions under any weights, preparing what it can only once.

    Attributes
    ----------
    predicted
        By candidate, row and output.
    row, y, case
        For each time that a case was predicted: its row of `predicted`, its response, and its
        place in `count`. The last is None if each case was predicted once, in order.
    count
        What each case counts for, with any sampling weight.
    fold
        For each of those times, the model that made the prediction; None if there was one model.
    positive, threshold
        The event's position, or None for macro averages; and the cut-off on its probability.
    """

    metrics: Sequence[str]
    predicted: Floats
    row: Ints
    y: Array
    count: Array
    positive: int | None
    threshold: float = 0.5
    case: Ints | None = None
    fold: Ints | None = None

    def __call__(self, weights: Floats) -> Floats:
        """Values by metric, candidate and weighting, from weights by case and weighting."""
        found = {key: summary(weights) for key, summary in self.summaries.items()}
        return np.array([metric.value(found[metric.summarise]) for metric in self.definitions])

    @cached_property
    def estimates(self) -> Floats:
        """Values by metric and candidate, for the cases as they are."""
        n_candidates, size = len(self.predicted), 1 + BLOCK_SIZE // len(self.y)
        if n_candidates <= size:
            return self(self.weights)[..., 0]
        blocks = np.split(self.predicted, range(size, n_candidates, size))
        return np.hstack([replace(self, predicted=block).estimates for block in blocks])

    @property
    def definitions(self) -> list["Metric"]:
        """The metrics that `metrics` names."""
        return [METRICS[name] for name in self.metrics]

    @cached_property
    def summaries(self) -> dict[object, Summary]:
        """What each `Metric.summarise` gives. Metrics of predicted classes share one."""
        return {key: key(self) for key in dict.fromkeys(m.summarise for m in self.definitions)}

    @property
    def weights(self) -> Floats:
        """The cases as they are, as one weighting."""
        return self.count[:, None].astype(float)

    @property
    def owner(self) -> Ints:
        """The case of each prediction."""
        return np.arange(len(self.y)) if self.case is None else self.case

    def by_case(self, values: Any) -> Any:
        """A matrix with a column for each prediction, summed into a column for each case."""
        if self.case is None:
            return values
        n = len(self.case)
        owners = (np.ones(n), self.case, np.arange(n + 1))
        return values @ sparse.csr_array(owners, (n, len(self.count)))


class Addition(NamedTuple):
    """So many more `cases` of two `classes`, in a sample whose classes have these `sizes`."""

    classes: Ints
    cases: Floats
    sizes: Floats


@dataclass(frozen=True)
class Metric(ABC):
    """A measure of predictions.

    Attributes
    ----------
    title, meaning
        Its name inside a sentence, and a gloss.
    sign
        1 if a larger value is better, else -1.
    has_units
        Whether its size depends on the response's units.
    """

    title: str
    meaning: str

    sign = 1
    has_units = False

    @abstractmethod
    def summarise(self, scorer: Scorer, /) -> Summary:
        """The weighted sums that it needs."""

    def value(self, sums: Any) -> Floats:
        """Its value by candidate and weighting; NaN where it is undefined."""
        return np.asarray(sums)

    def limits(self, n_outputs: int) -> tuple[float, float]:
        """Its worst value and its best."""
        return 0, 1

    def scale(self, value: float) -> float:
        """What a small difference from `value` is small against."""
        return abs(value) if self.has_units and value else 1

    def steps(self, scorer: Scorer, estimate: float, added: Addition) -> tuple[float, float]:
        """For classes: how far one more wrong case would move it, and one more right one."""
        raise NotImplementedError

    def influence(self, scorer: Scorer) -> Floats:
        """For means: how far one more of each case would move it, up to a common factor."""
        raise NotImplementedError


class _Auc(Metric):
    """The chance that an event outscores another case, a tie counting half."""

    def summarise(self, scorer: Scorer, /) -> Summary:
        cases = scorer.owner, scorer.fold, scorer.count
        by_class = [
            concordance(scorer.predicted[..., e].take(scorer.row, axis=1), scorer.y == e, *cases)
            for e in events_of(scorer.positive, scorer.predicted.shape[2])
        ]
        return lambda weights: mean_defined(np.array([areas(weights) for areas in by_class]))

    def steps(self, scorer: Scorer, estimate: float, added: Addition) -> tuple[float, float]:
        # A case that looks like another class is misordered in half of its pairs.
        classes, cases, sizes = added
        averaged = np.count_nonzero(sizes[events_of(scorer.positive, len(sizes))])
        weight = (cases / (2 * averaged * sizes[classes] + cases)).max()
        return weight * estimate, weight * (1 - estimate)


@dataclass(frozen=True)
class _ClassMetric(Metric):
    """A function `of` the confusion table, from `worst` to 1."""

    of: Callable[[Agreement], Floats]
    worst: float = 0

    @staticmethod
    def summarise(scorer: Scorer, /) -> Summary:
        called = classify(scorer.predicted, scorer.positive, scorer.threshold).take(scorer.row, 1)
        tally = scorer.by_case(agreement.tally(scorer.y, called, scorer.predicted.shape[2]))
        return lambda weights: Agreement.of_tally(tally @ weights, len(called), scorer.positive)

    def value(self, sums: Agreement) -> Floats:
        return self.of(sums)

    def limits(self, n_outputs: int) -> tuple[float, float]:
        return self.worst, 1

    def steps(self, scorer: Scorer, estimate: float, added: Addition) -> tuple[float, float]:
        table = scorer.summaries[self.summarise](scorer.weights)
        repeats = table.total.item() / added.sizes.sum()
        values = self.of(table.with_more(added.classes, added.cases * repeats))[0]
        moved = np.fmax(np.array([-1, -1, 1, 1]) * (values - estimate), 0)
        return moved[:2].max(), moved[2:].max()


@dataclass(frozen=True)
class _MeanLoss(Metric):
    """The mean of a `loss` over the cases, or a function of that and other such means."""

    loss: Loss
    sign = -1

    def terms(self, scorer: Scorer) -> list[Floats]:
        """What is summed, each by candidate and prediction: 1, the loss, and any more."""
        return [np.ones((1, len(scorer.y))), self.loss(scorer.predicted, scorer.row, scorer.y)]

    def summarise(self, scorer: Scorer, /) -> Summary:
        # A product for each candidate, so that equal candidates get exactly equal scores.
        terms = [np.ascontiguousarray(scorer.by_case(t))[:, None] for t in self.terms(scorer)]
        return lambda weights: [(term @ weights)[:, 0] for term in terms]

    def value(self, sums: list[Floats]) -> Floats:
        return ratio(sums[1], sums[0])

    def influence(self, scorer: Scorer) -> Floats:
        terms = [scorer.by_case(term)[0] for term in self.terms(scorer)]
        sums = [term @ scorer.count / scorer.count.sum() for term in terms]
        moved = [total + _NUDGE * term for total, term in zip(sums, terms, strict=True)]
        return np.asarray(self.value(moved) - self.value(sums))


class _ProbabilityLoss(_MeanLoss):
    """A loss of probabilities, which is at its worst for a sure miss."""

    def limits(self, n_outputs: int) -> tuple[float, float]:
        return float(self.loss(np.eye(1, n_outputs), np.array(0), np.array(1))), 0

    def steps(self, scorer: Scorer, estimate: float, added: Addition) -> tuple[float, float]:
        classes = np.arange(len(added.sizes))
        others = scorer.count[scorer.owner, None] * (scorer.y[:, None] != classes)
        losses = self.loss(scorer.predicted[0], scorer.row[:, None], classes)
        weight = added.cases.max() / (added.sizes.sum() + added.cases.max())
        return weight * max(np.average(losses, weights=others), estimate), weight * estimate


class _MeanError(_MeanLoss):
    """A loss of predicted means, which has no worst."""

    has_units = True

    def limits(self, n_outputs: int) -> tuple[float, float]:
        return np.inf, 0


class _RootMeanError(_MeanError):
    def value(self, sums: list[Floats]) -> Floats:
        return np.sqrt(super().value(sums))


class _RSquared(_MeanLoss):
    """1 - SSE / SST, where SST is about the mean of the cases that are scored."""

    sign = 1

    def terms(self, scorer: Scorer) -> list[Floats]:
        # Centring keeps the digits of a response that lies far from 0.
        centred = scorer.y[None] - np.average(scorer.y, weights=scorer.count[scorer.owner])
        return [*super().terms(scorer), centred, centred**2]

    def value(self, sums: list[Floats]) -> Floats:
        n, errors, total, squares = sums
        spread = squares - total * ratio(total, n)
        return 1 - ratio(errors, spread * (spread > 1e-12 * squares))

    def limits(self, n_outputs: int) -> tuple[float, float]:
        return -np.inf, 1


METRICS: Mapping[str, Metric] = MappingProxyType(
    {
        "auc": _Auc("AUC", "Chance that a positive case is ranked above a negative one"),
        "accuracy": _ClassMetric(
            "accuracy", "Share of cases classified correctly", agreement.accuracy
        ),
        "balanced_accuracy": _ClassMetric(
            "balanced accuracy",
            "Accuracy if the classes were equally common",
            agreement.balanced_accuracy,
        ),
        "precision": _ClassMetric(
            "precision", "Share of positive calls that are right", agreement.precision
        ),
        "recall": _ClassMetric(
            "recall", "Share of positive cases found (sensitivity)", agreement.recall
        ),
        "specificity": _ClassMetric(
            "specificity", "Share of negative cases cleared", agreement.specificity
        ),
        "npv": _ClassMetric(
            "negative predictive value", "Share of negative calls that are right", agreement.npv
        ),
        "f1": _ClassMetric("F1", "Harmonic mean of precision and recall", agreement.f1),
        "f2": _ClassMetric("F2", "As F1, with more weight on recall", agreement.f2),
        "mcc": _ClassMetric(
            "Matthews correlation", "Correlation of prediction with truth", agreement.mcc, worst=-1
        ),
        "kappa": _ClassMetric(
            "Cohen's kappa", "Agreement beyond chance", agreement.kappa, worst=-1
        ),
        "log_loss": _ProbabilityLoss(
            "log loss", "Error of the probabilities; lower is better", log_losses
        ),
        "brier": _ProbabilityLoss(
            "Brier score", "Squared error of the probabilities; lower is better", brier_losses
        ),
        "youden": _ClassMetric(
            "Youden's J", "Recall plus specificity, less 1", agreement.youden, worst=-1
        ),
        "rmse": _RootMeanError("RMSE", "Root mean squared error; lower is better", squared_errors),
        "mae": _MeanError("mean absolute error", "Average miss; lower is better", absolute_errors),
        "r_squared": _RSquared("R²", "Share of the variance that is predicted", squared_errors),
        "deviance": _MeanError(
            "mean Poisson deviance",
            "Error of the expected counts; lower is better",
            poisson_deviances,
        ),
        "mse": _MeanError("mean squared error", "The square of the RMSE", squared_errors),
    }
)
# Those that depend on a cut-off, by name.
OF_CALLS = {name: m for name, m in METRICS.items() if isinstance(m, _ClassMetric)}


def classify(probability: Floats, positive: int | None, threshold: float = 0.5) -> Ints:
    """Each row's class: positive from `threshold` up, or the first likeliest of more than two.

    It is -1 for a row of NaN.
    """
    if positive is None:
        chosen = np.asarray(probability.argmax(axis=-1))
    else:
        chosen = np.where(probability[..., positive] >= threshold, positive, 1 - positive)
    return np.where(np.isnan(probability[..., 0]), -1, chosen)


def events_of(positive: int | None, n_classes: int) -> range:
    """The classes that are set against the rest: the positive one, or each of more than two."""
    return range(n_classes) if positive is None else range(positive, positive + 1)
