import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from mushstat.evaluation.permutation import MAX_CASES, shuffle


@given(st.integers(1, 400), st.integers(1, 400), st.sampled_from([1, 5, 10**9]), st.integers(0, 99))
def test_cells_and_values_keep_their_cases_in_bounded_room(n_cells, n_values, most, seed):
    random = np.random.default_rng(seed)
    count, values = random.integers(1, most + 1, n_cells), random.integers(n_values, size=n_cells)
    swaps = shuffle(count, values, count, random)
    np.testing.assert_allclose(np.bincount(swaps.line, swaps.cases), count)
    dealt = np.bincount(swaps.value, swaps.cases, n_values)
    slack = 0.01 * count.sum() if swaps.skipped else 1e-9 * count.sum()
    np.testing.assert_allclose(dealt, np.bincount(values, count, n_values), atol=slack)
    assert len(swaps.line) <= MAX_CASES + 2 * n_cells


def test_a_value_is_dealt_as_often_as_cases_have_it_and_not_rows():
    count = np.array([97, 1, 1, 1])
    swaps = shuffle(count, np.arange(4), count, np.random.default_rng(0))
    assert swaps.cases[(swaps.line == 3) & (swaps.value == 0)].sum() == pytest.approx(0.97)
