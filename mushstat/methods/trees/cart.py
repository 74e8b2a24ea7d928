"""What the tree and the forest share: their inputs, growing, and predicting."""

from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from typing import TypeVar

import numpy as np

from mushstat.arrays import Array, Floats, Ints
from mushstat.design.cases import Cases
from mushstat.design.features import Column, Features, Layout
from mushstat.kernels import growing, walking
from mushstat.kernels.walking import Trees
from mushstat.kernels.workspace import (
    COUNT,
    FIRST_OUTPUT,
    WEIGHT,
    Limits,
    Sample,
    Targets,
    make_scratch,
)
from mushstat.methods.method import Parameter, Training

T = TypeVar("T")
R = TypeVar("R")

MIN_LEAF = Parameter("min_leaf", "whole", low=1, simpler="high", meaning="fewest cases in a leaf")
NO_LIMIT = 2**60
# Rows walk the trees a block at a time, so that they stay in the processor's cache.
BLOCK_ROWS = 4_096


@dataclass(frozen=True, eq=False)
class Grown:
    """Trees as they were grown.

    Attributes
    ----------
    gains
        The fall in squared error, by tree and column.
    node_sums, node_gains
        The last tree's sums by node, as the kernel lays them out, and its gain at each split.
    """

    trees: Trees
    gains: Floats
    node_sums: Floats
    node_gains: Floats


