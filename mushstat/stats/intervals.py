"""Intervals for metrics that hold their level near a perfect score and with rare events.

A bootstrap cannot draw an error that the sample lacks. Clopper and Pearson's exact bound on a
proportion allows for that: it is a quantile of the beta distribution of the sample plus one more
error. Here every metric gets such a bound. Its beta distribution takes its variance from the
bootstrap, and adds the step by which one more case would move the metric.
"""

from dataclasses import dataclass, replace

import numpy as np
from scipy import special

from mushstat.arrays import Array, Floats, Ints
from mushstat.stats.agreement import Agreement, ratio
from mushstat.stats.bootstrap import Scorer, degrees_of_freedom
from mushstat.stats.metrics import METRICS, ClassMetric, LossMetric, classify, events_of
from mushstat.stats.predictions import Predictions

FEW_ERRORS = 5
SUREST = 1 - 1e-12


def clopper_pearson(events: Array, cases: Array, level: float) -> tuple[Floats, Floats]:
    """The exact interval for a proportion, as R's ``binom.test``; counts may be fractional."""
    tail, others = (1 - level) / 2, cases - events
    low = np.where(events > 0, special.betaincinv(events, others + 1, tail), 0)
    high = np.where(others > 0, special.betaincinv(events + 1, others, 1 - tail), 1)
    return low, high


def widened_level(level: float, count: Ints, group: Ints | None) -> float:
    """The level at which a normal interval is as wide as Student's for this many groups."""
    quantile = special.stdtrit(degrees_of_freedom(count, group), (1 + level) / 2)
    return float(min(2 * special.ndtr(quantile) - 1, SUREST))


def clump_size(events: Array, cases: Array, whole: Floats | float) -> Floats:
    """How many cases are worth one independent case, given the events and cases in each group.

    It is the design effect once many events have been seen. While there are none, or nothing
    else, whole groups might share their fate, and it is a group's size, `whole`.
    """
    rate = events.sum() / cases.sum()
    binomial = cases.sum() * rate * (1 - rate)
    design_effect = np.fmax(ratio(((events - rate * cases) ** 2).sum(), binomial), 1)
    return np.asarray((whole + binomial) / (1 + binomial / design_effect))


def within_limits(scorer: Scorer, values: Floats) -> Floats:
    """Values of the scorer's metrics, brought inside each metric's range."""
    return np.asarray(np.clip(values, *np.sort(_limits(scorer), axis=0)))


def _limits(scorer: Scorer) -> Floats:
    """Two rows: each metric's worst value and its best."""
    sure_of_first = np.eye(1, scorer.predictions.n_classes)
    limits = [
        (metric.of(sure_of_first)[0, 1], 0) if isinstance(metric, LossMetric) else (metric.worst, 1)
        for metric in (METRICS[name] for name in scorer.metrics)
    ]
    return np.array(limits, dtype=float).T


def intervals(scorer: Scorer, estimate: Floats, variance: Floats, level: float) -> Floats:
    """The lower and upper bounds of the scorer's metrics, given their bootstrap variances."""
    worst, best = _limits(scorer)
    span = best - worst
    merit, spread = (estimate - worst) / span, np.nan_to_num(variance) / span**2
    loss, gain = np.minimum(np.abs(one_case_steps(scorer) / span), [merit, 1 - merit])
    tail = (1 - widened_level(level, scorer.predictions.count, scorer.predictions.group)) / 2
    bounds = [
        estimate - span * _reach(merit, spread, loss, gain, tail),
        estimate + span * _reach(1 - merit, spread, gain, loss, tail),
    ]
    return within_limits(scorer, np.sort(bounds, axis=0))


