import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import mushstat as ms
from mushstat.design.cases import Cases
from mushstat.outcomes.classes import Classes
from mushstat.resampling.folds import draw_folds, list_folds

RESPONSE = Classes("y", ("a", "b", "c"), None)


def random_cells(seed, n_groups=None, most=50):
    random = np.random.default_rng(seed)
    row, label = np.divmod(np.arange(120), 3)
    group = None if n_groups is None else row % n_groups
    count = random.integers(1, most, size=120)
    return Cases(row, label, count, group, np.empty((0, 120), dtype=int))


@given(st.integers(0, 999), st.integers(2, 10), st.integers(1, 3), st.sampled_from([2, 9, 10**6]))
def test_folds_divide_each_class_evenly_and_lose_no_case(seed, n_folds, repeats, most):
    cells = random_cells(seed, most=most)
    dealt = draw_folds(cells, RESPONSE, n_folds, repeats, seed)

    np.testing.assert_array_equal(dealt.tally(40, 3), cells.tally(40, 3))
    assert len(list_folds(dealt)) == n_folds * repeats
    for fold in dealt.fold:
        sizes = np.bincount(fold * 3 + dealt.y, dealt.count).reshape(n_folds, 3)
        assert np.ptp(sizes, axis=0).max() <= 1
        assert np.ptp(sizes.sum(axis=1)) <= 1


def test_cases_of_one_cell_are_dealt_as_by_shuffling():
    """Of 10 cases in a class of 40, a fold of 10 gets a hypergeometric number."""
    label, count = np.array([0, 0, 1, 2]), np.array([10, 30, 4, 4])
    cells = Cases(np.arange(4), label, count, None, np.empty((0, 4), dtype=int))
    draws = [draw_folds(cells, RESPONSE, 4, 1, seed) for seed in range(600)]
    held = [d.count[(d.row == 0) & (d.fold[0] == 3)].sum() for d in draws]

    assert np.mean(held) == pytest.approx(2.5, abs=0.15)
    assert np.var(held) == pytest.approx(10 * 0.25 * 0.75 * 30 / 39, rel=0.2)


@given(st.integers(0, 999), st.integers(5, 40))
def test_groups_stay_whole_and_every_fold_has_some(seed, n_groups):
    dealt = draw_folds(random_cells(seed, n_groups), RESPONSE, 5, 2, seed)

    for fold in dealt.fold:
        assert len(set(zip(dealt.group, fold, strict=True))) == n_groups
        assert np.ptp([len(set(dealt.group[fold == number])) for number in range(5)]) <= 1


def test_a_class_with_as_many_groups_as_folds_reaches_every_fold():
    group = np.arange(30)
    label = np.where(group < 5, 2, group % 2)
    cells = Cases(group, label, group + 1, group, np.empty((0, 30), dtype=int))
    dealt = draw_folds(cells, RESPONSE, 5, 2, seed=0)

    assert sorted(dealt.fold[0, :5]) == [0, 1, 2, 3, 4]
    assert (dealt.fold[0] != dealt.fold[1]).any()
    with pytest.raises(ms.MushstatError, match=r"'c' of 'y' has only 5 groups.*cv=5"):
        draw_folds(cells, RESPONSE, 6, 1, seed=0)
