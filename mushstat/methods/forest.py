"""Breiman's random forest (R's ``ranger``, with ``probability = TRUE``)."""

import math
from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from typing import TypeVar

import numpy as np

from mushstat.arrays import Floats, Ints
from mushstat.design.features import Features, Layout
from mushstat.errors import MushstatError, listing
from mushstat.kernels import growing
from mushstat.kernels.walking import Trees
from mushstat.kernels.workspace import STATE, Limits
from mushstat.methods import cart
from mushstat.methods.contract import Grid, Method, Parameter, Params, Training, as_features

T = TypeVar("T")
R = TypeVar("R")

DEFAULT_TREES = 500
# Trees are grown in batches of about this many cells in all: few calls, and each one short.
BATCH_CELLS = 2**18
MAX_BATCH_TREES = 250
# Up to this many cases a cell, drawing each case is quicker than a binomial draw for each cell.
MAX_CASES_PER_CELL = 16
# Past this many distinct rows, small trial forests narrow the default grid.
MAX_ROWS_FOR_FULL_GRID = 1_000
TRIAL_TREES = 16


@dataclass(frozen=True, eq=False)
class ForestModel:
    """Trees in batches. A candidate is the first so many of them.

    Attributes
    ----------
    sizes
        Each candidate's number of trees.
    gains
        The first candidate's fall in impurity by column, averaged over its trees.
    """

    layout: Layout
    n_classes: int
    batches: tuple[Trees, ...]
    sizes: tuple[int, ...]
    gains: Floats
    threads: int

    def predict(self, x: Features) -> Floats:
        """The mean over trees of the class shares in each row's leaf."""
        shares = np.zeros((len(self.sizes), x.n_rows, self.n_classes))

        def fill(block: slice) -> None:
            ballot = cart.Ballot(x, block)
            for size, votes in zip(self.sizes, shares[:, block], strict=True):
                for trees in self._first(size):
                    ballot.add_votes(trees, votes)
                votes /= size

        _in_threads(fill, list(cart.blocks(x.n_rows)), self.threads)
        return shares

    def gini_decrease(self) -> Floats:
        """The first candidate's mean fall in Gini impurity, for each predictor."""
        return cart.by_predictor(self.layout, self.gains)

    def _first(self, n_trees: int) -> Iterable[Trees]:
        for trees in self.batches:
            if n_trees <= len(trees.roots):
                yield trees._replace(roots=trees.roots[:n_trees])
                return
            yield trees
            n_trees -= len(trees.roots)


def _in_threads(job: Callable[[T], R], items: Sequence[T], threads: int) -> list[R]:
    if min(threads, len(items)) <= 1:
        return [job(item) for item in items]
    with ThreadPoolExecutor(threads) as pool:
        return list(pool.map(job, items))


def _bootstrap(counts: Ints) -> Callable[[np.random.Generator, int], Ints]:
    """A function that redraws the cases so many times, giving the counts by draw and cell."""
    n_cases = int(counts.sum())
    if n_cases > MAX_CASES_PER_CELL * len(counts):
        return lambda random, n_trees: random.multinomial(n_cases, counts / n_cases, n_trees)
    cell_of_case = np.repeat(np.arange(len(counts), dtype=np.uint32), counts)

    def draw_cases(random: np.random.Generator, n_trees: int) -> Ints:
        weights, state = np.zeros((n_trees, len(counts)), np.int64), np.zeros(1, STATE)
        state["random"] = random.integers(2**63)
        growing.redraw(cell_of_case, state, weights)
        return weights

    return draw_cases


def _fit(training: Training[Features], candidates: Sequence[Params]) -> ForestModel:
    sizes, n_classes = tuple(c["trees"] for c in candidates), training.counts.shape[1]
    min_leaf = min(candidates[0]["min_leaf"], cart.NO_LIMIT)
    limits = Limits(candidates[0]["mtry"], min_leaf, cart.NO_LIMIT, random_ties=True)
    sample, counts = cart.make_sample(training.x, training.counts)
    redraw, per_batch = _bootstrap(counts), min(BATCH_CELLS // len(counts) + 1, MAX_BATCH_TREES)

    def grow_batch(start: int) -> tuple[Trees, Floats]:
        random = np.random.default_rng([training.seed, start])
        seed = int(random.integers(2**63))
        weights = redraw(random, min(per_batch, max(sizes) - start))
        grown = cart.grow_trees(sample, n_classes, limits, weights, seed)
        return grown.trees, grown.gains

    grown = _in_threads(grow_batch, range(0, max(sizes), per_batch), training.threads)
    batches, gains = zip(*grown, strict=True)
    falls = np.concatenate(gains)[: sizes[0]].mean(axis=0) / counts.sum()
    return ForestModel(training.x.layout, n_classes, batches, sizes, falls, training.threads)


def _default_grid(training: Training[Features], chosen: Grid) -> Grid:
    predictors = training.x.layout.predictors
    most = max(len(predictors), 1)
    if too_many := [mtry for mtry in chosen.get("mtry", ()) if mtry > most]:
        raise MushstatError(
            f"mtry must be at most the number of predictors, which is {len(predictors)} "
            f"({listing(predictors)}); got {listing(too_many)}. A factor counts as one predictor."
        )
    root = math.isqrt(most)
    grid: Grid = {
        "mtry": sorted({max(root // 2, 1), root, min(max(2 * root, most // 3), most)}),
        "min_leaf": cart.leaf_sizes(training.counts),
        "trees": [DEFAULT_TREES],
        **chosen,
    }
    return {name: values for name, values in grid.items() if name not in chosen}


FOREST = Method(
    name="forest",
    description="Random forest of classification trees, averaging their class shares",
    encode=as_features,
    default_grid=_default_grid,
    fit=_fit,
    parameters=(
        Parameter("mtry", "whole", low=1, simpler="low"),
        cart.MIN_LEAF,
        Parameter("trees", "whole", low=1, simpler="low"),
    ),
    path="trees",
)
