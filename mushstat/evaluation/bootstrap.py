"""The double-or-nothing bootstrap of counted cases, and the intervals made from it.

A replicate takes each case, or each group, twice or not at all, on the toss of a coin. Weights
then have the classical bootstrap's mean and variance, a case costs one random bit, and the cases
left out are a second replicate. Metrics ignore the scale of the weights, so nothing is doubled.
Where a survey has strata, a replicate takes half of the units in each.

A bootstrap cannot draw an error that the sample lacks. Clopper and Pearson's exact bound on a
proportion allows for that: it is a quantile of the beta distribution of the sample plus one more
error. Every metric of classes gets such a bound. Its beta distribution takes its variance from the
bootstrap, and adds the step by which one more case would move the metric.

A metric of means has no worst value, and its losses are skewed. Its interval is Student's, on the
logarithm of its distance from a perfect score.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
from scipy import special

from mushstat.arrays import Floats, Ints
from mushstat.design.cases import Cases
from mushstat.evaluation.predictions import Predictions
from mushstat.stats.agreement import mean_defined, ratio
from mushstat.stats.intervals import clump_size, mean_reach, widened_level
from mushstat.stats.metrics import Addition, Scorer, classify
from mushstat.stats.weighted import effective_sizes

FEW_ERRORS = 5
WORD_BITS = 64
# A batch of replicates fits the processor's cache if it can, and stays in bounded memory.
CACHED_WEIGHTS, MOST_WEIGHTS, VECTOR_WIDTH = 2**18, 2**23, 32


@dataclass(frozen=True)
class Bootstrap:
    """How many replicates to draw, and the level of the intervals that they are for."""

    n_boot: int
    level: float
    seed: int

    def draws(self, cases: Cases) -> Iterator[Floats]:
        """Batches of replicates: the cases drawn, weighted, by case and replicate."""
        rng, count = np.random.default_rng(self.seed), cases.count
        group = None if cases.unit is None else np.unique(cases.unit, return_inverse=True)[1]
        design = None if cases.unit_strata is None else cases.design
        width = max(CACHED_WEIGHTS // len(count), VECTOR_WIDTH)
        width = max(min(width, MOST_WEIGHTS // len(count)), 1)
        for start in range(0, self.n_boot, width):
            size = min(width, self.n_boot - start)
            if design:
                drawn = design.half_samples(size, rng)
            elif group is None:
                drawn = _count_heads(rng, count, size)
            else:
                drawn = _toss(rng, group.max() + 1, size)[group] * count[:, None].astype(float)
            yield cases.weighted(drawn)

    def replicate(self, scorers: Sequence[Scorer], cases: Cases) -> Floats:
        """Each scorer's values under the same draws: a row for each metric and candidate."""
        batches = self.draws(cases)
        return np.hstack([np.vstack([row for s in scorers for row in s(w)]) for w in batches])


