"""CART on Gini impurity or squared error, with cost-complexity pruning (R's ``rpart``)."""

from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from mushstat.arrays import Bools, Floats, Ints
from mushstat.design.features import Column, Features, Layout
from mushstat.kernels.growing import prune
from mushstat.kernels.walking import CUT, LEAF, MASK, Trees
from mushstat.kernels.workspace import Limits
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

N_ALPHAS = 10
# A split that earns exactly its price is pruned, whichever way the sums round.
PRICE_MARGIN = 1 + 1e-9


@dataclass(frozen=True)
class Condition:
    """What takes a row from a node to one of its children. ``str`` puts it in words.

    Attributes
    ----------
    levels
        For a factor, the levels that come this way, of those that can reach the parent.
    threshold, above
        For a number, the cut and whether the values are above it, or else at or below it.
    missing
        For a split on whether the predictor is missing, whether it is.
    """

    predictor: str
    levels: tuple[Hashable, ...] = ()
    threshold: float | None = None
    above: bool = False
    missing: bool | None = None

    def __str__(self) -> str:
        if self.missing is not None:
            return f"{self.predictor} is {'missing' if self.missing else 'not missing'}"
        if self.threshold is not None:
            return f"{self.predictor} {'>' if self.above else '≤'} {self.threshold:.10g}"
        return f"{self.predictor}: {', '.join(map(str, self.levels))}"


@dataclass(frozen=True)
class Node:
    """A node of a tree.

    Attributes
    ----------
    cases
        The number of training cases.
    means
        What it predicts: each class's share, or the mean at an offset of 0.
    predictor
        The one that the node splits on; None for a leaf.
    condition
        What leads here from `parent`; None for the root.
    """

    id: int
    parent: int | None
    depth: int
    cases: int
    means: tuple[float, ...]
    predictor: str | None
    condition: Condition | None


@dataclass(frozen=True, eq=False)
class TreeModel:
    """One tree, pruned for each candidate.

    Attributes
    ----------
    counts, fitted
        Each node's cases, and its mean targets.
    gains
        The first candidate's fall in impurity, by column.
    """

    layout: Layout
    scale: TargetScale
    pruned: tuple[Trees, ...]
    counts: Ints
    fitted: Floats
    gains: Floats

    def predict(self, x: Features) -> Floats:
        """The class shares or the mean in each row's leaf, by candidate, row and output."""
        fitted = cart.sum_trees([[tree] for tree in self.pruned], x, self.fitted.shape[1])
        return self.scale.means(fitted, x.offset)

    def gini_decrease(self) -> Floats:
        """The first candidate's total fall in impurity, for each predictor."""
        return cart.by_predictor(self.layout, self.gains)

    def nodes(self, max_depth: int | None = None) -> tuple[Node, ...]:
        """The first candidate's nodes down to `max_depth`: parents first, left before right."""
        return _list_nodes(self, max_depth)


def _default_grid(training: Training[Features], chosen: Grid) -> Grid:
    """Prices run from a tenth of the root's impurity to what a split gains by chance, and to 0."""
    cases, _ = learn_targets(training)
    n_cases = cases.count.sum()
    if training.outcome.width > 1:
        impurity = 1 - ((np.bincount(cases.y, cases.total_weight) / n_cases) ** 2).sum()
    else:
        impurity = np.cov(cases.y, aweights=cases.total_weight, ddof=0)
    alphas = impurity * np.geomspace(0.1, min(1 / n_cases, 0.01), N_ALPHAS - 1)
    grid: Grid = {
        "ccp_alpha": list(dict.fromkeys(float(f"{alpha:.2g}") for alpha in [*alphas, 0])),
        "min_leaf": cart.leaf_sizes(training)[::-1],
        "max_depth": [None],
    }
    return grid


