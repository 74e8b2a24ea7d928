"""Table 1 under a survey design, against the survey package's."""

import dask.dataframe as dd
import pytest
from numpy.testing import assert_allclose
from pandas.testing import assert_frame_equal

import mushstat as ms
from tests.data import frozen
from tests.surveys import CLUSTERED, DESIGNS, election

R, DATA = frozen("survey"), election().drop(columns=["id", "population", "no", "devout"])


@pytest.mark.parametrize("design", DESIGNS)
def test_tests_and_summaries_equal_rs(design):
    table, answer = ms.describe(DATA, "abortion", formatted=False, **DESIGNS[design]), R[design]
    for name, test in answer["tests"].items():
        found = table.loc[name].iloc[0]
        assert_allclose([found["statistic"], found["p_value"]], list(test.values()), rtol=1e-7)
    assert_allclose(table.loc["importance", "statistic"].iloc[0], answer["svyranktest"], rtol=2e-3)
    assert_allclose(table.loc["education", "overall"].iloc[1::2], answer["shares"])
    figures = table.loc["schooling", "overall"][["mean", "sd", "median", "q1", "q3"]]
    assert_allclose(figures, [answer["mean"], answer["sd"], *answer["quartiles"]])
    by_many = ms.describe(DATA, "education", **DESIGNS[design]).loc["importance", "p_value"]
    assert_allclose(by_many.iloc[0], answer["by_education"], rtol=1e-7)


def test_counts_are_real_and_the_design_is_not_described():
    table = ms.describe(DATA, "abortion", smd=True, **CLUSTERED)
    men = DATA["gender"] == "Male"
    share = DATA["weight"][men].sum() / DATA["weight"].sum()
    assert table.loc[("gender", "Male"), "overall"] == f"{men.sum():,} ({share:.1%})"
    assert table.iloc[0]["overall"] == "2,231"
    assert not {"weight", "province", "unit"} & set(table.index.get_level_values(0))


def test_whole_weights_give_the_standardised_differences_of_repeated_rows():
    data = DATA[["abortion", "education"]].assign(w=DATA["unit"] + 1)
    weighted = ms.describe(data, "abortion", sampling_weights="w", smd=True)
    counted = ms.describe(data, "abortion", weights="w", smd=True)
    assert_allclose(weighted[["smd", "effect_size"]], counted[["smd", "effect_size"]])


def test_scale_and_dask_change_nothing():
    options = {"by": "abortion", "formatted": False, **DESIGNS["domain"]}
    other = dd.from_pandas(DATA.assign(weight=DATA["weight"] / 3e3), npartitions=2)
    assert_frame_equal(ms.describe(other, **options), ms.describe(DATA, **options))


def test_without_a_design_a_subset_is_its_rows():
    table = ms.describe(DATA, "abortion", subset="unit > 2")
    assert_frame_equal(table, ms.describe(DATA[DATA["unit"] > 2], "abortion"))


def test_the_strata_can_be_compared_but_what_they_decide_has_no_test():
    data = DATA[["province", "gender", "weight"]].assign(west=DATA["province"].isin(["AB", "BC"]))
    table = ms.describe(data, "province", sampling_weights="weight", strata="province")
    assert table.loc["gender", "test"].iloc[0] == "Rao-Scott"
    data = data.assign(east=~data["west"], weight=1)
    table = ms.describe(data, "west", sampling_weights="weight", strata="province")
    assert table.loc["east", "p_value"].isna().all()


def test_a_lone_unit_is_refused():
    with pytest.raises(ms.MushstatError, match="'province' is 'PE'"):
        ms.describe(DATA[(DATA["province"] != "PE") | (DATA["unit"] == 0)], **CLUSTERED)
