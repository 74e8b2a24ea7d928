"""k nearest neighbours, where every case tied with the k-th votes."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from mushstat.arrays import Floats, Ints
from mushstat.design.features import Features
from mushstat.methods.method import Grid, Method, Parameter, Params, Training, as_features
from mushstat.methods.neighbours.search import Neighbours, index_cases

SMALL_KS = (1, 3, 5, 7, 9, 15, 21)
MAX_LARGE_KS = 8
# The most distinct rows that a default k should have to visit.
MAX_ROWS_REACHED = 1_000
PILOT_CASES = 400


@dataclass(frozen=True, eq=False)
class NearestNeighbours:
    """The training cases, and the values of k to predict for."""

    neighbours: Neighbours
    ks: tuple[int, ...]

    def predict(self, x: Features) -> Floats:
        """Each class's share of the votes, by candidate, row and class."""
        votes = self.neighbours.votes(x, self.ks)
        return np.asarray(votes / (votes @ np.ones(votes.shape[2]))[..., None])


def fit_knn(training: Training[Features], candidates: Sequence[Params]) -> NearestNeighbours:
    """Index the cases. In R, ``class::knn(use.all = TRUE)`` on suitably scaled columns."""
    ks = tuple(candidate["k"] for candidate in candidates)
    return NearestNeighbours(index_cases(training.x, training.counts), ks)


def default_grid(training: Training[Features], chosen: Grid) -> Grid:
    """Small values of k, and large ones as far as the data are noisy enough to want them."""
    if "k" in chosen:
        return {}
    n_cases = int(training.counts.sum())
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
    """The k with the least log loss on a few cases of each class.

    Each is left out alone, unless there are groups or copies: then a third of those are.
    """
    alone = training.cases.unit is None
    kept, held = (training, training) if alone else training.hold_out(1 / 3)
    prior = held.counts.sum(axis=0) / held.counts.sum()
    labels = np.repeat(np.flatnonzero(prior), max(PILOT_CASES // len(prior), 1))
    rows = np.concatenate(
        [_spaced_cases(held.counts[:, c], n) for c, n in enumerate(np.bincount(labels))]
    )
    # A case that finds itself first looks one further, and gives up its own vote.
    votes = index_cases(kept.x, kept.counts).votes(held.x.take(rows), [k + alone for k in ks])
    own = votes[:, np.arange(len(rows)), labels] - alone
    # A little of the prior keeps the logarithm finite.
    share = 0.99 * own / (votes.sum(axis=2) - alone) + 0.01 * prior[labels]
    loss = -np.log(share) @ prior[labels]
    return ks[int(loss.argmin())]


def _spaced_cases(counts: Ints, n_cases: int) -> Ints:
    """The rows of evenly spaced cases."""
    ends = np.cumsum(counts)
    cases = (np.arange(n_cases) + 0.5) * ends[-1] / max(n_cases, 1)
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
)
