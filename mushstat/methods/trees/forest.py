"""Breiman's random forest (R's ``ranger``; for classes, with ``probability = TRUE``)."""

import math
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from itertools import product

import numpy as np

from mushstat.arrays import Floats, Ints
from mushstat.design.features import Features, Layout
from mushstat.errors import MushstatError, listing
from mushstat.kernels import growing
from mushstat.kernels.walking import Trees
from mushstat.kernels.workspace import STATE, Limits
from mushstat.methods.method import (
    ANY_OUTCOME,
    Grid,
    Method,
    Parameter,
    Params,
    Training,
    as_features,
)
from mushstat.methods.targets import TargetScale, learn_targets
from mushstat.methods.trees import cart

DEFAULT_TREES = 500
# Trees are grown in batches of about this many lines in all: few calls, and each one short.
BATCH_LINES = 2**18
MAX_BATCH_TREES = 250
# Up to this many cases a line, drawing each case is quicker than a binomial draw for each line.
MAX_CASES_PER_LINE = 16
# Past this many distinct rows, small trial forests narrow the default grid.
MAX_ROWS_FOR_FULL_GRID = 1_000
# A trial forest has as many trees as make about this many rows in all, within these limits.
TRIAL_ROWS, TRIAL_TREES = 400_000, (12, 100)
# A leaf size stays in the grid if its trial's squared error is within this factor of the best.
CLOSE_SECOND = 1.05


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
    scale: TargetScale
    width: int
    batches: tuple[Trees, ...]
    sizes: tuple[int, ...]
    gains: Floats
    threads: int

    def predict(self, x: Features) -> Floats:
        """The mean over trees of the class shares or the mean in each row's leaf."""
        forests = [list(self._first(size)) for size in self.sizes]
        sums = cart.sum_trees(forests, x, self.width, self.threads)
        return self.scale.means(sums / np.array(self.sizes)[:, None, None], x.offset)

    def gini_decrease(self) -> Floats:
        """The first candidate's mean fall in impurity, for each predictor."""
        return cart.by_predictor(self.layout, self.gains)

    def _first(self, n_trees: int) -> Iterable[Trees]:
        for trees in self.batches:
            if n_trees <= len(trees.roots):
                yield trees._replace(roots=trees.roots[:n_trees])
                return
            yield trees
            n_trees -= len(trees.roots)


def _bootstrap(counts: Ints) -> Callable[[np.random.Generator, int], Ints]:
    """A function that redraws the cases so many times, giving the counts by draw and line."""
    n_cases = int(counts.sum())
    if n_cases > MAX_CASES_PER_LINE * len(counts):
        return lambda random, n_trees: random.multinomial(n_cases, counts / n_cases, n_trees)
    line_of_case = np.repeat(np.arange(len(counts), dtype=np.uint32), counts)

    def draw_cases(random: np.random.Generator, n_trees: int) -> Ints:
        weights, state = np.zeros((n_trees, len(counts)), np.int64), np.zeros(1, STATE)
        state["random"] = random.integers(2**63)
        growing.redraw(line_of_case, state, weights)
        return weights

    return draw_cases


