"""Crediting the trees' splits with the fall in squared error that held-out cases bear out.

A split of n cases into l and r, whose mean targets differ by d, lowers the squared error by
``l * r / n * d . d``. Here l, r and one of the two d's are those of held-out cases, so a split that
only fits noise gains 0 on average. On one-hot targets the squared error is Gini impurity.
"""

from typing import NamedTuple

import numpy as np

from mushstat.arrays import Array, Floats, Ints
from mushstat.kernels.compiling import kernel, step
from mushstat.kernels.walking import LEAF, Trees, find_leaves

KEPT, HELD = 0, 1


class Walkers(NamedTuple):
    """Lines of `Cases` as trees read them: `x` by column, and `targets` by output.

    `kinds` says how each column is split, and `owners` which predictor it belongs to.
    """

    x: Floats
    targets: Floats
    kinds: Array
    owners: Ints


class Ledger(NamedTuple):
    """Scratch for one tree. `cases` and `sums` are by node, then `KEPT` or `HELD`, then output."""

    leaves: Array
    moving: Array
    parents: Ints
    cases: Floats
    sums: Floats


def make_ledger(walkers: Walkers, n_nodes: int, block_rows: int) -> Ledger:
    """Room for trees of up to `n_nodes`, which the lines walk `block_rows` at a time."""
    n_lines, n_outputs = walkers.targets.shape
    return Ledger(
        leaves=np.empty(n_lines, np.uint32),
        moving=np.empty(block_rows, np.uint32),
        parents=np.empty(n_nodes, np.int64),
        cases=np.empty((n_nodes, 2)),
        sums=np.empty((n_nodes, 2, n_outputs)),
    )


@step
def _fill_leaves(targets: Floats, weights: Floats, root: int, size: int, ledger: Ledger) -> None:
    for node in range(size):
        for side in range(2):
            ledger.cases[node, side] = 0.0
            for output in range(targets.shape[1]):
                ledger.sums[node, side, output] = 0.0
    for line in range(len(targets)):
        leaf = ledger.leaves[line] - root
        for side in range(2):
            ledger.cases[leaf, side] += weights[side, line]
            for output in range(targets.shape[1]):
                ledger.sums[leaf, side, output] += weights[side, line] * targets[line, output]


@step
def _fill_branches(nodes: Array, root: int, size: int, ledger: Ledger) -> None:
    """Add up the children, which come after their parent."""
    cases, sums = ledger.cases, ledger.sums
    for node in range(size - 1, -1, -1):
        if nodes[root + node].column != LEAF:
            left = nodes[root + node].child - root
            ledger.parents[left] = ledger.parents[left + 1] = node
            for side in range(2):
                cases[node, side] = cases[left, side] + cases[left + 1, side]
                for output in range(sums.shape[2]):
                    sums[node, side, output] = (
                        sums[left, side, output] + sums[left + 1, side, output]
                    )


@step
def _price_steps(nodes: Array, root: int, size: int, ledger: Ledger) -> None:
    """Rewrite the sums, so that a held-out case's gain on entering a node is a dot product.

    `KEPT` becomes the node's mean less its sibling's, times the sibling's share of the held-out
    cases. `HELD` becomes the node's held-out mean.
    """
    cases, sums = ledger.cases, ledger.sums
    for node in range(size):
        if nodes[root + node].column != LEAF and cases[node, HELD] > 0:
            left = nodes[root + node].child - root
            share = cases[left, HELD] / cases[node, HELD]
            for output in range(sums.shape[2]):
                gap = sums[left, KEPT, output] / cases[left, KEPT]
                gap -= sums[left + 1, KEPT, output] / cases[left + 1, KEPT]
                sums[left, KEPT, output] = gap * (1 - share)
                sums[left + 1, KEPT, output] = -gap * share
                sums[node, HELD, output] /= cases[node, HELD]


@step
def _credit_paths(
    nodes: Array, root: int, walkers: Walkers, held: Floats, ledger: Ledger, gains: Floats
) -> None:
    for line in range(len(held)):
        node = ledger.leaves[line] - root if held[line] > 0 else 0
        while node:
            parent, gain = ledger.parents[node], 0.0
            for output in range(walkers.targets.shape[1]):
                residual = walkers.targets[line, output] - ledger.sums[parent, HELD, output]
                gain += ledger.sums[node, KEPT, output] * residual
            gains[line, walkers.owners[nodes[root + parent].column]] += held[line] * gain
            node = parent


@kernel
def credit(trees: Trees, walkers: Walkers, weights: Floats, ledger: Ledger, gains: Floats) -> None:
    """Add each held-out line's part in the trees' gains to `gains`, by line and predictor.

    `weights` holds the cases by tree, `KEPT` or `HELD`, and line.
    """
    for tree in range(len(weights)):
        root = trees.roots[tree]
        size = (trees.roots[tree + 1] if tree + 1 < len(trees.roots) else len(trees.nodes)) - root
        for start in range(0, len(walkers.x), len(ledger.moving)):
            end = start + len(ledger.moving)
            x, leaves = walkers.x[start:end], ledger.leaves[start:end]
            find_leaves(trees, root, walkers.kinds, x, leaves, ledger.moving)
        _fill_leaves(walkers.targets, weights[tree], root, size, ledger)
        _fill_branches(trees.nodes, root, size, ledger)
        _price_steps(trees.nodes, root, size, ledger)
        _credit_paths(trees.nodes, root, walkers, weights[tree, HELD], ledger, gains)
