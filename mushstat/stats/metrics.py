"""The table of metrics, and their values for probabilities given to counted cases."""

from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass
from types import MappingProxyType

import numpy as np

from mushstat.arrays import Array, Floats, Ints
from mushstat.errors import MushstatError, did_you_mean, listing, show
from mushstat.stats import agreement
from mushstat.stats.agreement import Agreement, mean_defined, ratio
from mushstat.stats.ranking import areas

SMALLEST_PROBABILITY = float(np.finfo(float).eps)
# Candidates are scored together in blocks of about this many probabilities, which stay in cache.
BLOCK_CELLS = 2**15


@dataclass(frozen=True)
class RankMetric:
    """A metric of the order in which probabilities put the cases, from `worst` to 1."""

    worst: float = 0
    sign: int = 1


@dataclass(frozen=True)
class ClassMetric:
    """A metric of predicted classes, from `worst` to 1."""

    of: Callable[[Agreement], Floats]
    worst: float = 0
    sign: int = 1


@dataclass(frozen=True)
class LossMetric:
    """A mean over cases. `of` gives the loss by row and true class, from probabilities."""

    of: Callable[[Floats], Floats]
    sign: int = -1


def log_losses(probability: Floats) -> Floats:
    """Minus the log probability. As in scikit-learn, a sure miss costs 36 and not infinity."""
    return np.asarray(0 - np.log(np.clip(probability, SMALLEST_PROBABILITY, 1), dtype=float))


def squared_errors(probability: Floats) -> Floats:
    """Brier's loss: (1 - p)^2 for two classes, and the sum over classes for more."""
    missed = (1 - probability) ** 2
    if probability.shape[-1] == 2:
        return missed
    squares = probability**2
    return np.asarray(missed + (squares.sum(axis=-1, keepdims=True) - squares))


METRICS: Mapping[str, RankMetric | ClassMetric | LossMetric] = MappingProxyType(
    {
        "auc": RankMetric(),
        "accuracy": ClassMetric(agreement.accuracy),
        "balanced_accuracy": ClassMetric(agreement.balanced_accuracy),
        "precision": ClassMetric(agreement.precision),
        "recall": ClassMetric(agreement.recall),
        "specificity": ClassMetric(agreement.specificity),
        "npv": ClassMetric(agreement.npv),
        "f1": ClassMetric(agreement.f1),
        "f2": ClassMetric(agreement.f2),
        "mcc": ClassMetric(agreement.mcc, worst=-1),
        "kappa": ClassMetric(agreement.kappa, worst=-1),
        "log_loss": LossMetric(log_losses),
        "brier": LossMetric(squared_errors),
        "youden": ClassMetric(agreement.youden, worst=-1),
    }
)
# The rows of a table of metrics. Youden's J would only restate balanced accuracy.
TABULATED = tuple(name for name in METRICS if name != "youden")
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
}


def check_metric(value: object, options: Collection[str] = METRICS) -> str:
    """The name of the metric that `value` stands for, whatever its case and punctuation."""

    def letters(name: str) -> str:
        return "".join(filter(str.isalnum, name.casefold()))

    names = {each: name for name in options for each in (name, *_SYNONYMS.get(name, ()))}
    for spelling, name in names.items():
        if isinstance(value, str) and letters(value) == letters(spelling):
            return name
    raise MushstatError(
        f"metric must be one of {listing(options, most=30)}; got {show(value)}."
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


def confusion_table(predicted: Ints, counts: Array) -> Floats:
    """The cases by true class and predicted class."""
    return np.array([np.bincount(predicted, cases, counts.shape[1]) for cases in counts.T])


def events_of(positive: int | None, n_classes: int) -> range:
    """The classes that are set against the rest: the positive one, or each of more than two."""
    return range(n_classes) if positive is None else range(positive, positive + 1)


def score(
    metric: str, probability: Floats, counts: Ints, positive: int | None, threshold: float = 0.5
) -> float:
    """One metric, or NaN where it is undefined.

    Parameters
    ----------
    probability, counts
        By row and class: what was predicted, and how many cases there are.
    positive
        The event's position. None gives the macro average over the classes that are present.
    """
    return float(score_each(metric, probability[None], counts, positive, threshold)[0])


def score_each(
    metric: str, stack: Floats, counts: Ints, positive: int | None, threshold: float = 0.5
) -> Floats:
    """`score` for each candidate in a stack of probabilities by candidate, row and class."""
    if not len(counts):
        return np.full(len(stack), np.nan)
    definition, size = METRICS[metric], 1 + BLOCK_CELLS // counts.size
    if isinstance(definition, ClassMetric):
        tables = [confusion_table(classify(each, positive, threshold), counts) for each in stack]
        return np.array([definition.of(Agreement.of(table, positive)) for table in tables])
    blocks = [stack[first : first + size] for first in range(0, len(stack), size)]
    if isinstance(definition, LossMetric):
        losses = [(definition.of(block) * counts).sum(axis=(1, 2)) for block in blocks]
        return ratio(np.concatenate(losses), counts.sum())
    totals = np.einsum("rc->r", counts)
    by_class = [
        np.concatenate([areas(b[..., e], counts[:, e], totals - counts[:, e]) for b in blocks])
        for e in events_of(positive, counts.shape[1])
    ]
    return mean_defined(np.array(by_class))