def _toss(rng: np.random.Generator, n_coins: int, size: int) -> Ints:
    octets = rng.integers(256, size=(n_coins, -(-size // 8)), dtype=np.uint8)
    return np.unpackbits(octets, axis=1, count=size)


def _count_heads(rng: np.random.Generator, count: Ints, size: int) -> Floats:
    """Binomial(count, 1/2). Counting random bits is many times quicker where a word holds them."""
    heads = _toss(rng, len(count), size).astype(float)
    few, many = (count > 1) & (count <= WORD_BITS), count > WORD_BITS
    words = rng.bit_generator.random_raw((few.sum(), size))
    heads[few] = np.bitwise_count(words >> (WORD_BITS - count[few, None]).astype(np.uint64))
    heads[many] = rng.binomial(count[many, None], 0.5, (many.sum(), size))
    return heads


def covariance(first: Floats, second: Floats) -> Floats:
    """The covariance along the last axis, over the replicates in which both are defined."""
    undefined = 0 * (first + second)
    left, right = ((side + undefined).T for side in (first, second))
    return mean_defined((left - mean_defined(left)) * (right - mean_defined(right)))


def fold_inflation(n_folds: int) -> int:
    """How many times more a mean over folds can vary than one over as many new cases.

    Each fold's model has learnt from the cases that the others are scored on. Such errors are
    correlated in pairs, which can double the variance.
    """
    return 2 if n_folds > 1 else 1


def intervals(
    predictions: Predictions, scorer: Scorer, estimate: Floats, variance: Floats, level: float
) -> Floats:
    """By metric: the estimate and its two bounds, all within the metric's range."""
    limits = np.transpose([m.limits(predictions.outcome.width) for m in scorer.definitions])
    estimate = np.clip(estimate, *np.sort(limits, axis=0))
    bound = _beta_bounds if predictions.outcome.kind == "classes" else _log_bounds
    bounds = np.sort(bound(predictions, scorer, estimate, variance, limits, level), axis=0)
    return np.column_stack([estimate, *np.clip(bounds, *np.sort(limits, axis=0))])


def steadied(scorer: Scorer, replicates: Floats) -> Floats:
    """Replicates of metrics of means, on the log scale but in the metrics' own units.

    A half of a small sample can have a wild R², which would swamp the variance of the rest.
    """
    best = np.array([[metric.limits(1)[1]] for metric in scorer.definitions])
    gap = scorer.estimates - best
    share = ratio(np.abs(replicates - best), np.abs(gap))
    return np.asarray(scorer.estimates + gap * np.log(np.where(share > 0, share, np.nan)))


def _log_bounds(
    predictions: Predictions,
    scorer: Scorer,
    estimate: Floats,
    variance: Floats,
    limits: Floats,
    level: float,
) -> Floats:
    cases, gap = predictions.cases, estimate - limits[1]
    if cases.count.sum() < 3:  # Halves of two cases show no spread in R².
        return np.full((2, len(gap)), np.nan)
    influences = (cases.weighted(-m.sign * m.influence(scorer)) for m in scorer.definitions)
    reach = [mean_reach(i, cases.count, cases.unit, level, cases.unit_strata) for i in influences]
    error = np.where(gap == 0, 0, ratio(np.sqrt(variance), np.abs(gap)))
    with np.errstate(over="ignore"):  # A few cases may leave no upper bound.
        return np.asarray(limits[1] + gap * np.exp(np.transpose(reach) * [[-1], [1]] * error))


def _beta_bounds(
    predictions: Predictions,
    scorer: Scorer,
    estimate: Floats,
    variance: Floats,
    limits: Floats,
    level: float,
) -> Floats:
    span = limits[1] - limits[0]
    merit, spread = (estimate - limits[0]) / span, np.nan_to_num(variance) / span**2
    loss, gain = np.minimum(np.abs(one_case_steps(predictions, scorer) / span), [merit, 1 - merit])
    cases = predictions.cases
    tail = (1 - widened_level(level, cases.represented, cases.unit, cases.unit_strata)) / 2
    down, up = _reach(merit, spread, loss, gain, tail), _reach(1 - merit, spread, gain, loss, tail)
    return np.asarray(estimate + span * np.array([-down, up]))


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


def one_case_steps(predictions: Predictions, scorer: Scorer) -> Floats:
    """How far one more wrong case of a rare class, and one more right one, move each metric."""
    sizes = predictions.class_sizes
    rarest = np.argsort(np.where(sizes > 0, sizes, np.inf), kind="stable")[:2]
    added = Addition(rarest, _clump_sizes(predictions, scorer)[rarest], sizes)
    pairs = zip(scorer.definitions, scorer.estimates[:, 0], strict=True)
    return np.transpose([metric.steps(scorer, estimate, added) for metric, estimate in pairs])


def _clump_sizes(predictions: Predictions, scorer: Scorer) -> Floats:
    """For each class, the weight of errors that come together: one case's, without groups."""
    cases, n_classes = predictions.cases, predictions.outcome.width
    weight, sizes = cases.represented, predictions.class_sizes
    single = np.nan_to_num(
        ratio(np.bincount(cases.y, cases.weighted(weight), n_classes), sizes), nan=1
    )
    if cases.unit is None:
        return single
    wrong = classify(scorer.predicted[0], scorer.positive, scorer.threshold)[scorer.row] != scorer.y
    errors = np.bincount(scorer.owner, wrong) / np.bincount(scorer.owner)
    kind = np.unique(cases.unit.astype(np.int64) * n_classes + cases.y, return_inverse=True)[1]
    squares = np.bincount(cases.y, np.bincount(kind, weight)[kind] * weight, n_classes)
    whole = np.fmax(ratio(squares, sizes * single), 1)
    effective = effective_sizes(cases.count, cases.sampling_weight)
    events, totals = (np.bincount(cases.unit, each) for each in (errors * effective, effective))
    return np.asarray(single * clump_size(events, totals, whole))
