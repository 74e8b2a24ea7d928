"""Cross-tabulations of coded factors, with frequency counts."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import accumulate
from typing import NamedTuple

import numpy as np

from mushstat.arrays import Array, Floats, Ints

# The work of one call: enough to hide the call's cost, and few enough to stay in cache.
_KEYS_AT_ONCE = 1 << 16
_CELLS_AT_ONCE = 1 << 14
# With no more slots than this for each factor and in all, a matrix product counts the soonest.
_FEW_SLOTS, _MOST_SLOTS = 12, 4_000
_ROWS_AT_ONCE = 1 << 10
# Single precision holds every whole number below this.
_EXACT_IN_SINGLE = 1 << 24


def crosstab(first: Ints, second: Ints, counts: Ints, shape: tuple[int, int]) -> Ints:
    """The cases by two factors, as R's ``xtabs``. A code of -1 is missing, and left out."""
    n_rows, n_columns = shape[0] + 1, shape[1] + 1
    keys = (first.astype(np.intp) + 1) * n_columns + second + 1
    table = np.bincount(keys, counts, n_rows * n_columns).reshape(n_rows, n_columns)
    return table[1:, 1:].astype(np.int64)


@dataclass(frozen=True, eq=False)
class Margin:
    """One side of several tables: the table that each level belongs to, and its cases there."""

    table: Ints
    total: Floats
    of_cell: Ints

    @cached_property
    def n_levels(self) -> Ints:
        """The levels that occur in each table."""
        return np.bincount(self.table, self.total > 0).astype(np.int64)


@dataclass(frozen=True, eq=False)
class Crosstabs:
    """Several two-way tables, held as their occupied cells so that many levels cost little."""

    count: Floats
    rows: Margin
    columns: Margin

    @cached_property
    def table(self) -> Ints:
        """The table that each cell belongs to."""
        return self.rows.table[self.rows.of_cell]

    @cached_property
    def n_cases(self) -> Floats:
        """The cases in each table."""
        return np.asarray(np.bincount(self.rows.table, self.rows.total), dtype=float)

    @cached_property
    def margin_product(self) -> Floats:
        """Each cell's row total times its column total."""
        return self.rows.total[self.rows.of_cell] * self.columns.total[self.columns.of_cell]

    def sum(self, by_cell: Floats) -> Floats:
        """The sum over the cells of each table."""
        return np.asarray(np.bincount(self.table, by_cell, len(self.n_cases)), dtype=float)


class _Run(NamedTuple):
    """One factor's tables with the factors from `start` to `stop`, as keys that have cases.

    A key is the first factor's level times the run's number of slots, plus the slot in the run.
    """

    first: int
    start: int
    stop: int
    keys: Ints
    cases: Array


def as_crosstabs(table: Ints) -> Crosstabs:
    """One dense table in the form of several."""
    row, column = np.nonzero(table)
    count, only = table[row, column].astype(float), np.zeros_like(row)
    n_rows, n_columns = np.array(table.shape)[:, None]
    return Crosstabs(
        count, _margin(n_rows, only, row, count), _margin(n_columns, only, column, count)
    )


def pairwise_crosstabs(
    factors: Sequence[Ints], counts: Ints
) -> Iterator[tuple[Ints, Ints, Crosstabs]]:
    """The table of each pair of factors, on the pair's complete rows; a code of -1 is missing.

    It yields them in batches: the positions of each table's two factors, and the tables.
    """
    # Every level of every factor gets a slot. A factor's first slot is for its missing values.
    sizes = [int(codes.max(initial=-1)) + 2 for codes in factors]
    starts = [0, *accumulate(sizes)]
    slots = np.empty((len(factors), len(counts)), np.min_scalar_type(-starts[-1] - 1))
    for position, codes in enumerate(factors):
        slots[position] = codes.astype(slots.dtype) + (starts[position] + 1)
    is_narrow = starts[-1] <= min(_FEW_SLOTS * len(factors), _MOST_SLOTS)
    batch, n_cells = [], 0
    for run in (_multiply_runs if is_narrow else _count_runs)(slots, counts, starts):
        batch.append(run)
        n_cells += len(run.keys)
        if n_cells > _CELLS_AT_ONCE or run.first == len(factors) - 1:
            yield _gather(batch, np.array(starts))
            batch, n_cells = [], 0


