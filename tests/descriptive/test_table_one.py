import numpy as np
import pandas as pd
import pingouin
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats

import mushstat as ms
from tests.data import frozen, public

R = frozen("descriptives")


@pytest.fixture
def births():
    data = public("MASS", "birthwt")
    factors = dict.fromkeys(["low", "race", "smoke", "ptl", "ht"], "category")
    return data.astype(factors).assign(ftv=pd.Categorical(data.ftv, ordered=True))


def by_variable(table):
    return table.groupby("variable", sort=False).head(1).droplevel("level")


@pytest.mark.parametrize("by", [by for by in R if by != "simulated"])
def test_tests_equal_r(births, by):
    found = by_variable(ms.describe(births[[by, *R[by]]], by))
    for variable, answers in R[by].items():
        assert found.loc[variable, list(answers)].to_dict() == pytest.approx(answers, rel=1e-6)


def test_each_kind_of_variable_gets_its_test(births):
    two, three = (by_variable(ms.describe(births, by)).test for by in ("low", "race"))
    assert two[["age", "race", "ptl", "ftv"]].tolist() == [
        "Welch's t",
        "Chi-squared",
        "Fisher's exact",
        "Mann-Whitney",
    ]
    assert three[["age", "ftv"]].tolist() == ["Kruskal-Wallis", "Kruskal-Wallis"]


def test_effect_sizes_equal_pingouin_and_scipy(births):
    effect = by_variable(ms.describe(births, "low")).effect_size
    first, second = (group for _, group in births.groupby("low", observed=True))
    assert effect["age"] == pytest.approx(
        pingouin.compute_effsize(first.age, second.age, eftype="hedges")
    )
    signs = np.sign(np.subtract.outer(first.ftv.to_numpy(int), second.ftv.to_numpy(int)))
    assert effect["ftv"] == pytest.approx(signs.mean())
    table = pd.crosstab(births.race, births.low)
    assert effect["race"] == pytest.approx(stats.contingency.association(table))
    ranks = births.age.rank()
    explained = ranks.groupby(births.race, observed=True).transform("mean").var() / ranks.var()
    assert by_variable(ms.describe(births, "race")).effect_size["age"] == pytest.approx(explained)


def test_figures_equal_pandas():
    data = public("modeldata", "penguins")
    table = ms.describe(data, "species", formatted=False)
    for heading, rows in [("overall", data), *data.groupby("species")]:
        mass, sex = rows.body_mass_g, rows.sex
        summary = [mass.mean(), mass.std(), *mass.quantile([0.5, 0.25, 0.75]), mass.isna().sum()]
        assert table.loc["body_mass_g", heading].tolist()[:6] == pytest.approx(summary)
        female = [(sex == "female").sum(), (sex.dropna() == "female").mean()]
        labels = ["female", "female (share)", "(missing)", "(missing) (share)"]
        gaps = [sex.isna().sum(), sex.isna().mean()]
        assert table.loc["sex", heading][labels].tolist() == pytest.approx(female + gaps)


def test_the_printed_table():
    data = pd.DataFrame({"g": ["<b>&", "<b>&", "a", None], "x": [1.0, 2, 3, 10]})
    assert ms.describe(data)["overall"].to_dict() == {
        ("(cases)", ""): "4",
        ("g", "<b>&"): "2 (66.7%)",
        ("g", "a"): "1 (33.3%)",
        ("g", "(missing)"): "1 (25.0%)",
        ("x", "mean (SD)"): "4.0 (4.1)",
        ("x", "median [IQR]"): "2.5 [1.8, 4.8]",
    }


def test_zeros_and_ones_are_counted_as_a_factor():
    data = public("MASS", "birthwt")[["low", "smoke", "ht"]].astype({"ht": float})
    table = ms.describe(data, "low")
    assert table.loc[("smoke", "1"), "overall"] == "74 (39.2%)"
    pd.testing.assert_frame_equal(table, ms.describe(data.astype(int).astype("category"), "low"))


def test_a_share_never_rounds_to_none_or_all():
    data = {"g": list("aab"), "f": ["rare", "usual", "usual"], "w": [1, 9_999, 5]}
    assert ms.describe(data, "g", weights="w").loc["f", ["a", "b"]].to_numpy().tolist() == [
        ["1 (<0.1%)", "0 (0.0%)"],
        ["9,999 (>99.9%)", "5 (100.0%)"],
    ]


def test_nothing_is_tested_where_nothing_varies():
    data = pd.DataFrame(
        {"g": list("ab") * 15, "k": "k", "c": 0.1, "e": np.nan, "id": [f"p{i}" for i in range(30)]}
    )
    table = ms.describe(data.assign(half=[1.0, None, 2.0, None, 4.0, None] * 5), "g")
    assert table.p_value.isna().all()
    assert table.loc[("id", "(distinct values)"), "overall"] == "30"
    assert table.loc[("c", "mean (SD)"), "a"] == "0.10 (0.00)"
    assert table.loc[("half", "mean (SD)"), "b"] == ""


