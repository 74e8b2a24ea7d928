"""What trees are grown from and in, and how much room each part needs."""

from typing import NamedTuple

import numpy as np

from mushstat.arrays import Array, Floats, Ints
from mushstat.kernels.compiling import record

# The child with fewer lines is grown first, so at most log2(lines) others wait.
MAX_WAITING = 64

# A node that waits its turn. Its lines are `start:end` of `Scratch.lines`, and the first
# `n_constant` of `Scratch.predictors` are known not to vary in it. When its turn comes, it has
# `cases` cases, of the first `n_classes` of `Tally.classes`.
_TASK_FIELDS = ("node", "start", "end", "depth", "n_constant", "n_classes")
TASK = record([("cases", float), *((name, int) for name in _TASK_FIELDS)])
# The best split so far. Of `Scratch.chosen[:n_levels]`, the first `n_left` go left.
SPLIT = record([("gain", np.float64), ("column", int), ("n_left", int), ("n_levels", int)])
# The random generator's state, and how much of each array of the `Trees` is filled.
STATE = record([("random", np.uint64), ("nodes", int), ("levels", int), ("shares", int)])


class Sample(NamedTuple):
    """The lines of `Cases` that trees are grown on.

    A line's *bin* in a column is ``level << shift | label``. Bins are packed, since memory is what
    slows large trees: `places[column]` holds the column's first bit in `bins`, and the bits that
    each bin takes. A column's levels stand for the `values` from `first_value[column]` on, and a
    predictor owns the columns from `first_column[predictor]`.
    """

    bins: Array
    places: Array
    labels: Array
    shift: int
    kinds: Array
    values: Floats
    first_value: Ints
    first_column: Ints


class Limits(NamedTuple):
    """What holds a tree back. With `random_ties`, a tie goes to the column that is drawn first."""

    mtry: int
    min_leaf: int
    max_depth: int
    random_ties: bool


class Tally(NamedTuple):
    """Scratch for one column at one node. `counts` and `marks` are zero between uses."""

    counts: Ints
    levels: Array
    marks: Array
    keys: Floats
    classes: Array
    by_class: Floats


class Scratch(NamedTuple):
    """Scratch for one tree. `totals` and `gains` are left holding each node's, for the last."""

    lines: Array
    weights: Ints
    predictors: Ints
    chosen: Array
    goes_right: Array
    totals: Floats
    gains: Floats
    tasks: Array
    split: Array
    state: Array


def make_scratch(sample: Sample, n_classes: int) -> tuple[Scratch, Tally]:
    """Room to grow trees on `sample`, one after another."""
    n_lines, n_levels = len(sample.labels), int(np.diff(sample.first_value).max(initial=1))
    scratch = Scratch(
        lines=np.empty(2 * n_lines + 1, np.uint32),
        weights=np.empty(2 * n_lines + 1, np.int64),
        predictors=np.arange(len(sample.first_column) - 1),
        chosen=np.empty(n_levels, np.uint32),
        goes_right=np.empty(n_levels, np.uint8),
        totals=np.empty((2 * n_lines, n_classes)),
        gains=np.empty(2 * n_lines),
        tasks=np.zeros(MAX_WAITING, TASK),
        split=np.zeros(1, SPLIT),
        state=np.zeros(1, STATE),
    )
    tally = Tally(
        counts=np.zeros(n_levels << sample.shift, np.int64),
        levels=np.empty(n_levels, np.uint32),
        marks=np.zeros(n_levels // 64 + n_levels // 4096 + 2, np.uint64),
        keys=np.empty(n_levels),
        classes=np.empty(n_classes, np.uint32),
        by_class=np.zeros((2, n_classes)),
    )
    return scratch, tally
