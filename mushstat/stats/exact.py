"""Fisher's exact test for a table of any shape (the Freeman-Halton test)."""

import numpy as np
from scipy import special, stats

from mushstat.arrays import Bools, Floats, Ints

# The cells that either way of testing may fill in: a fraction of a second's work.
_MOST_CELLS = 4_000_000


def exact_p_value(table: Ints) -> float | None:
    """The chance, given the margins, of a table no likelier than this; R's ``fisher.test``.

    None if there are too many tables to list.
    """
    weights = _every_log_weight(*_margins(table))
    if weights is None:
        return None
    chance = np.exp(weights - weights.max())
    return float(chance[_no_likelier(weights, table)].sum() / chance.sum())


def simulated_p_value(table: Ints) -> float:
    """`exact_p_value` from random tables, as with ``simulate.p.value=TRUE``; always the same.

    It draws 99,999 tables, and fewer large ones, down to 999.
    """
    n_draws = int(np.clip(_MOST_CELLS // table.size, 999, 99_999))
    tables = stats.random_table(*_margins(table), seed=np.random.default_rng(0))
    at_once = max(1, _MOST_CELLS // table.size)
    as_extreme = sum(
        _no_likelier(_log_weight(tables.rvs(min(at_once, n_draws - done)), (1, 2)), table).sum()
        for done in range(0, n_draws, at_once)
    )
    return float((1 + as_extreme) / (1 + n_draws))


def _margins(table: Ints) -> tuple[Ints, Ints]:
    """The longer margin and the shorter, each ascending, which leaves the fewest choices early."""
    rows, columns = np.sort(table.sum(axis=1)), np.sort(table.sum(axis=0))
    shorter, longer = sorted([rows, columns], key=lambda margin: (len(margin), *margin))
    return longer, shorter


def _log_weight(cells: Ints, axis: int | tuple[int, ...]) -> Floats:
    """The log of a table's probability, less a constant that its margins set."""
    return np.asarray(-special.gammaln(cells + 1).sum(axis=axis))


def _no_likelier(weights: Floats, table: Ints) -> Bools:
    observed = _log_weight(table, (0, 1))
    return weights <= observed + 1e-7 + 1e-14 * abs(observed)


def _every_log_weight(rows: Ints, columns: Ints) -> Floats | None:
    """The log weight of each table with these margins, all built together a cell at a time."""
    room, weights, budget = columns[None, :].copy(), np.zeros(1), _MOST_CELLS
    for row_total in rows[:-1]:
        unplaced = np.full(len(weights), row_total)
        for column in range(len(columns)):
            least = (unplaced - room[:, column + 1 :].sum(axis=1)).clip(0)
            n_choices = np.minimum(unplaced, room[:, column]) - least + 1
            budget -= int(n_choices.sum()) * len(columns)
            if budget < 0:
                return None
            parent = np.arange(len(weights)).repeat(n_choices)
            cell = (least - n_choices.cumsum() + n_choices)[parent] + np.arange(len(parent))
            room, unplaced = room[parent], unplaced[parent] - cell
            room[:, column] -= cell
            weights = weights[parent] - special.gammaln(cell + 1)
    return weights + _log_weight(room, 1)
