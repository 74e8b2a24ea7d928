"""The training cases, indexed, and the votes of those nearest to new rows."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from mushstat.arrays import Floats, Ints
from mushstat.design.features import Features
from mushstat.kernels.neighbours import (
    Cases,
    Points,
    Queue,
    Scratch,
    Tree,
    search_screened,
    search_tree,
)
from mushstat.methods.neighbours.index import LEAF_ROWS, build_tree
from mushstat.methods.neighbours.screening import screen_rows
from mushstat.methods.neighbours.space import Space, learn_space

# Differences that one call of the kernel may have to take, so that Ctrl-C gets through.
MAX_WORK = 2**30
TRIAL_ROWS = 8
# Screening a row costs about as much as measuring this many of its axes, plus an eighth of them.
SCREEN_AXES = 4
HASH_FACTOR = np.uint64(0x9E3779B97F4A7C15)


@dataclass(frozen=True, eq=False)
class Neighbours:
    """Training cases, ready to be searched."""

    space: Space
    tree: Tree
    cases: Cases

    def votes(self, x: Features, ks: Sequence[int]) -> Floats:
        """The cases no farther than the k-th nearest, by k, row and class."""
        ascending, position = np.unique(np.array(ks, dtype=np.float64), return_inverse=True)
        placed = self.space.place(x)
        queries = Points(placed.bits.T.copy(), placed.axes.T.copy())
        n_rows, n_classes = self.cases.counts.shape
        votes = np.zeros((x.n_rows, len(ascending), n_classes))
        scratch = Scratch(_queue(len(self.tree.child)), _queue(n_rows), np.empty(LEAF_ROWS))

        def arguments(block: slice) -> tuple[Cases, Points, Floats, Scratch, Floats]:
            lines = Points(queries.bits[block], queries.axes[block])
            return self.cases, lines, ascending, scratch, votes[block]

        # The first few rows show whether the tree rules out enough to be worth going on with.
        measured = search_tree(self.tree, *arguments(slice(TRIAL_ROWS))) / TRIAL_ROWS
        if self._is_worth_screening(measured):
            for block, screen in screen_rows(self.cases.points.axes, queries.axes, TRIAL_ROWS):
                search_screened(screen, *arguments(block))
        else:
            size = 1 + MAX_WORK // (n_rows * (1 + queries.bits.shape[1] + queries.axes.shape[1]))
            for first in range(TRIAL_ROWS, x.n_rows, size):
                search_tree(self.tree, *arguments(slice(first, first + size)))
        return votes.cumsum(axis=1).transpose(1, 0, 2)[position]

    def _is_worth_screening(self, measured: float) -> bool:
        n_axes, n_rows = self.cases.points.axes.shape
        is_cheaper = measured * n_axes > n_rows * (SCREEN_AXES + n_axes / 8)
        return is_cheaper and bool(np.isinf(self.cases.caps).all())


def index_cases(x: Features, counts: Ints) -> Neighbours:
    """Learn the space from these cases, and index them in it."""
    space = learn_space(x, counts.sum(axis=1))
    points = space.place(x)
    rows, merged = _merge_twins(points, counts)
    points = _take(points, rows)
    codes = [x.values[flags.source][rows] for flags in space.flags]
    columns = np.array([*codes, *points.axes], dtype=np.float32).reshape(-1, len(rows)).T
    is_factor = np.append(np.ones(len(codes), dtype=bool), space.axes.caps == 1)
    tree, order = build_tree(points, np.ascontiguousarray(columns), is_factor)
    merged = merged[order]
    return Neighbours(
        space, tree, Cases(_take(points, order), merged, merged.sum(axis=1), space.axes.caps)
    )


def _merge_twins(points: Points, counts: Ints) -> tuple[Ints, Floats]:
    """One row for each place, with all its cases: ``I(x > 1)`` puts many rows in one."""
    key = np.zeros(len(counts), np.uint64)
    for line in (*points.bits, *points.axes.view(np.uint64)):
        key = (key ^ (key >> 29) ^ line) * HASH_FACTOR
    order = np.argsort(key)
    # Twins have one key, and so lie side by side.
    is_new = np.append(True, np.diff(key[order]) != 0)
    suspects = np.flatnonzero(~is_new)
    for part in points:
        is_new[suspects] |= (part[:, order[suspects]] != part[:, order[suspects - 1]]).any(axis=0)
    place = np.cumsum(is_new) - 1
    return order[is_new], np.column_stack([np.bincount(place, line[order]) for line in counts.T])


def _take(points: Points, rows: Ints) -> Points:
    return Points(points.bits.take(rows, axis=1), points.axes.take(rows, axis=1))


def _queue(most: int) -> Queue:
    return Queue(np.empty(most + 1, np.uint32), np.empty(most + 1))