@dataclass(frozen=True, eq=False)
class Grower:
    """Cases, binned for the kernel. Unweighted classes need no `first_case`."""

    sample: Sample
    cases: Cases
    width: int
    first_case: Ints | None

    def grow(self, limits: Limits, counts: Ints, seed: int) -> Grown:
        """Grow a tree on each row of `counts`, which says how often it takes each line of cases."""
        sample, targets = self.sample, self._targets()
        n_trees, n_entries = len(counts), len(sample.labels)
        scratch, tally = make_scratch(sample, np.int64 if targets is None else np.float64)
        scratch.state["random"] = seed
        # A list names the smaller child's levels, which an entry can join only log2(cases) times.
        listed = (walking.LIST in sample.kinds) * (int(counts.sum(axis=1).max()).bit_length() + 1)
        room = Trees(
            roots=np.zeros(n_trees + 1, np.int64),
            nodes=np.empty(n_trees * 2 * n_entries, walking.NODE),
            levels=np.empty(n_trees * n_entries * listed, np.uint32),
            means=np.empty(n_trees * max(n_entries // 2 * self.width, n_entries)),
        )
        gains = np.zeros((n_trees, len(sample.kinds)))
        growing.grow(sample, targets, limits, scratch, tally, counts, room, gains)
        used = scratch.state[0]
        trees = Trees(
            roots=room.roots[:-1],
            nodes=room.nodes[: room.roots[-1]].copy(),
            levels=room.levels[: used["levels"]].copy(),
            means=room.means[: used["means"]].copy(),
        )
        return Grown(trees, gains, scratch.totals[: used["nodes"]], scratch.gains[: used["nodes"]])

    def read_sums(self, sums: Floats) -> tuple[Ints, Floats, Floats]:
        """From nodes' sums: their cases, their weights as a column, and their means by output."""
        if self.first_case is None:
            counts = weights = sums.sum(axis=1)
        else:
            counts, weights, sums = sums[:, COUNT], sums[:, WEIGHT], sums[:, FIRST_OUTPUT:]
        return counts.astype(np.int64), weights[:, None], sums / weights[:, None]

    def _targets(self) -> Targets | None:
        if self.first_case is None:
            return None
        ones = np.ones(len(self.cases))
        y = self.cases.y if self.width == 1 else ones
        weight = ones if self.cases.weight is None else self.cases.weight
        return Targets(self.first_case, y, weight, *np.empty((2, len(self.sample.labels), 2)))


def leaf_sizes(training: Training[Features]) -> list[int]:
    """The default values of `min_leaf`: 1, and the cube and square roots of the cases.

    Counts, which can be mostly 0, get the square of the cube root too. A size that every distinct
    row reaches alone would change nothing, and is left out.
    """
    by_row = np.bincount(training.cases.row, training.cases.count)
    powers = (1 / 3, 1 / 2, 2 / 3) if training.outcome.kind == "counts" else (1 / 3, 1 / 2)
    sizes = {round(float(by_row.sum()) ** power) for power in powers}
    return [1, *sorted(size for size in sizes if size > by_row.min())]


def split_kinds(layout: Layout) -> Array:
    """How each column is split."""
    return np.array([_split_kind(column) for column in layout.columns], np.uint8)


def _split_kind(column: Column) -> int:
    if column.kind != "unordered" or len(column.levels) <= 2:
        return walking.CUT
    return walking.MASK if len(column.levels) <= walking.MASK_BITS else walking.LIST


def owners(layout: Layout) -> Ints:
    """Each column's predictor. They ascend, since an indicator follows its predictor."""
    return np.array([column.predictor for column in layout.columns], np.intp)


def by_predictor(layout: Layout, by_column: Floats) -> Floats:
    """Sum over each predictor's columns."""
    return np.bincount(owners(layout), by_column, len(layout.predictors)).astype(float)


def make_grower(x: Features, cases: Cases, width: int) -> Grower:
    """Bin the rows of cases whose `y` is one of `width` classes, or a number if `width` is 1."""
    if width > 1 and cases.weight is None:
        return Grower(_bin(x, cases.row, cases.y, width), cases, width, None)
    labels = FIRST_OUTPUT + (cases.y if width > 1 else np.zeros_like(cases.row))
    starts = np.flatnonzero(np.diff(cases.row, prepend=-1) | np.diff(labels, prepend=-1))
    sample = _bin(x, cases.row[starts], labels[starts], FIRST_OUTPUT + width)
    return Grower(sample, cases, width, np.append(starts, len(cases)))


def _bin(x: Features, rows: Ints, labels: Ints, n_sums: int) -> Sample:
    shift = (n_sums - 1).bit_length()
    bins, values = [], [np.empty(0)]
    for i, column in enumerate(x.layout.columns):
        if column.kind == "numeric":
            distinct, codes = np.unique(x.values[i], return_inverse=True)
        else:
            distinct, codes = np.arange(len(column.levels), dtype=float), x.values[i]
        narrowest = np.min_scalar_type((len(distinct) << shift) - 1)
        bins.append((codes[rows] << shift | labels).astype(narrowest))
        values.append(distinct)
    return Sample(
        *_pack(bins),
        labels=labels.astype(np.uint32),
        n_sums=n_sums,
        shift=shift,
        kinds=split_kinds(x.layout),
        values=np.concatenate(values),
        first_value=np.cumsum([len(distinct) for distinct in values]),
        first_column=np.searchsorted(owners(x.layout), np.arange(len(x.layout.predictors) + 1)),
    )


def _pack(columns: list[Array]) -> tuple[Array, Array]:
    """Columns of unsigned integers in one array of 32-bit words, and each one's place there."""
    starts = np.cumsum([0, *((column.nbytes + 3) // 4 for column in columns)])
    words, places = np.zeros(starts[-1], np.uint32), np.empty((len(columns), 2), np.uint64)
    for column, start, place in zip(columns, starts, places, strict=False):
        words[start:].view(column.dtype)[: len(column)] = column
        place[:] = 32 * start, 8 * column.itemsize
    return words, places


def sum_trees(
    ensembles: Sequence[Sequence[Trees]], x: Features, width: int, threads: int = 1
) -> Floats:
    """The sum of the outputs of each ensemble's trees, by ensemble, row and output."""
    sums, kinds = np.zeros((len(ensembles), x.n_rows, width)), split_kinds(x.layout)

    def fill(start: int) -> None:
        block = slice(start, min(start + BLOCK_ROWS, x.n_rows))
        values = np.empty((block.stop - start, len(x.values)))
        for i, column in enumerate(x.values):
            values[:, i] = column[block]
        at, moving = np.empty((2, len(values)), np.uint32)
        for batches, votes in zip(ensembles, sums[:, block], strict=True):
            for trees in batches:
                walking.vote(trees, kinds, values, at, moving, votes)

    in_threads(fill, range(0, x.n_rows, BLOCK_ROWS), threads)
    return sums


def in_threads(job: Callable[[T], R], items: Sequence[T], threads: int) -> list[R]:
    """Each item's result, in order."""
    if min(threads, len(items)) <= 1:
        return [job(item) for item in items]
    with ThreadPoolExecutor(threads) as pool:
        return list(pool.map(job, items))
