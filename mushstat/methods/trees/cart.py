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
from mushstat.kernels.workspace import Limits, Sample, make_scratch
from mushstat.methods.method import Parameter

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
        The fall in cases times impurity, by tree and column.
    node_totals, node_gains
        The last tree's cases by node and class, and its gain at each node that splits.
    """

    trees: Trees
    gains: Floats
    node_totals: Floats
    node_gains: Floats


def leaf_sizes(cases: Cases) -> list[int]:
    """The default values of `min_leaf`: 1, and the cube and square roots of the cases.

    A size that every distinct row reaches alone would change nothing, and is left out.
    """
    by_row = np.bincount(cases.row, cases.count)
    sizes = {round(float(by_row.sum()) ** power) for power in (1 / 3, 1 / 2)}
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


def make_sample(x: Features, cases: Cases, width: int) -> Sample:
    """The cases' rows as bins, for an outcome of `width` classes."""
    shift = (width - 1).bit_length()
    bins, values = [], [np.empty(0)]
    for i, column in enumerate(x.layout.columns):
        if column.kind == "numeric":
            distinct, codes = np.unique(x.values[i], return_inverse=True)
        else:
            distinct, codes = np.arange(len(column.levels), dtype=float), x.values[i]
        narrowest = np.min_scalar_type((len(distinct) << shift) - 1)
        bins.append((codes[cases.row] << shift | cases.y).astype(narrowest))
        values.append(distinct)
    return Sample(
        *_pack(bins),
        labels=cases.y.astype(np.uint32),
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


def grow_trees(sample: Sample, width: int, limits: Limits, weights: Ints, seed: int) -> Grown:
    """Grow a tree on each row of `weights`, which holds the cases of each line."""
    n_trees, n_lines = weights.shape
    scratch, tally = make_scratch(sample, width)
    scratch.state["random"] = seed
    # A list names the levels of the smaller child, which a line can join only log2(cases) times.
    listed = (walking.LIST in sample.kinds) * (int(weights[0].sum()).bit_length() + 1)
    room = Trees(
        roots=np.zeros(n_trees + 1, np.int64),
        nodes=np.empty(n_trees * 2 * n_lines, walking.NODE),
        levels=np.empty(n_trees * n_lines * listed, np.uint32),
        shares=np.empty(n_trees * (n_lines // 2) * width),
    )
    gains = np.zeros((n_trees, len(sample.kinds)))
    growing.grow(sample, limits, scratch, tally, weights, room, gains)
    used = scratch.state[0]
    trees = Trees(
        roots=room.roots[:-1],
        nodes=room.nodes[: room.roots[-1]].copy(),
        levels=room.levels[: used["levels"]].copy(),
        shares=room.shares[: used["shares"]].copy(),
    )
    return Grown(trees, gains, scratch.totals[: used["nodes"]], scratch.gains[: used["nodes"]])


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
