"""The metrics. Each is a function of weighted sums over cases, so any weights can be scored."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from types import MappingProxyType
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from scipy import sparse

from mushstat.arrays import Array, Floats, Ints
from mushstat.errors import MushstatError, did_you_mean, listing, show
from mushstat.families.family import FAMILIES
from mushstat.stats import agreement
from mushstat.stats.agreement import Agreement, mean_defined, ratio
from mushstat.stats.concordance import concordance

SMALLEST_PROBABILITY = float(np.finfo(float).eps)
# Candidates are scored together in blocks of about this many predictions, which stay in cache.
BLOCK_SIZE = 2**15
# The share of the weight that a case is given, to find a derivative by a difference.
_NUDGE = 1e-7

# From predictions by row and output, and each case's row and response, to each case's loss.
Loss: TypeAlias = Callable[[Floats, Ints, Array], Floats]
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
    fold
        For each of those times, the model that made the prediction; None if there was one model.
    positive, threshold
        The event's position, or None for macro averages; and the cut-off on its probability.
    """

    metrics: Sequence[str]
    predicted: Floats
    row: Ints
    y: Array
    count: Ints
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
_SYNONYMS = {
    "auc": ("roc_auc", "auroc", "roc", "c_statistic", "c_index", "concordance"),
    "accuracy": ("acc",),
    "balanced_accuracy": ("bal_accuracy",),
    "precision": ("ppv", "positive_predictive_value", "pos_pred_value"),
    "recall": ("sensitivity", "sens", "tpr", "true_positive_rate"),
    "specificity": ("spec", "tnr", "true_negative_rate"),
    "npv": ("negative_predictive_value", "neg_pred_value"),
    "f1": ("f1_score", "f_score", "f_measure", "f_meas"),
    "f2": ("f2_score",),
    "mcc": ("matthews", "matthews_correlation", "matthews_corrcoef"),
    "kappa": ("kap", "cohen_kappa", "cohens_kappa"),
    "log_loss": ("mn_log_loss", "cross_entropy"),
    "brier": ("brier_score", "brier_class", "brier_score_loss"),
    "youden": ("youdens_j", "youden_j", "youden_index", "j", "j_index", "informedness"),
    "rmse": ("root_mean_squared_error", "root_mean_square_error", "rmsd"),
    "mae": ("mean_absolute_error",),
    "r_squared": ("r2", "r²", "r2_score", "rsq", "rsq_trad"),
    "deviance": ("poisson_deviance", "mean_poisson_deviance"),
}


def check_metric(value: object, options: Collection[str] = _SYNONYMS, purpose: str = "") -> str:
    """The name of the metric that `value` stands for, whatever its case and punctuation."""

    def letters(name: str) -> str:
        return "".join(filter(str.isalnum, name.casefold()))

    names = {each: name for name in options for each in (name, *_SYNONYMS.get(name, ()))}
    for spelling, name in names.items():
        if isinstance(value, str) and letters(value) == letters(spelling):
            return name
    raise MushstatError(
        f"metric must be one of {listing(options, most=30)}{purpose}; got {show(value)}."
        + did_you_mean(value, names)
    )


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
