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


@pytest.mark.parametrize("strata", [None, "y"])
@pytest.mark.parametrize("seed", range(20))
def test_the_one_group_of_the_right_size_is_found(seed, strata):
    data = pd.DataFrame({"site": np.repeat(list("abcd"), [120, 120, 120, 40]), "y": [0, 1] * 200})

    assert set(ms.split(data, strata, "site", 0.1, seed)[1]["site"]) == {"d"}


@given(
    st.integers(0, 999), st.sampled_from([None, "edibility"]), st.sampled_from([None, "habitat"])
)
def test_counts_are_dealt_as_the_repeated_rows_are(data, seed, strata, groups):
    counted = data[["edibility", "odor", "habitat"]].value_counts().reset_index().query("count > 0")
    repeated = counted.loc[counted.index.repeat(counted["count"])].drop(columns="count")
    by_count = ms.split(counted, strata, groups, 0.4, seed, weights="count")

    for side, rows in zip(by_count, ms.split(repeated, strata, groups, 0.4, seed), strict=True):
        assert side["count"].to_dict() == rows.index.value_counts().to_dict()
        assert side.dtypes.equals(counted.dtypes)


def test_millions_of_counted_cases_are_not_listed():
    counted = pd.DataFrame({"y": [0, 1, 0, 1], "x": list("aabb"), "n": [4e8, 1e8, 1e8, 3e8]})
    train, test = ms.split(counted, "y", weights="n")

    assert (train["n"] + test["n"]).equals(counted["n"])
    np.testing.assert_allclose(test["n"], counted["n"] / 5, rtol=1e-3)


def test_values_come_back_untouched():
    polars = pytest.importorskip("polars")
    ids = [None, *(10**18 + i for i in range(39))]
    columns = {"id": ids, "code": ["1 ", "", "02", "3"] * 10, "tags": [[1]] * 40}
    whole = pd.concat(ms.split(polars.DataFrame(columns))).sort_index()

    assert whole["id"].tolist()[1:] == ids[1:]
    assert whole["code"].tolist() == columns["code"]
