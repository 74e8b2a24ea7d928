"""What trees are grown from and in, and how much room each part needs."""

from typing import Any, NamedTuple, TypeAlias

import numpy as np

from mushstat.arrays import Array, Floats, Ints
from mushstat.kernels.compiling import record

Record: TypeAlias = Any

# The child with fewer entries is grown first, so at most log2(entries) others wait.
MAX_WAITING = 64
# With `Targets`, the sums of a level or a node are these two, and then one for each output.
COUNT, WEIGHT, FIRST_OUTPUT = 0, 1, 2

# A node that waits its turn. Its entries are `start:end` of `Scratch.entries`, and the first
# `n_constant` of `Scratch.predictors` are known not to vary in it. When its turn comes, it has
# `count` cases with the first `n_labels` of `Tally.labels`, and measures numbers from `origin`.
TASK = record(
    [(name, float) for name in ("count", "weight", "origin")]
    + [(name, int) for name in ("node", "start", "end", "depth", "n_constant", "n_labels")]
)
# The best split so far. Of `Scratch.chosen[:n_levels]`, the first `n_left` go left.
SPLIT = record([("gain", np.float64), ("column", int), ("n_left", int), ("n_levels", int)])
# The random generator's state, and how much of each array of the `Trees` is filled.
STATE = record([("random", np.uint64), ("nodes", int), ("levels", int), ("means", int)])


class Sample(NamedTuple):
    """The entries that trees are grown on. Each stands for the cases of one row and class.

    An entry's label is the place of its output among the `n_sums` of a level or a node, and its
    *bin* in a column is ``level << shift | label``. Bins are packed, since memory is what slows
    large trees: `places[column]` holds the column's first bit in `bins`, and the bits that each bin
    takes. A column's levels stand for the `values` from `first_value[column]` on, and a predictor
    owns the columns from `first_column[predictor]`.
    """

    bins: Array
    places: Array
    labels: Array
    n_sums: int
    shift: int
    kinds: Array
    values: Floats
    first_value: Ints
    first_column: Ints


class Targets(NamedTuple):
    """What numbers and real weights add to a `Sample`.

    An entry pools the cases from `first_case[entry]` on, each with its `y` (1 for a class) and
    `weight`. The rest is scratch: a weight and a mean by entry, and a weight and a weighted excess
    over the node's origin by place in `Scratch.entries`.
    """

    first_case: Ints
    y: Floats
    weight: Floats
    by_entry: Floats
    by_place: Floats


class Limits(NamedTuple):
    """What holds a tree back. With `random_ties`, a tie goes to the column that is drawn first."""

    mtry: int
    min_leaf: int
    max_depth: int
    random_ties: bool


class Tally(NamedTuple):
    """Scratch for one column at one node. `sums` and `marks` are zero between uses."""

    sums: Array
    levels: Array
    marks: Array
    weights: Floats
    keys: Floats
    labels: Array
    by_label: Floats


class Scratch(NamedTuple):
    """Scratch for one tree. `totals` and `gains` are left holding each node's, for the last."""

    entries: Array
    counts: Ints
    predictors: Ints
    chosen: Array
    goes_right: Array
    totals: Floats
    gains: Floats
    tasks: Array
    split: Array
    state: Array


def make_scratch(sample: Sample, dtype: type) -> tuple[Scratch, Tally]:
    """Room to grow trees on `sample`, one after another, tallying in `dtype`."""
    n_entries, n_levels = len(sample.labels), int(np.diff(sample.first_value).max(initial=1))
    scratch = Scratch(
        entries=np.empty(2 * n_entries + 1, np.uint32),
        counts=np.empty(2 * n_entries + 1, np.int64),
        predictors=np.arange(len(sample.first_column) - 1),
        chosen=np.empty(n_levels, np.uint32),
        goes_right=np.empty(n_levels, np.uint8),
        totals=np.empty((2 * n_entries, sample.n_sums)),
        gains=np.empty(2 * n_entries),
        tasks=np.zeros(MAX_WAITING, TASK),
        split=np.zeros(1, SPLIT),
        state=np.zeros(1, STATE),
    )
    tally = Tally(
        sums=np.zeros(n_levels << sample.shift, dtype),
        levels=np.empty(n_levels, np.uint32),
        marks=np.zeros(n_levels // 64 + n_levels // 4096 + 2, np.uint64),
        weights=np.empty(n_levels),
        keys=np.empty(n_levels),
        labels=np.empty(sample.n_sums, np.uint32),
        by_label=np.zeros((2, sample.n_sums)),
    )
    return scratch, tally
