"""Fisher's exact test for a table of any shape (the Freeman-Halton test)."""

from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from scipy import special, stats

from mushstat.arrays import Array, Floats, Ints

# The cells that either way of testing may fill in: a fraction of a second's work.
_MOST_CELLS = 4_000_000


class _Stage(NamedTuple):
    """The ways to fill one row. A node is the room left in the columns, whatever their order.

    Node i's ways are ``starts[i]:starts[i + 1]``. Each has a log weight, and leads to a child.
    """

    starts: Ints
    weight: Floats
    child: Ints


class _Outlook(NamedTuple):
    """By node, the least, the greatest and the total of the log weights of its completions."""

    least: Floats
    most: Floats
    total: Floats


def exact_p_value(table: Ints) -> float | None:
    """The chance, given the margins, of a table no likelier than this; R's ``fisher.test``.

    This is Mehta and Patel's network algorithm. Tables are built a row at a time, and a part-built
    one is settled once all its completions count, or none. None if that is too much work.
    """
    stages = _network(*_margins(table))
    if stages is None:
        return None
    outlooks, bound = _outlooks(stages), _greatest_counted(table)
    node: Ints = np.zeros(1, int)
    past: Floats = np.zeros(1)
    chance: Floats = np.ones(1)
    p_value, budget = 0.0, _MOST_CELLS
    for stage, (here, ahead) in zip(stages, pairwise(outlooks), strict=True):
        n_ways = np.diff(stage.starts)[node]
        budget -= int(n_ways.sum())
        if budget < 0:
            return None
        part, way = _ranges(stage.starts[node], n_ways)
        gain, child = stage.weight[way], stage.child[way]
        chance = chance[part] * np.exp(gain + ahead.total[child] - here.total[node[part]])
        past = past[part] + gain
        all_count = past + ahead.most[child] <= bound
        p_value += float(chance[all_count].sum())
        is_open = ~all_count & (past + ahead.least[child] <= bound)
        node, past, chance = _merged(child[is_open], past[is_open], chance[is_open])
    return min(p_value, 1.0)


def simulated_p_value(table: Ints) -> float:
    """`exact_p_value` from random tables, as with ``simulate.p.value=TRUE``; always the same.

    It draws 99,999 tables, and fewer large ones, down to 999.
    """
    n_draws = int(np.clip(_MOST_CELLS // table.size, 999, 99_999))
    tables = stats.random_table(*_margins(table), seed=np.random.default_rng(0))
    at_once = max(1, _MOST_CELLS // table.size)
    bound = _greatest_counted(table)
    as_extreme = sum(
        (_log_weight(tables.rvs(min(at_once, n_draws - done)), (1, 2)) <= bound).sum()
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


def _greatest_counted(table: Ints) -> float:
    """The table's log weight, and enough over that rounding does not break a tie with it."""
    observed = float(_log_weight(table, (0, 1)))
    return observed + 1e-7 + 1e-14 * abs(observed)


def _network(rows: Ints, columns: Ints) -> list[_Stage] | None:
    """A stage for each row, its ways all built together a cell at a time."""
    nodes, stages, budget = columns[None, :], [], _MOST_CELLS
    for row_total in rows:
        room, node = nodes, np.arange(len(nodes))
        unplaced, weight = np.full(len(nodes), row_total), np.zeros(len(nodes))
        for column in range(len(columns)):
            least = (unplaced - room[:, column + 1 :].sum(axis=1)).clip(0)
            n_choices = np.minimum(unplaced, room[:, column]) - least + 1
            budget -= int(n_choices.sum()) * len(columns)
            if budget < 0:
                return None
            part, cell = _ranges(least, n_choices)
            room, node, unplaced = room[part], node[part], unplaced[part] - cell
            room[:, column] -= cell
            weight = weight[part] - special.gammaln(cell + 1)
        room.sort(axis=1)
        example, child = _distinct(room.T)
        stages.append(_Stage(np.searchsorted(node, np.arange(len(nodes) + 1)), weight, child))
        nodes = room[example]
    return stages


def _outlooks(stages: list[_Stage]) -> list[_Outlook]:
    """Before each stage, and after the last."""
    outlooks = [_Outlook(*np.zeros((3, 1)))]
    for starts, weight, child in reversed(stages):
        folds = zip((np.minimum, np.maximum, np.logaddexp), outlooks[-1], strict=True)
        outlooks.append(_Outlook(*(f.reduceat(weight + v[child], starts[:-1]) for f, v in folds)))
    return outlooks[::-1]


def _merged(node: Ints, past: Floats, chance: Floats) -> tuple[Ints, Floats, Floats]:
    """Part-built tables with the same node and weight have the same future, so they go as one."""
    example, position = _distinct([past.round(9), node])
    return node[example], past[example], np.asarray(np.bincount(position, chance), float)


def _distinct(keys: Sequence[Array] | Array) -> tuple[Ints, Ints]:
    """One item for each combination of the keys, and each item's place among those."""
    order = np.lexsort(keys)
    is_new = np.any([np.diff(key[order], prepend=np.inf) != 0 for key in keys], axis=0)
    position = np.empty_like(order)
    position[order] = is_new.cumsum() - 1
    return order[is_new], position


def _ranges(firsts: Ints, sizes: Ints) -> tuple[Ints, Ints]:
    """Runs of consecutive integers, end to end: the run that each is in, and its value."""
    run = np.arange(len(sizes)).repeat(sizes)
    return run, (firsts - sizes.cumsum() + sizes)[run] + np.arange(len(run))
