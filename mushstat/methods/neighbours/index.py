"""A k-d tree over factors and numbers, built a level at a time."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from mushstat.arrays import Array, Bools, Floats, Ints
from mushstat.kernels.neighbours import Points, Tree

LEAF_ROWS = 256
# A split is chosen from this many of a node's rows.
SAMPLE_ROWS = 24
# Parting a factor's levels opens a gap of 1 between the sides; parting a number opens none.
FACTOR_WORTH = 8


class _Level(NamedTuple):
    """The nodes at one depth, as runs of rows, and which of them are split."""

    start: Ints
    stop: Ints
    is_split: Bools


def build_tree(points: Points, columns: Floats, is_factor: Bools) -> tuple[Tree, Ints]:
    """The tree, and the order of the rows in it.

    `columns` holds the values to split on, by row: codes where `is_factor`, else coordinates.
    """
    order = np.arange(len(columns))
    levels = list(_split_levels(columns, is_factor, order))
    start, stop, is_split = (np.concatenate(part) for part in zip(*levels, strict=True))
    child = np.where(is_split, 2 * np.cumsum(is_split) - 1, 0)
    depths = np.split(np.arange(len(start)), np.cumsum([len(level.start) for level in levels]))
    leaves = np.flatnonzero(~is_split)
    leaves = leaves[np.argsort(start[leaves])]

    def bound(combine: np.ufunc, values: Array) -> Array:
        boxes = np.empty((len(start), len(values)), values.dtype)
        boxes[leaves] = combine.reduceat(values, start[leaves], axis=1).T
        for nodes in reversed(depths):
            parents = nodes[is_split[nodes]]
            boxes[parents] = combine(boxes[child[parents]], boxes[child[parents] + 1])
        return boxes

    bits, axes = points.bits.take(order, axis=1), points.axes.take(order, axis=1)
    boxes = bound(np.bitwise_or, bits), bound(np.minimum, axes), bound(np.maximum, axes)
    return Tree(start, stop, child, *boxes), order


def _split_levels(columns: Floats, is_factor: Bools, order: Ints) -> Iterator[_Level]:
    """Split every large node in two, depth by depth, rearranging `order` to match."""
    start, stop = np.array([0]), np.array([len(order)])
    while True:
        is_split = stop - start > LEAF_ROWS
        yield _Level(start, stop, is_split)
        if not is_split.any():
            return
        start, stop = start[is_split], stop[is_split]
        middle = _partition(columns, is_factor, order, start, stop - start)
        start, stop = (
            np.column_stack([start, middle]).ravel(),
            np.column_stack([middle, stop]).ravel(),
        )


def _partition(columns: Floats, is_factor: Bools, order: Ints, start: Ints, size: Ints) -> Ints:
    """Put each node's low rows before its high ones, and return where the high ones begin."""
    sampled = start + np.arange(SAMPLE_ROWS)[:, None] * size // SAMPLE_ROWS
    column, threshold = _choose_splits(columns[order[sampled]], is_factor)
    node, first = np.repeat(np.arange(len(start)), size), np.cumsum(size) - size
    places = np.arange(len(node)) + (start - first)[node]
    rows = order[places]
    is_high = columns[rows, column[node]] > threshold[node]
    # NumPy sorts narrow integers by radix.
    side = 2 * node + is_high
    order[places] = rows[np.argsort(side.astype(np.min_scalar_type(2 * len(start))), kind="stable")]
    n_low = size - np.add.reduceat(is_high, first, dtype=np.int64)
    return start + np.where((n_low == 0) | (n_low == size), size // 2, n_low)


def _choose_splits(sample: Floats, is_factor: Bools) -> tuple[Ints, Floats]:
    """For each node, the column with the most spread and its mean."""
    mean = sample.mean(axis=0)
    high = (sample > mean).mean(axis=0)
    spread = np.where(is_factor, FACTOR_WORTH * high * (1 - high), sample.var(axis=0))
    column = spread.argmax(axis=1)
    return column, mean[np.arange(len(column)), column]