def fit_tree(training: Training[Features], candidates: Sequence[Params]) -> TreeModel:
    """Grow one tree, and prune it for each candidate. A count may be 0."""
    layout, first = training.x.layout, candidates[0]
    limits = Limits(
        mtry=len(layout.predictors),
        min_leaf=min(first["min_leaf"], cart.NO_LIMIT),
        max_depth=min(first["max_depth"] or cart.NO_LIMIT, cart.NO_LIMIT),
        random_ties=False,
    )
    cases, scale = learn_targets(replace(training, cases=training.cases.pooled()))
    grower = cart.make_grower(training.x, cases, training.outcome.width)
    grown = grower.grow(limits, cases.count[None], seed=0)
    counts, weights, fitted = grower.read_sums(grown.node_sums)
    fitted, falls = scale.shrink(fitted, weights), grown.node_gains / cases.count.sum()
    full = grown.trees._replace(means=fitted.ravel())
    kept = [_worth_keeping(full, falls, candidate["ccp_alpha"]) for candidate in candidates]
    gains = np.bincount(full.nodes["column"][kept[0]], falls[kept[0]], len(layout.columns))
    pruned = tuple(_keep_only(full, splits) for splits in kept)
    return TreeModel(layout, scale, pruned, counts, fitted, gains.astype(float))


def _worth_keeping(tree: Trees, falls: Floats, alpha: float) -> Bools:
    """The splits of the smallest subtree that minimises ``impurity + alpha * leaves``."""
    kept = np.zeros(len(falls), bool)
    prune(tree.nodes, falls - alpha * PRICE_MARGIN, kept)
    return kept


def _keep_only(tree: Trees, splits: Bools) -> Trees:
    """Make a leaf of every other node. `tree.means` must hold every node's means, in order."""
    nodes, leaves = tree.nodes.copy(), np.flatnonzero(~splits)
    nodes["column"][leaves] = LEAF
    nodes["rule"][leaves] = leaves * (len(tree.means) // len(nodes))
    return tree._replace(nodes=nodes)


def _list_nodes(model: TreeModel, max_depth: int | None) -> tuple[Node, ...]:
    """The nodes that rows can reach, depth first and numbered in that order."""
    columns, kinds = model.layout.columns, cart.split_kinds(model.layout)
    tree, means = model.pruned[0], model.scale.means(model.fitted)
    all_codes = {i: np.arange(len(column.levels)) for i, column in enumerate(columns)}
    waiting: list[tuple[int, Node | None, Condition | None, Mapping[int, Ints]]]
    waiting, listed = [(0, None, None, all_codes)], list[Node]()
    while waiting:
        place, parent, condition, codes = waiting.pop()
        i, child, rule = tree.nodes[place].item()
        node = Node(
            id=len(listed),
            parent=parent.id if parent else None,
            depth=parent.depth + 1 if parent else 0,
            cases=int(model.counts[place]),
            means=tuple(means[place].tolist()),
            predictor=None if i == LEAF else columns[i].name,
            condition=condition,
        )
        listed.append(node)
        if i != LEAF and node.depth != max_depth:
            goes_right = _goes_right(tree, kinds[i], rule, codes[i])
            for right in (True, False):
                side = codes[i][goes_right == right]
                step = _condition(columns[i], rule, side, right)
                waiting.append((child + right, node, step, {**codes, i: side}))
    return tuple(listed)


def _threshold(rule: int) -> float:
    return float(np.int64(rule).view(np.float64))


def _goes_right(tree: Trees, kind: int, rule: int, codes: Ints) -> Ints:
    if kind == CUT:
        return (codes > _threshold(rule)).astype(int)
    if kind == MASK:
        return (rule >> codes) & 1
    return np.isin(codes, tree.levels[rule + 1 :][: tree.levels[rule]]).astype(int)


def _condition(column: Column, rule: int, codes: Ints, right: bool) -> Condition:
    if column.is_indicator:
        return Condition(column.name, missing=right)
    if column.kind == "numeric":
        return Condition(column.name, threshold=_threshold(rule), above=right)
    return Condition(column.name, levels=tuple(column.levels[code] for code in codes))


TREE = Method(
    name="tree",
    description="Decision tree (CART) on Gini impurity or squared error, pruned by cost-complexity",
    encode=as_features,
    default_grid=_default_grid,
    fit=fit_tree,
    parameters=(
        Parameter("ccp_alpha", "real", simpler="high", meaning="strength of pruning"),
        cart.MIN_LEAF,
        Parameter(
            "max_depth",
            "whole",
            low=1,
            simpler="low",
            optional=True,
            meaning="most splits on the way to a leaf",
        ),
    ),
    path="ccp_alpha",
    title="the decision tree",
    plots=("tree",),
    outcomes=ANY_OUTCOME,
    extras=("offset", "weights"),
)
