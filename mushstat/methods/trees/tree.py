"""CART on Gini impurity, with cost-complexity pruning (R's ``rpart``)."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from mushstat.arrays import Bools, Floats
from mushstat.design.features import Features, Layout
from mushstat.kernels.pruning import prune
from mushstat.kernels.walking import LEAF, Trees
from mushstat.kernels.workspace import Limits
from mushstat.methods.method import Grid, Method, Parameter, Params, Training, as_features
from mushstat.methods.trees import cart
from mushstat.methods.trees.nodes import Node, list_nodes

N_ALPHAS = 10
# A split that earns exactly its price is pruned, whichever way the sums round.
PRICE_MARGIN = 1 + 1e-9


@dataclass(frozen=True, eq=False)
class TreeModel:
    """One tree, pruned for each candidate.

    Attributes
    ----------
    totals
        The cases by node and class.
    gains
        The first candidate's fall in impurity, by column.
    """

    layout: Layout
    pruned: tuple[Trees, ...]
    totals: Floats
    gains: Floats

    def predict(self, x: Features) -> Floats:
        """The class shares in each row's leaf, by candidate, row and class."""
        shares = np.zeros((len(self.pruned), x.n_rows, self.totals.shape[1]))
        for block in cart.blocks(x.n_rows):
            ballot = cart.Ballot(x, block)
            for candidate, tree in enumerate(self.pruned):
                ballot.add_votes(tree, shares[candidate, block])
        return shares

    def gini_decrease(self) -> Floats:
        """The first candidate's total fall in Gini impurity, for each predictor."""
        return cart.by_predictor(self.layout, self.gains)

    def nodes(self, max_depth: int | None = None) -> tuple[Node, ...]:
        """The first candidate's nodes down to `max_depth`: parents first, left before right."""
        return list_nodes(self.layout, self.pruned[0], self.totals, max_depth)


def _default_grid(training: Training[Features], chosen: Grid) -> Grid:
    """Prices run from a tenth of the root's impurity to what a split gains by chance, and to 0."""
    n_cases = training.counts.sum()
    impurity = 1 - ((training.counts.sum(axis=0) / n_cases) ** 2).sum()
    alphas = impurity * np.geomspace(0.1, min(1 / n_cases, 0.01), N_ALPHAS - 1)
    grid: Grid = {
        "ccp_alpha": [*(float(f"{alpha:.2g}") for alpha in alphas), 0.0],
        "min_leaf": cart.leaf_sizes(training.counts)[::-1],
        "max_depth": [None],
    }
    return grid


def fit_tree(training: Training[Features], candidates: Sequence[Params]) -> TreeModel:
    """Grow one tree, and prune it for each candidate. A row may have no cases."""
    layout, first = training.x.layout, candidates[0]
    limits = Limits(
        mtry=len(layout.predictors),
        min_leaf=min(first["min_leaf"], cart.NO_LIMIT),
        max_depth=min(first["max_depth"] or cart.NO_LIMIT, cart.NO_LIMIT),
        random_ties=False,
    )
    sample, weights = cart.make_sample(training.x, training.counts)
    grown = cart.grow_trees(sample, training.counts.shape[1], limits, weights[None], seed=0)
    totals, falls = grown.node_totals.copy(), grown.node_gains / weights.sum()
    full = grown.trees._replace(shares=(totals / totals.sum(axis=1, keepdims=True)).ravel())
    kept = [_worth_keeping(full, falls, candidate["ccp_alpha"]) for candidate in candidates]
    gains = np.bincount(full.nodes["column"][kept[0]], falls[kept[0]], len(layout.columns))
    pruned = tuple(_keep_only(full, splits) for splits in kept)
    return TreeModel(layout, pruned, totals, gains.astype(float))


def _worth_keeping(tree: Trees, falls: Floats, alpha: float) -> Bools:
    """The splits of the smallest subtree that minimises ``impurity + alpha * leaves``."""
    kept = np.zeros(len(falls), bool)
    prune(tree.nodes, falls - alpha * PRICE_MARGIN, kept)
    return kept


def _keep_only(tree: Trees, splits: Bools) -> Trees:
    """Make a leaf of every other node. `tree.shares` must hold every node's shares, in order."""
    nodes, leaves = tree.nodes.copy(), np.flatnonzero(~splits)
    nodes["column"][leaves] = LEAF
    nodes["rule"][leaves] = leaves * (len(tree.shares) // len(nodes))
    return tree._replace(nodes=nodes)


TREE = Method(
    name="tree",
    description="Classification tree (CART) on Gini impurity, with cost-complexity pruning",
    encode=as_features,
    default_grid=_default_grid,
    fit=fit_tree,
    parameters=(
        Parameter("ccp_alpha", "real", simpler="high"),
        cart.MIN_LEAF,
        Parameter("max_depth", "whole", low=1, simpler="low", optional=True),
    ),
    path="ccp_alpha",
)
