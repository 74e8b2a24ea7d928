from itertools import product
from math import comb

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from scipy import stats

from mushstat.stats.exact import exact_p_value, simulated_p_value


@given(arrays(np.int64, (2, 2), elements=st.integers(1, 40)))
def test_two_by_two_equals_scipy(table):
    assert exact_p_value(table) == pytest.approx(stats.fisher_exact(table).pvalue, rel=1e-9)


@pytest.mark.parametrize("seed", range(3))
def test_three_by_three_equals_a_plain_enumeration(seed):
    table = np.random.default_rng(seed).integers(0, 3, (3, 3)) + np.eye(3, dtype=int)
    rows, columns = table.sum(axis=1), table.sum(axis=0)
    tables = []
    for corner in product(range(rows.max() + 1), repeat=4):
        top = np.reshape(corner, (2, 2))
        top = np.column_stack([top, rows[:2] - top.sum(axis=1)])
        tables.append(np.vstack([top, columns - top.sum(axis=0)]))
    chance = stats.random_table(rows, columns).pmf
    chances = chance([t for t in tables if t.min() >= 0])
    expected = chances[chances <= chance(table) * (1 + 1e-7)].sum()
    assert exact_p_value(table) == pytest.approx(expected, rel=1e-9)


def test_a_rare_level_among_ten_million_cases():
    table = np.array([[5_000_000, 4_999_990], [1, 7]])
    assert exact_p_value(table) == pytest.approx(stats.fisher_exact(table).pvalue, rel=1e-6)


def test_a_long_table_is_exact_though_its_tables_are_too_many_to_list():
    # With two cases a row, a table's weight depends only on how many rows are split.
    table = np.array([[2, 0]] * 14 + [[0, 2]] * 14 + [[1, 1]] * 12)
    ways = {
        split: 2**split * comb(40, split) * comb(40 - split, 20 - split // 2)
        for split in range(0, 41, 2)
    }
    expected = sum(count for split, count in ways.items() if split <= 12) / comb(80, 40)
    assert exact_p_value(table) == pytest.approx(expected, rel=1e-9)


def test_too_many_tables_are_not_listed():
    assert exact_p_value(np.full((8, 6), 3)) is None


def test_simulation_is_near_the_exact_value_in_any_order_of_levels():
    table = np.array([[4, 1, 2], [0, 5, 1], [2, 2, 3]])
    assert simulated_p_value(table) == pytest.approx(exact_p_value(table), abs=0.004)
    assert simulated_p_value(table[::-1].T) == simulated_p_value(table)
