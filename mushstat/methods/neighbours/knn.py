"""k nearest neighbours, where every case tied with the k-th votes."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from mushstat.arrays import Floats, Ints
from mushstat.design.cases import Cases
from mushstat.design.features import Features
from mushstat.methods.method import (
    ANY_OUTCOME,
    Grid,
    Method,
    Parameter,
    Params,
    Training,
    as_features,
)
from mushstat.methods.neighbours.search import Neighbours, index_cases
from mushstat.methods.targets import TargetScale, learn_targets

SMALL_KS = (1, 3, 5, 7, 9, 15, 21)
MAX_LARGE_KS = 8
# The most distinct rows that a default k should have to visit.
MAX_ROWS_REACHED = 1_000
PILOT_CASES = 400


@dataclass(frozen=True, eq=False)
class NearestNeighbours:
    """The training cases, and the values of k to predict for."""

    neighbours: Neighbours
    scale: TargetScale
    width: int
    ks: tuple[int, ...]

    def predict(self, x: Features) -> Floats:
        """Each class's share of the votes, or their mean, by candidate, row and output."""
        votes = self.neighbours.votes(x, self.ks)
        if self.width > 1:
            return np.asarray(votes / (votes @ np.ones(self.width))[..., None])
        total, weight = votes[..., :1], votes[..., 1:]
        return self.scale.means(self.scale.shrink(total / weight, weight), x.offset)


def fit_knn(training: Training[Features], candidates: Sequence[Params]) -> NearestNeighbours:
    """Index the cases. In R, ``class::knn(use.all = TRUE)`` on suitably scaled columns."""
    ks, width = tuple(candidate["k"] for candidate in candidates), training.outcome.width
    cases, scale = learn_targets(training)
    return NearestNeighbours(_index(training.x, cases, width), scale, width, ks)


def _index(x: Features, cases: Cases, width: int) -> Neighbours:
    """A row votes with its weight in each class, or with its weighted sum of y and its weight."""
    weight = cases.total_weight
    if width > 1:
        sums = np.bincount(cases.row * width + cases.y, weight, x.n_rows * width).reshape(-1, width)
    else:
        sums = np.column_stack(
            [np.bincount(cases.row, part) for part in (weight * cases.y, weight)]
        )
    return index_cases(x, np.bincount(cases.row, cases.count).astype(np.int64), sums)


def default_grid(training: Training[Features], chosen: Grid) -> Grid:
    """Small values of k, and large ones as far as the data are noisy enough to want them."""
    if "k" in chosen:
        return {}
    n_cases = int(training.cases.count.sum())
    reach = min(n_cases // 2, MAX_ROWS_REACHED * n_cases // training.x.n_rows)
    if training.x.n_rows > MAX_ROWS_REACHED:
        reach = min(reach, max(4 * _pilot_k(training, _ladder(reach)), 51))
    return {"k": _ladder(reach)}


def _ladder(reach: int) -> list[int]:
    """Odd values up to about `reach`: the small ones, then steps of a constant ratio."""
    ks = [k for k in SMALL_KS if k <= max(reach, 1)]
    n_large = min(int(np.log(max(reach / SMALL_KS[-1], 1)) / np.log(1.45)), MAX_LARGE_KS)
    large = np.geomspace(SMALL_KS[-1], max(reach, 1), n_large + 1)[1:]
    return ks + [int(float(f"{k:.2g}")) | 1 for k in large]


def _pilot_k(training: Training[Features], ks: list[int]) -> int:
    """The k with the least loss on a few cases.

    Each is left out alone, unless there are groups or copies: then a third of those are. A case
    that finds itself first looks one further, and gives up its own vote.
    """
    targets = replace(training, cases=learn_targets(training)[0])
    alone, width = training.cases.unit is None, training.outcome.width
    kept, held = (targets, targets) if alone else targets.hold_out(1 / 3)
    cases = held.cases.take(_pilot_lines(held.cases, width))
    votes = _index(kept.x, kept.cases, width).votes(held.x.take(cases.row), [k + alone for k in ks])
    weight = np.ones(len(cases)) if cases.weight is None else cases.weight
    own = alone * weight
    # Rounding can leave the others no weight, beside one that is 1e16 times theirs.
    others = np.maximum((votes.sum(axis=2) if width > 1 else votes[..., 1]) - own, 1e-16 * weight)
    if width == 1:
        loss = ((votes[..., 0] - own * cases.y) / others - cases.y) ** 2 @ weight
    else:
        prior = (np.bincount(held.cases.y, held.cases.count) / held.cases.count.sum())[cases.y]
        share = (votes[:, np.arange(len(cases)), cases.y] - own) / others
        # A little of the prior keeps the logarithm finite.
        loss = -np.log(0.99 * share + 0.01 * prior) @ (prior * weight)
    return ks[int(loss.argmin())]


def _pilot_lines(cases: Cases, width: int) -> Ints:
    """The lines of evenly spaced cases: as many of each class, where there are classes."""
    if width == 1:
        return _spaced_cases(cases.count, PILOT_CASES)
    each = max(PILOT_CASES // width, 1)
    by_class = (cases.count * (cases.y == label) for label in np.unique(cases.y))
    return np.concatenate([_spaced_cases(counts, each) for counts in by_class])


def _spaced_cases(counts: Ints, n_cases: int) -> Ints:
    """The lines of evenly spaced cases."""
    ends = np.cumsum(counts)
    cases = (np.arange(n_cases) + 0.5) * ends[-1] / n_cases
    return np.asarray(np.searchsorted(ends, cases))


KNN = Method(
    name="knn",
    description="k nearest neighbours, with every tied case voting",
    encode=as_features,
    default_grid=default_grid,
    fit=fit_knn,
    parameters=(Parameter("k", "whole", low=1, simpler="high", meaning="number of neighbours"),),
    path="k",
    title="k-nearest neighbours",
    outcomes=ANY_OUTCOME,
    extras=("offset", "weights"),
)
