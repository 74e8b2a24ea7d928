"""The training cases, indexed, and the votes of those nearest to new rows."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from mushstat.arrays import Floats, Ints
from mushstat.design.features import Features
from mushstat.kernels.neighbours import Cases, Points, Queue, Scratch, Tree, count_votes
from mushstat.methods.nearest.index import LEAF_ROWS, build_tree
from mushstat.methods.nearest.space import Space, learn_space

# Differences that one call of the kernel may have to take, so that Ctrl-C gets through.
MAX_WORK = 2**30


@dataclass(frozen=True, eq=False)
class Neighbours:
    """Training cases, ready to be searched."""

    space: Space
    tree: Tree
    cases: Cases

    def votes(self, x: Features, ks: Sequence[int]) -> Floats:
        """The cases no farther than the k-th nearest, by k, row and class."""
        n_cases = int(self.cases.totals.sum())
        ascending, position = np.unique([float(min(k, n_cases)) for k in ks], return_inverse=True)
        bits, axes = (np.ascontiguousarray(part.T) for part in self.space.place(x))
        n_rows, n_classes = self.cases.counts.shape
        votes = np.zeros((x.n_rows, len(ascending), n_classes))
        scratch = _scratch(n_rows, len(ascending))
        size = 1 + MAX_WORK // (n_rows * (1 + bits.shape[1] + axes.shape[1]))
        for first in range(0, x.n_rows, size):
            block = slice(first, first + size)
            queries = Points(bits[block], axes[block])
            count_votes(self.tree, self.cases, queries, ascending, scratch, votes[block])
        return votes.cumsum(axis=1).transpose(1, 0, 2)[position]


def index_cases(x: Features, counts: Ints) -> Neighbours:
    """Learn the space from these cases, and index them in it."""
    space = learn_space(x, counts.sum(axis=1))
    points = space.place(x)
    rows, counts = _merge_twins(points, counts)
    points = _take(points, rows)
    codes = [x.values[flags.source][rows] for flags in space.flags]
    columns = np.array([*codes, *points.axes], dtype=np.float32).reshape(-1, len(rows)).T
    is_factor = np.append(np.ones(len(codes), dtype=bool), space.caps == 1)
    tree, order = build_tree(points, np.ascontiguousarray(columns), is_factor)
    counts = counts[order]
    return Neighbours(
        space, tree, Cases(_take(points, order), counts, counts.sum(axis=1), space.caps)
    )


def _merge_twins(points: Points, counts: Ints) -> tuple[Ints, Floats]:
    """One row for each place, with all its cases: ``I(x > 1)`` puts many rows in one."""
    words = np.vstack([np.zeros(len(counts), np.uint64), points.bits, points.axes.view(np.uint64)])
    keys = np.ascontiguousarray(words.T).view(f"V{8 * len(words)}").ravel()
    _, rows, place = np.unique(keys, return_index=True, return_inverse=True)
    return rows, np.column_stack([np.bincount(place, line) for line in counts.T])


def _take(points: Points, rows: Ints) -> Points:
    return Points(points.bits.take(rows, axis=1), points.axes.take(rows, axis=1))


def _scratch(n_rows: int, n_ks: int) -> Scratch:
    queues = (Queue(np.empty(n_rows + 1, np.int64), np.empty(n_rows + 1)) for _ in range(3))
    return Scratch(*queues, np.empty(LEAF_ROWS), np.empty(n_ks))
