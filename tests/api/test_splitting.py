import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import mushstat as ms


@pytest.fixture(scope="module")
def data():
    return ms.datasets.make_mushrooms(20, taxa=True)


@given(st.integers(0, 999), st.floats(0.05, 0.9), st.sampled_from(["edibility", "stem_root"]))
def test_strata_keep_their_shares_and_no_row_is_lost(data, seed, test_size, strata):
    train, test = ms.split(data, strata=strata, test_size=test_size, seed=seed)
    wanted = data[strata].value_counts(dropna=False) * test_size

    pd.testing.assert_frame_equal(pd.concat([train, test]).sort_index(), data)
    assert abs(len(test) - test_size * len(data)) <= 0.5 + 1e-9
    assert (test[strata].value_counts(dropna=False) - wanted).abs().max() <= 1 + 1e-9


@given(st.integers(0, 999))
def test_groups_stay_on_one_side(data, seed):
    train, test = ms.split(data, strata="edibility", groups="species", seed=seed)

    assert not set(train["species"]) & set(test["species"])
    assert len(test) == 120
    assert test["edibility"].nunique() == 2


def test_the_seed_decides(data):
    first, again, other = (ms.split(data, seed=seed)[1].index for seed in (1, 1, 2))

    assert first.equals(again)
    assert not first.equals(other)


def test_a_number_is_stratified_by_its_quartiles():
    _, test = ms.split({"x": np.arange(200.0)}, strata="x")

    assert (test["x"] // 50).value_counts().tolist() == [10] * 4


def test_a_stratum_of_one_row_trains():
    data = pd.DataFrame({"y": ["a"] * 20 + ["b"]}, index=[0] * 21)

    assert "b" in set(ms.split(data, strata="y", test_size=0.9)[0]["y"])


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"test_size": 20}, "test_size must be a number above 0 and below 1"),
        ({"test_size": 1e-6}, "leaves the test set empty"),
        ({"strata": "edible"}, "Did you mean 'edibility'"),
        ({"groups": "stem_root"}, "missing in"),
    ],
)
def test_bad_arguments_are_named(data, options, message):
    with pytest.raises(ms.MushstatError, match=message):
        ms.split(data, **options)
