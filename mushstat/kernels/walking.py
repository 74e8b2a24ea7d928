"""How trees are stored, and the walk that takes rows to their leaves."""

from typing import NamedTuple

import numpy as np

from mushstat.arrays import Array, Floats, Ints
from mushstat.kernels.compiling import kernel, record, step

# `child` is the left child's place; the right child follows it.
NODE = record([("column", np.int32), ("child", np.uint32), ("rule", np.int64)])
LEAF = -1

# How a column is split, which decides what a node's `rule` holds:
CUT = 0  # the bits of a float64; greater values go right.
MASK = 1  # a bit for each level, set for those that go right.
LIST = 2  # a place in `Trees.levels`: a length, then the sorted levels that go right.
MASK_BITS = 64


class Trees(NamedTuple):
    """Some trees, in flat arrays.

    A leaf's `column` is `LEAF`. Its `rule` is the place in `means` where its class shares or
    its mean begin, or ``-1 - label`` if it holds one class alone.
    """

    roots: Ints
    nodes: Array
    levels: Array
    means: Floats


@step
def _is_listed(levels: Array, place: int, level: int) -> bool:
    low, length = place + 1, np.int64(levels[place])
    while length > 1:
        half = length >> 1
        low += half * (levels[low + half] <= level)
        length -= half
    return bool(levels[low] == level)


@step
def _descend(trees: Trees, kinds: Array, x: Floats, at: Array, moving: Array, n_moving: int) -> int:
    """Take each moving row down one level, and count those that are not yet at a leaf.

    Rows do not wait for each other and seldom branch, so the processor overlaps their steps.
    """
    still = np.uint64(0)
    for i in range(n_moving):
        row = moving[i]
        node = trees.nodes[at[row]]
        column, rule = np.uint32(node.column), np.int64(node.rule)
        kind, value = kinds[column], x[row, column]
        if kind == LIST:
            right = _is_listed(trees.levels, int(rule), int(value))
        else:
            in_mask = (rule >> (int(value) & (MASK_BITS - 1))) & (kind == MASK)
            right = (in_mask | ((value > rule.view(np.float64)) & (kind == CUT))) != 0
        child = np.uint32(node.child + right)
        at[row] = child
        moving[still] = row
        still += np.uint64(trees.nodes[child].column != LEAF)
    return int(np.int64(still))


@step
def find_leaves(trees: Trees, root: int, kinds: Array, x: Floats, at: Array, moving: Array) -> None:
    """Leave in `at` the leaf of one tree that each row of `x` reaches."""
    for row in range(len(x)):
        at[row], moving[row] = root, row
    n_moving = 0 if trees.nodes[root].column == LEAF else len(x)
    while n_moving:
        n_moving = _descend(trees, kinds, x, at, moving, n_moving)


@kernel
def vote(trees: Trees, kinds: Array, x: Floats, at: Array, moving: Array, votes: Floats) -> None:
    """Add the outputs that each tree gives each row of `x` to `votes`.

    `at` and `moving` are uint32 scratch, with a place for each row.
    """
    n_rows, width = votes.shape
    for root in trees.roots:
        find_leaves(trees, root, kinds, x, at, moving)
        for row in range(n_rows):
            rule = trees.nodes[at[row]].rule
            if rule < 0:
                votes[row, np.uint64(-1 - rule)] += 1.0
            else:
                for output in range(width):
                    votes[row, output] += trees.means[np.uint64(rule + output)]
