"""Cross-tabulations of coded factors, with frequency counts."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from mushstat.arrays import Array, Floats, Ints

# The keys counted in one call: enough to hide the call's cost, and few enough to stay in cache.
_KEYS_AT_ONCE = 1 << 17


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


def as_crosstabs(table: Ints) -> Crosstabs:
    """One dense table in the form of several."""
    row, column = np.nonzero(table)
    return _gather(row, column, table[row, column], len(table), np.zeros(table.shape[1], np.intp))


def pairwise_crosstabs(
    factors: Sequence[Ints], counts: Ints
) -> Iterator[tuple[int, slice, Crosstabs]]:
    """The table of each pair of factors, on the pair's complete rows; a code of -1 is missing.

    It yields a factor's position, the positions of a run of factors from it onwards, and its
    tables with those. One `numpy.bincount` counts a whole run.
    """
    # Every level of every factor gets a slot. A factor's first slot is for its missing values.
    sizes = np.array([int(codes.max(initial=-1)) + 2 for codes in factors], dtype=np.intp)
    starts = np.concatenate([[0], sizes.cumsum()])
    slots = np.empty((len(factors), len(counts)), np.min_scalar_type(-int(starts[-1]) - 1))
    for position, codes in enumerate(factors):
        slots[position] = codes + (starts[position] + 1)
    owner = np.arange(len(factors)).repeat(sizes)
    run_length = max(1, min(len(factors), _KEYS_AT_ONCE // max(1, len(counts))))
    weights = None if (counts == 1).all() else np.tile(counts.astype(float), run_length)
    for first, size in enumerate(sizes):
        own = slots[first] - starts[first]
        for start in range(first, len(factors), run_length):
            stop = min(start + run_length, len(factors))
            owners = owner[starts[start] : starts[stop]] - start
            keys = slots[start:stop] + (own * len(owners) - starts[start])
            key, count = _tally(keys.ravel(), weights, size * len(owners))
            row, column = np.divmod(key, len(owners))
            complete = (row > 0) & (column + starts[start] > starts[owners[column] + start])
            tables = _gather(row[complete], column[complete], count[complete], size, owners)
            yield first, slice(start, stop), tables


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


def _gather(row: Ints, column: Ints, count: Array, n_rows: int, owners: Ints) -> Crosstabs:
    """Cells as tables that share their rows; `owners` gives the table of each column."""
    count = count.astype(float)

    def margin(table: Ints, of_cell: Ints) -> Margin:
        return Margin(table, np.bincount(of_cell, count, len(table)).astype(float), of_cell)

    row_owners = np.arange(owners[-1] + 1).repeat(n_rows)
    return Crosstabs(
        count, margin(row_owners, owners[column] * n_rows + row), margin(owners, column)
    )