def _multiply_runs(slots: Ints, counts: Ints, starts: list[int]) -> Iterator[_Run]:
    """Cut the runs from the Burt table: the slots' indicator matrix times its own transpose."""
    width, dtype = starts[-1], np.float32 if counts.sum() < _EXACT_IN_SINGLE else np.float64
    burt = np.zeros((width, width), dtype)
    for start in range(0, len(counts), _ROWS_AT_ONCE):
        cases = counts[start : start + _ROWS_AT_ONCE].astype(dtype)
        marks = np.zeros((len(cases), width), dtype)
        marks.ravel()[slots[:, start : start + _ROWS_AT_ONCE] + width * np.arange(len(cases))] = 1
        burt += marks.T @ (marks if (cases == 1).all() else marks * cases[:, None])
    for first in range(len(slots)):
        cells = burt[starts[first] : starts[first + 1], starts[first] :].ravel()
        keys = np.flatnonzero(cells > 0)
        yield _Run(first, first, len(slots), keys, cells[keys])


def _count_runs(slots: Ints, counts: Ints, starts: list[int]) -> Iterator[_Run]:
    """Count each factor against itself and those after it, a run of them in each call."""
    length = max(1, min(len(slots), _KEYS_AT_ONCE // max(1, len(counts))))
    weights = None if (counts == 1).all() else np.tile(counts.astype(float), length)
    for first, own in enumerate(slots):
        level, n_levels = own.astype(np.intp) - starts[first], starts[first + 1] - starts[first]
        for start in range(first, len(slots), length):
            stop = min(start + length, len(slots))
            width = starts[stop] - starts[start]
            keys = slots[start:stop] + (level * width - starts[start])
            yield _Run(first, start, stop, *_tally(keys.ravel(), weights, n_levels * width))


def _tally(keys: Ints, weights: Floats | None, n_keys: int) -> tuple[Ints, Array]:
    """The keys that have cases, and how many."""
    weights = None if weights is None else weights[: len(keys)]
    if n_keys <= 8 * len(keys):
        count = np.bincount(keys, weights)
        occupied = np.flatnonzero(count > 0)
        return occupied, count[occupied]
    if weights is None:
        return np.unique(keys, return_counts=True)
    distinct, position = np.unique(keys, return_inverse=True)
    count = np.bincount(position, weights)
    return distinct[count > 0], count[count > 0]


def _gather(runs: list[_Run], starts: Ints) -> tuple[Ints, Ints, Crosstabs]:
    """Decode the runs' keys into tables, leaving out the missing values."""
    first, start, stop = np.array([(run.first, run.start, run.stop) for run in runs]).T
    source = np.arange(len(runs)).repeat([len(run.keys) for run in runs])
    keys = np.concatenate([run.keys for run in runs])
    row, slot = np.divmod(keys, (starts[stop] - starts[start])[source])
    slot += starts[start][source]
    second = np.searchsorted(starts, slot, side="right") - 1
    column = slot - starts[second]
    # Within a run, a table's place is its second factor's position plus this.
    shift = (stop - start).cumsum() - stop
    firsts = first.repeat(stop - start)
    seconds = np.arange(len(firsts)) - shift.repeat(stop - start)

    complete = (row > 0) & (column > 0)
    count = np.concatenate([run.cases for run in runs])[complete].astype(float)
    table, sizes = (second + shift[source])[complete], np.diff(starts)
    rows = _margin(sizes[firsts], table, row[complete], count)
    columns = _margin(sizes[seconds], table, column[complete], count)
    return firsts, seconds, Crosstabs(count, rows, columns)


def _margin(n_levels: Ints, table: Ints, level: Ints, count: Floats) -> Margin:
    """One side of tables that have so many levels there, from each cell's table and level."""
    owner = np.arange(len(n_levels)).repeat(n_levels)
    of_cell = (n_levels.cumsum() - n_levels)[table] + level
    return Margin(owner, np.bincount(of_cell, count, len(owner)).astype(float), of_cell)