def test_a_number_without_spread_in_its_groups_is_ranked():
    found = by_variable(ms.describe({"g": list("aaabbb"), "x": [1.0] * 3 + [2.0] * 3}, "g")).loc[
        "x"
    ]
    assert (found.test, found.effect_size) == ("Mann-Whitney", -1)
    assert found.p_value == pytest.approx(stats.mannwhitneyu([1] * 3, [2] * 3).pvalue)


def test_a_large_sparse_table_is_simulated_as_in_r():
    counts, expected = np.array(R["simulated"]["table"]), R["simulated"]["p_value"]
    g, f = np.indices(counts.shape).reshape(2, -1).repeat(counts.ravel(), axis=1)
    found = by_variable(ms.describe({"g": pd.Categorical(g), "f": pd.Categorical(f)}, "g")).loc["f"]
    assert found.test == "Fisher's exact (simulated)"
    close = pytest.approx(expected, abs=3 * np.sqrt(expected * (1 - expected) / 99_999))
    assert found.p_value == close
    assert stats.chi2_contingency(counts).pvalue != close


def test_a_group_named_like_a_heading_stays_apart():
    table = ms.describe({"set": ["test", "train"] * 3, "x": [1.0, 2, 3, 4, 5, 7]}, "set")
    assert list(table.columns[:4]) == ["overall", "set=test", "set=train", "test"]


@settings(max_examples=10)
@given(st.integers(0, 10_000))
def test_weights_equal_repeated_rows_in_any_order(seed):
    data = ms.datasets.make_mushrooms(1, seed)[
        ["edibility", "bruises", "ring_number", "stem_root", "stem_width"]
    ]
    counts = np.random.default_rng(seed).integers(0, 4, len(data))
    repeated = data.loc[data.index.repeat(counts)].sample(frac=1, random_state=0)
    pd.testing.assert_frame_equal(
        ms.describe(data.assign(w=counts), "edibility", weights="w"),
        ms.describe(repeated, "edibility"),
    )


def test_counts_of_many_millions_are_never_expanded():
    data = pd.DataFrame({"g": list("aabb"), "x": [1.0, 2, 1, 2], "w": [2e8, 2e8, 1e8, 3e8]})
    table = ms.describe(data, "g", weights="w")
    assert table.loc[("x", "mean (SD)"), "b"] == "1.75 (0.43)"
    assert by_variable(table).effect_size["x"] == pytest.approx(-0.25 / np.sqrt(0.21875))


@pytest.mark.parametrize(("by", "expected"), frozen("reliability")["smd"].items())
def test_standardised_differences_equal_r(births, by, expected):
    found = by_variable(ms.describe(births[[by, *expected]], by, smd=True)).smd
    assert found.dropna().to_dict() == pytest.approx(expected, rel=1e-9)


def test_groups_that_are_the_same_or_wholly_apart_have_an_smd_of_0_or_infinity():
    data = {"g": list("aabb"), "same": list("xxxx"), "apart": list("pqrs"), "n": [2, 2, 3, 3]}
    found = by_variable(ms.describe(data, "g", smd=True)).smd
    assert found.dropna().to_dict() == {"same": 0, "apart": np.inf, "n": np.inf}
    with pytest.raises(ms.MushstatError, match="by="):
        ms.describe(data, smd=True)


@pytest.mark.parametrize(
    ("values", "mean", "median"),
    [
        ([1990, 1995, 2004, 2009], "1999.5 (8.6)", "1999.5 [1993.8, 2005.2]"),
        ([18, 19, 21, 26, 40], "24.8 (9.0)", "21 [19, 26]"),
        ([900, 2400, 2977, 3500, 4990], "2,953 (1,497)", "2,977 [2,400, 3,500]"),
        (np.float32([-1.1, 0.2, 0.3, 0.4, 2.5]), "0.46 (1.29)", "0.3 [0.2, 0.4]"),
        ([0, 0.3, 0.1 + 0.2, 0.1 + 0.2, 2], "0.58 (0.80)", "0.3 [0.3, 0.3]"),
    ],
)
def test_digits_suit_the_variable(values, mean, median):
    assert ms.describe({"x": values}).loc["x", "overall"].tolist() == [mean, median]


def test_labels_are_printed_and_numeric_tables_keep_the_names(births):
    data = births[["age", "lwt", "bwt"]]
    data.attrs["labels"] = {"age": "Old", "lwt": "Weight", "bwt": "Weight", "absent": "Absent"}
    printed = ms.describe(data, labels={"age": "Age (years)"})
    assert list(printed.index.unique(0))[1:] == ["Age (years)", "Weight (lwt)", "Weight (bwt)"]
    assert list(ms.describe(data, formatted=False).index.unique(0))[1:] == list(data)
    with pytest.raises(ms.MushstatError, match="must be a dict"):
        ms.describe(data, labels=["Age"])