class Bagging:
    """The bootstrap samples of a forest's trees, in batches that can be drawn again at any time.

    `counts` are the lines' cases. Given each line's code in `units`, it draws whole units.
    """

    def __init__(self, counts: Ints, n_trees: int, seed: int, units: Ints | None = None) -> None:
        self._counts, self._seed, self._units = counts, seed, units
        self._redraw = _bootstrap(counts if units is None else np.ones(units.max() + 1, np.int64))
        self.starts = range(0, n_trees, min(BATCH_LINES // len(counts) + 1, MAX_BATCH_TREES))

    def draw(self, start: int) -> tuple[Ints, int]:
        """The batch at one of `starts`: its cases by tree and line, and a seed for its splits."""
        random = np.random.default_rng([self._seed, start])
        seed = int(random.integers(2**63))
        drawn = self._redraw(random, min(self.starts.step, self.starts.stop - start))
        if self._units is not None:
            drawn = drawn.take(self._units, axis=1) * self._counts
        return drawn, seed


def forest_limits(params: Params) -> Limits:
    """What holds back each tree of a forest."""
    min_leaf = min(params["min_leaf"], cart.NO_LIMIT)
    return Limits(params["mtry"], min_leaf, cart.NO_LIMIT, random_ties=True)


def _fit(training: Training[Features], candidates: Sequence[Params]) -> ForestModel:
    sizes, width = tuple(c["trees"] for c in candidates), training.outcome.width
    cases, scale = learn_targets(replace(training, cases=training.cases.pooled()))
    grower, counts = cart.make_grower(training.x, cases, width), cases.count
    bagging, limits = Bagging(counts, max(sizes), training.seed), forest_limits(candidates[0])

    def grow_batch(start: int) -> tuple[Trees, Floats]:
        grown = grower.grow(limits, *bagging.draw(start))
        return grown.trees, grown.gains

    grown = cart.in_threads(grow_batch, bagging.starts, training.threads)
    batches, gains = zip(*grown, strict=True)
    falls = np.concatenate(gains)[: sizes[0]].mean(axis=0) / counts.sum()
    return ForestModel(training.x.layout, scale, width, batches, sizes, falls, training.threads)


def _default_grid(training: Training[Features], chosen: Grid) -> Grid:
    predictors = training.x.layout.predictors
    most = max(len(predictors), 1)
    if too_many := [mtry for mtry in chosen.get("mtry", ()) if mtry > most]:
        raise MushstatError(
            f"mtry must be at most the number of predictors, which is {len(predictors)} "
            f"({listing(predictors)}); got {listing(too_many)}. A factor counts as one predictor."
        )
    is_large = training.x.n_rows > MAX_ROWS_FOR_FULL_GRID
    grid: Grid = {
        "mtry": _mtry_values(most, training.outcome.width, is_large),
        "min_leaf": cart.leaf_sizes(training),
        "trees": [DEFAULT_TREES],
        **chosen,
    }
    if is_large and not {"mtry", "min_leaf"} <= chosen.keys():
        grid = _narrow(training, grid)
    return grid


def _mtry_values(n_predictors: int, width: int, is_large: bool) -> list[int]:
    """Near the square root for classes. For numbers, a third to all, unless they are many."""
    root, third = math.isqrt(n_predictors), n_predictors // 3
    if width > 1:
        values = [root // 2 if is_large else root, root, max(2 * root, third)]
    else:
        few, many = min(2 * root, third), min(max(6 * root, third), n_predictors)
        values = [few, (few + many) // 2, many]
    return sorted({min(max(value, 1), n_predictors) for value in values})


def _narrow(training: Training[Features], grid: Grid) -> Grid:
    """Keep the best trial and one rival: the next larger leaf if it is close, else another `mtry`.

    AUC, and folds of whole groups, often favour larger leaves than the trials do.
    """
    mtry, min_leaf = sorted(grid["mtry"]), sorted(grid["min_leaf"])
    errors = _trial_errors(training, mtry, min_leaf)
    i, j = divmod(int(errors.argmin()), len(min_leaf))
    if j + 1 < len(min_leaf) and errors[i, j + 1] < CLOSE_SECOND * errors[i, j]:
        return {**grid, "mtry": [mtry[i]], "min_leaf": min_leaf[j : j + 2]}
    best_two = np.sort(np.argsort(errors[:, j], kind="stable")[:2])
    return {**grid, "mtry": [mtry[place] for place in best_two], "min_leaf": [min_leaf[j]]}


def _trial_errors(training: Training[Features], mtry: list[int], min_leaf: list[int]) -> Floats:
    """The squared error on a third of the cases, by `mtry` and `min_leaf`, from small forests.

    Few trees would favour large leaves, whose means vary less. But the errors of a forest's two
    halves are independent, so their product is on average the squared error of endless trees.
    """
    trial, scored = training.hold_out(1 / 3)
    held, width = scored.cases, training.outcome.width
    targets = np.eye(width)[held.y] if width > 1 else held.y[:, None]
    half = int(np.clip(TRIAL_ROWS // training.x.n_rows, *TRIAL_TREES)) // 2

    def error(setting: tuple[int, int]) -> float:
        params = {"mtry": setting[0], "min_leaf": setting[1]}
        forest = _fit(trial, [{**params, "trees": n} for n in (half, 2 * half)])
        first, both = forest.predict(scored.x)[:, held.row] - targets
        return float(held.total_weight @ (first * (2 * both - first)).sum(axis=1))

    errors = cart.in_threads(error, list(product(mtry, min_leaf)), training.threads)
    return np.reshape(errors, (len(mtry), len(min_leaf)))


FOREST = Method(
    name="forest",
    description="Random forest: the mean of unpruned trees on bootstrap samples",
    encode=as_features,
    default_grid=_default_grid,
    fit=_fit,
    parameters=(
        Parameter(
            "mtry",
            "whole",
            low=1,
            simpler="low",
            meaning="predictors tried at each split",
            counts_predictors=True,
        ),
        cart.MIN_LEAF,
        Parameter("trees", "whole", low=1, simpler="low"),
    ),
    path="trees",
    title="the random forest",
    is_bagged=True,
    outcomes=ANY_OUTCOME,
    extras=("offset", "weights"),
)
