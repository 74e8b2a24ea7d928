"""The search for the training cases nearest to new rows.

A k-d tree over factors and numbers rules most of them out. With too many numbers for that, a
matrix product shortlists them.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from mushstat.arrays import Array, Bools, Floats, Ints
from mushstat.design.features import Features
from mushstat.kernels.neighbours import (
    Points,
    Queue,
    Reference,
    Scratch,
    Screen,
    Tree,
    search_screened,
    search_tree,
)
from mushstat.methods.neighbours.space import Space, learn_space

# Differences that one call of the kernel may have to take, so that Ctrl-C gets through.
MAX_WORK = 2**30
TRIAL_ROWS = 8
# Screening a row costs about as much as measuring this many of its axes, plus an eighth of them.
SCREEN_AXES = 4
HASH_FACTOR = np.uint64(0x9E3779B97F4A7C15)
LEAF_ROWS = 256
# A split is chosen from this many of a node's rows.
SAMPLE_ROWS = 24
# Parting a factor's levels opens a gap of 1 between the sides; parting a number opens none.
FACTOR_WORTH = 8
BLOCK_VALUES = 2**20
MIN_BLOCK_ROWS = 16
# Keeps single precision finite. So far out, the error allowed covers every row anyway.
LARGEST = 1e15


@dataclass(frozen=True, eq=False)
class Neighbours:
    """Training cases, ready to be searched."""

    space: Space
    tree: Tree
    reference: Reference

    def votes(self, x: Features, ks: Sequence[int]) -> Floats:
        """The sums over the cases no farther than the k-th nearest, by k, row and sum."""
        ascending, position = np.unique(np.array(ks, dtype=np.float64), return_inverse=True)
        placed = self.space.place(x)
        queries = Points(placed.bits.T.copy(), placed.axes.T.copy())
        n_rows, n_sums = self.reference.sums.shape
        votes = np.zeros((x.n_rows, len(ascending), n_sums))
        scratch = Scratch(_queue(len(self.tree.child)), _queue(n_rows), np.empty(LEAF_ROWS))

        def arguments(block: slice) -> tuple[Reference, Points, Floats, Scratch, Floats]:
            lines = Points(queries.bits[block], queries.axes[block])
            return self.reference, lines, ascending, scratch, votes[block]

        # The first few rows show whether the tree rules out enough to be worth going on with.
        measured = search_tree(self.tree, *arguments(slice(TRIAL_ROWS))) / TRIAL_ROWS
        if self._is_worth_screening(measured):
            for block, screen in screen_rows(self.reference.points.axes, queries.axes, TRIAL_ROWS):
                search_screened(screen, *arguments(block))
        else:
            size = 1 + MAX_WORK // (n_rows * (1 + queries.bits.shape[1] + queries.axes.shape[1]))
            for first in range(TRIAL_ROWS, x.n_rows, size):
                search_tree(self.tree, *arguments(slice(first, first + size)))
        return votes.cumsum(axis=1).transpose(1, 0, 2)[position]

    def _is_worth_screening(self, measured: float) -> bool:
        n_axes, n_rows = self.reference.points.axes.shape
        is_cheaper = measured * n_axes > n_rows * (SCREEN_AXES + n_axes / 8)
        return is_cheaper and bool(np.isinf(self.reference.caps).all())


def index_cases(x: Features, counts: Ints, sums: Array) -> Neighbours:
    """Learn the space from rows with these cases, and index them in it with `sums`, their votes."""
    space = learn_space(x, counts)
    points = space.place(x)
    rows, merged = _merge_twins(points, np.column_stack([counts, sums]))
    points = _take(points, rows)
    codes = [x.values[flags.source][rows] for flags in space.flags]
    columns = np.array([*codes, *points.axes], dtype=np.float32).reshape(-1, len(rows)).T
    is_factor = np.append(np.ones(len(codes), dtype=bool), space.axes.caps == 1)
    tree, order = build_tree(points, np.ascontiguousarray(columns), is_factor)
    reference = Reference(
        _take(points, order), merged[order, 1:], merged[order, 0], space.axes.caps
    )
    return Neighbours(space, tree, reference)


def _merge_twins(points: Points, sums: Floats) -> tuple[Ints, Floats]:
    """One row for each place, with all its sums: ``I(x > 1)`` puts many rows in one."""
    key = np.zeros(len(sums), np.uint64)
    for line in (*points.bits, *points.axes.view(np.uint64)):
        key = (key ^ (key >> 29) ^ line) * HASH_FACTOR
    order = np.argsort(key)
    # Twins have one key, and so lie side by side.
    is_new = np.append(True, np.diff(key[order]) != 0)
    suspects = np.flatnonzero(~is_new)
    for part in points:
        is_new[suspects] |= (part[:, order[suspects]] != part[:, order[suspects - 1]]).any(axis=0)
    place = np.cumsum(is_new) - 1
    return order[is_new], np.column_stack([np.bincount(place, line[order]) for line in sums.T])


def _take(points: Points, rows: Ints) -> Points:
    return Points(points.bits.take(rows, axis=1), points.axes.take(rows, axis=1))


def _queue(most: int) -> Queue:
    return Queue(np.empty(most + 1, np.uint32), np.empty(most + 1))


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


def screen_rows(training: Floats, queries: Floats, first: int) -> Iterator[tuple[slice, Screen]]:
    """``|q|^2 - 2 q'x + |x|^2`` in single precision, for blocks of the queries from `first` on.

    `training` has a line for each axis, `queries` for each row.
    """
    squares = np.einsum("ij,ij->j", training, training)
    right = np.vstack([training, squares, np.ones_like(squares)], dtype=np.float32)
    rounding = 2 * (len(right) + 2) * float(np.finfo(np.float32).eps)
    size = max(BLOCK_VALUES // len(squares), MIN_BLOCK_ROWS)
    distances = np.empty((size, len(squares)), np.float32)
    for start in range(first, len(queries), size):
        block = queries[start : start + size]
        own = np.einsum("ij,ij->i", block, block)
        left = np.column_stack([-2 * block, np.ones_like(own), own]).clip(-LARGEST, LARGEST)
        np.matmul(left.astype(np.float32), right, out=distances[: len(block)])
        yield slice(start, start + size), Screen(distances, rounding * (own + squares.max()))