def _reach(share: Floats, variance: Floats, down: Floats, up: Floats, tail: float) -> Floats:
    """How far below `share` its bound lies, where one more case moves it `down` or `up`.

    With few errors the added case is wholly adverse, as in Clopper and Pearson's bound. With many
    that would be too wide, and it tends to half of each kind, as in Jeffreys' interval.
    """
    errors = ratio(variance, np.maximum(down, up) ** 2)
    adverse = 0.5 + 0.5 * (FEW_ERRORS / np.fmax(errors, FEW_ERRORS)) ** 2
    weight = np.minimum(down + up, 0.5)  # For a proportion of n cases, 1 / (n + 1).
    mean = share - adverse * down + (1 - adverse) * up
    # Halves of n cases vary as if there were n - 3, and a beta distribution as if n + 1.
    spread = variance / (1 + 4 * weight) + adverse * down**2 + (1 - adverse) * up**2
    size = np.maximum(ratio(mean * (1 - mean), spread * (1 - weight) / (1 + weight)) - 1, 1)
    bound = special.betaincinv(mean * size, (1 - mean) * size, tail)
    return np.asarray(np.fmax(share - bound, 0))


@dataclass(frozen=True, eq=False)
class _Addition:
    """One more case, or clump of cases, of each of the two rarest classes."""

    classes: Array
    cases: Floats


def one_case_steps(scorer: Scorer) -> Floats:
    """How far one more wrong case, and one more right one, would move each metric."""
    predictions = scorer.predictions
    sizes = predictions.class_sizes
    rarest = np.argsort(np.where(sizes > 0, sizes, np.inf), kind="stable")[:2]
    added = _Addition(rarest, _clump_sizes(predictions, scorer.threshold)[rarest])
    tables = _with_one_more(
        scorer.agreement(predictions.count[:, None].astype(float)), added, sizes
    )
    steps = []
    for name, estimate in zip(scorer.metrics, scorer.estimates, strict=True):
        metric = METRICS[name]
        if isinstance(metric, ClassMetric):
            moved = np.fmax(np.array([-1, -1, 1, 1]) * (metric.of(tables) - estimate), 0)
            steps.append((moved[:2].max(), moved[2:].max()))
        elif isinstance(metric, LossMetric):
            weight = added.cases.max() / (sizes.sum() + added.cases.max())
            steps.append(
                (weight * max(_wrong_loss(predictions, metric), estimate), weight * estimate)
            )
        else:
            # A case that looks like another class is misordered in half of its pairs.
            averaged = np.count_nonzero(sizes[events_of(predictions.positive, len(sizes))])
            weight = (added.cases / (2 * averaged * sizes[rarest] + added.cases)).max()
            steps.append((weight * estimate, weight * (1 - estimate)))
    return np.array(steps).T


def _with_one_more(table: Agreement, added: _Addition, sizes: Floats) -> Agreement:
    """Four tables: either class taken for the other, then either class predicted rightly."""
    repeats = table.total / sizes.sum()
    one_more = np.eye(len(sizes))[:, added.classes]
    cases = np.tile(added.cases, 2) * repeats
    actual, predicted = one_more[:, [0, 1, 0, 1]], one_more[:, [1, 0, 0, 1]]
    return replace(
        table,
        hits=table.hits + cases * actual * predicted,
        actual=table.actual + cases * actual,
        predicted=table.predicted + cases * predicted,
    )


def _wrong_loss(predictions: Predictions, metric: LossMetric) -> float:
    """The mean loss if every case belonged to another class."""
    probability, counts = predictions.pooled()
    others = counts.sum(axis=1, keepdims=True) - counts
    return float((metric.of(probability) * others).sum() / others.sum())


def _clump_sizes(predictions: Predictions, threshold: float) -> Floats:
    """For each class, how many errors come together: one, unless there are groups."""
    if predictions.group is None:
        return np.ones(predictions.n_classes)
    cell, probability = predictions.entries()
    wrong = classify(probability, predictions.positive, threshold) != predictions.y[cell]
    errors = np.bincount(cell, wrong) / np.bincount(cell) * predictions.count
    kind = np.unique(
        predictions.group * predictions.n_classes + predictions.y, return_inverse=True
    )[1]
    alike = np.bincount(kind, predictions.count)[kind]
    squares = np.bincount(predictions.y, alike * predictions.count, predictions.n_classes)
    wrong_by_group, sizes = (
        np.bincount(predictions.group, values) for values in (errors, predictions.count)
    )
    return clump_size(
        wrong_by_group, sizes, whole=np.fmax(ratio(squares, predictions.class_sizes), 1)
    )
