"""The double-or-nothing bootstrap of counted cases, and metrics of its replicates.

A replicate takes each case, or each group, twice or not at all, on the toss of a coin. Weights
then have the classical bootstrap's mean and variance, a case costs one random bit, and the cases
left out are a second replicate. Metrics ignore the scale of the weights, so nothing is doubled.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import sparse

from mushstat.arrays import Floats, Ints
from mushstat.stats.agreement import Agreement, mean_defined, ratio
from mushstat.stats.concordance import Ranking, rank
from mushstat.stats.metrics import METRICS, ClassMetric, LossMetric, classify, events_of
from mushstat.stats.predictions import Predictions

WORD_BITS = 64
# A batch of replicates fits the processor's cache if it can, and stays in bounded memory.
CACHED_WEIGHTS, MOST_WEIGHTS, VECTOR_WIDTH = 2**18, 2**23, 32


@dataclass(frozen=True)
class Bootstrap:
    """How many replicates to draw, and the level of the intervals that they are for."""

    n_boot: int
    level: float
    seed: int

    def draws(self, count: Ints, group: Ints | None) -> Iterator[Floats]:
        """Batches of replicates: the cases drawn, by cell and replicate."""
        rng = np.random.default_rng(self.seed)
        width = max(CACHED_WEIGHTS // len(count), VECTOR_WIDTH)
        width = max(min(width, MOST_WEIGHTS // len(count)), 1)
        for start in range(0, self.n_boot, width):
            size = min(width, self.n_boot - start)
            if group is None:
                yield _count_heads(rng, count, size)
            else:
                yield _toss(rng, group.max() + 1, size)[group] * count[:, None].astype(float)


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


@dataclass(frozen=True, eq=False)
class Scorer:
    """Scores predictions under any weights. What the weights leave alone is worked out once."""

    predictions: Predictions
    metrics: Sequence[str]
    threshold: float = 0.5

    def __call__(self, weights: Floats) -> Floats:
        """Values by metric and replicate, from cases by cell and replicate."""
        values, table = [], None
        for name in self.metrics:
            metric = METRICS[name]
            if isinstance(metric, ClassMetric):
                table = table or self.agreement(weights)
                values.append(metric.of(table))
            elif isinstance(metric, LossMetric):
                values.append(ratio(*self._losses[name] @ weights))
            else:
                values.append(mean_defined(np.array([r.areas(weights) for r in self._rankings])))
        return np.array(values)

    @cached_property
    def estimates(self) -> Floats:
        """Each metric's value on the cases as they are."""
        return self(self.predictions.count[:, None].astype(float))[:, 0]

    def agreement(self, weights: Floats) -> Agreement:
        """The confusion table of each replicate."""
        hits, actual, predicted = (self._tally @ weights).reshape(3, -1, weights.shape[1])
        return Agreement(hits, actual, predicted, self.predictions.positive)

    @cached_property
    def _rankings(self) -> list[Ranking]:
        cell, probability = self.predictions.entries()
        label, fold = self.predictions.y[cell], self.predictions.folds()
        events = events_of(self.predictions.positive, self.predictions.n_classes)
        return [
            rank(probability[:, e], label == e, cell, fold, self.predictions.count) for e in events
        ]

    @cached_property
    def _tally(self) -> sparse.csc_array:
        """Adds cells into the hits, the actual cases and the predicted cases of each class."""
        cell, probability = self.predictions.entries()
        label, n_classes = self.predictions.y[cell], self.predictions.n_classes
        predicted = classify(probability, self.predictions.positive, self.threshold)
        hit = predicted == label
        rows = np.concatenate([label[hit], n_classes + label, 2 * n_classes + predicted])
        columns = np.concatenate([cell[hit], cell, cell])
        shape = (3 * n_classes, len(self.predictions.count))
        return sparse.csc_array((np.ones(len(rows)), (rows, columns)), shape)

    @cached_property
    def _losses(self) -> dict[str, Floats]:
        """For each loss, two rows: a case's total over its predictions, and their number."""
        cell, probability = self.predictions.entries()
        truth = np.arange(len(cell)), self.predictions.y[cell]
        n_cells = len(self.predictions.count)
        made = np.bincount(cell, minlength=n_cells)
        return {
            name: np.array([np.bincount(cell, metric.of(probability)[truth], n_cells), made])
            for name in self.metrics
            if isinstance(metric := METRICS[name], LossMetric)
        }


def replicate(scorers: Sequence[Scorer], bootstrap: Bootstrap) -> Floats:
    """Values by metric and replicate, for scorers of the same cells under the same draws."""
    cells = scorers[0].predictions
    return np.hstack(
        [
            np.vstack([scorer(weights) for scorer in scorers])
            for weights in bootstrap.draws(cells.count, cells.group)
        ]
    )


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


def degrees_of_freedom(count: Ints, group: Ints | None) -> float:
    """One less than Kish's effective number of groups, and at least 1; infinite without groups."""
    if group is None:
        return np.inf
    sizes = np.bincount(group, count)
    return max(float(sizes.sum() ** 2 / (sizes @ sizes)) - 1, 1)
