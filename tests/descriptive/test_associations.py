from itertools import permutations

import numpy as np
import pandas as pd
import pingouin
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats
from sklearn.metrics import mutual_info_score
from statsmodels.formula.api import ols

import mushstat as ms
from mushstat.descriptive.associations import explained_shares
from mushstat.descriptive.levels import Responses
from mushstat.stats import crosstabs
from tests.data import public
from tests.designs import learn_design


def one_pair(a, b, measure):
    """A cell of the matrix, from scipy and scikit-learn."""
    both = a.notna() & b.notna()
    a, b = a[both], b[both]
    if min(a.nunique(), b.nunique()) < 2:
        return np.nan
    if a.dtype.kind in "if" and b.dtype.kind in "if":
        return stats.pearsonr(a, b).statistic
    if a.dtype.kind in "if" or b.dtype.kind in "if":
        number, factor = (a, b) if a.dtype.kind in "if" else (b, a)
        return np.sqrt(number.groupby(factor).transform("mean").var() / number.var())
    table = pd.crosstab(a, b).to_numpy()
    if measure == "cramers_v":
        return stats.contingency.association(table, correction=False)
    return mutual_info_score(None, None, contingency=table) / stats.entropy(table.sum(axis=1))


def assert_each_pair(data, measure):
    matrix = ms.associations(data, measure)
    assert list(matrix.index) == list(matrix.columns) == list(data.columns)
    for a, b in permutations(data.columns, 2):
        expected = one_pair(data[a], data[b], measure)
        assert matrix.loc[a, b] == pytest.approx(expected, abs=1e-9, nan_ok=True), (a, b)


def mixed(seed, n_rows, n_levels):
    rng = np.random.default_rng(seed)
    data = pd.DataFrame({f: rng.integers(0, n_levels, n_rows) for f in "abc"}).map("v{}".format)
    data.insert(1, "x", rng.normal(size=n_rows))
    data["z"] = rng.integers(0, 2, n_rows) * 0.1
    return data.mask(rng.random(data.shape) < 0.2).assign(w=rng.integers(0, 4, n_rows))


@pytest.mark.parametrize("measure", ["theils_u", "cramers_v"])
def test_public_data_with_gaps_equal_scipy_and_scikit_learn(measure):
    assert_each_pair(public("modeldata", "penguins"), measure)


@pytest.mark.parametrize("seed", range(4))
def test_tiny_tables_with_pairs_that_are_constant_or_empty(seed):
    data = mixed(seed, 5, 3)
    assert_each_pair(data.astype({"a": object, "b": object, "c": object}), "theils_u")


@pytest.mark.parametrize("n_rows", [3000, 70_000])
def test_factors_with_a_thousand_levels(n_rows):
    data = mixed(0, n_rows, 1000)[["a", "x", "b"]]
    first, second = (pd.Categorical(data[name]).codes for name in "ab")
    both = (first >= 0) & (second >= 0)
    table = stats.contingency.crosstab(first[both], second[both]).count
    expected = stats.contingency.association(table)
    assert ms.associations(data, "cramers_v").loc["a", "b"] == pytest.approx(expected)


def test_a_wide_table_equals_its_pairs():
    data = pd.DataFrame(np.random.default_rng(0).integers(0, 3, (900, 300))).astype("category")
    matrix = ms.associations(data)
    for a, b in [(0, 299), (299, 0), (144, 145), (5, 150), (298, 299)]:
        assert matrix.iloc[a, b] == pytest.approx(one_pair(data[a], data[b], "theils_u"))


def test_cramers_v_equals_pingouin():
    data = ms.datasets.make_mushrooms()
    tests = pingouin.chi2_independence(data, "edibility", "gill_size", correction=False)[2]
    value = ms.associations(data, "cramers_v").loc["edibility", "gill_size"]
    assert value == pytest.approx(tests.set_index("test").loc["pearson", "cramer"])


def test_a_perfect_table_is_one_and_an_independent_one_zero():
    data = pd.DataFrame({"a": list("aaaabbbb"), "b": list("xxxxyyyy"), "c": list("pqpqpqpq")})
    for options in [("cramers_v",), ("cramers_v", True), ("theils_u",)]:
        assert ms.associations(data, *options).loc["a"].tolist() == pytest.approx([1, 1, 0])


def test_bergsmas_correction_follows_its_formula():
    data = public("MASS", "survey")[["Smoke", "Sex", "Fold", "Clap"]].dropna()
    matrix = ms.associations(data, "cramers_v", bias_correction=True)
    for a, b in permutations(data.columns, 2):
        table = pd.crosstab(data[a], data[b])
        n, (r, c) = len(data), table.shape
        phi = stats.chi2_contingency(table, correction=False).statistic / n
        phi = max(0, phi - (r - 1) * (c - 1) / (n - 1))
        shorter = min(r - (r - 1) ** 2 / (n - 1), c - (c - 1) ** 2 / (n - 1))
        assert matrix.loc[a, b] == pytest.approx(np.sqrt(phi / (shorter - 1)))
    assert 0 < (matrix == 0).sum().sum() < 12


def test_constant_and_empty_columns_are_nan_throughout():
    data = pd.DataFrame({"a": list("abab"), "x": [1.0, 2, 3, 5], "k": "k", "c": 0.1, "e": None})
    matrix = ms.associations(data)
    assert matrix[["k", "c", "e"]].isna().all(axis=None)
    assert matrix.loc[["k", "c", "e"]].isna().all(axis=None)
    assert matrix.loc[["a", "x"], ["a", "x"]].notna().all(axis=None)


def test_numbers_far_from_zero_keep_their_digits():
    data = mixed(1, 200, 3).assign(x=lambda d: (d.x * 100).round())
    pd.testing.assert_frame_equal(
        ms.associations(data.assign(x=data.x + 1e12)), ms.associations(data), atol=1e-10
    )


@given(st.integers(0, 10_000), st.sampled_from([2, 5, 200]), st.booleans())
def test_weights_equal_repeated_rows_in_any_order(seed, n_levels, corrected):
    data = mixed(seed, 40, n_levels)
    repeated = data.loc[data.index.repeat(data.w)].drop(columns="w").sample(frac=1, random_state=0)
    options = ("cramers_v", True) if corrected else ()
    pd.testing.assert_frame_equal(
        ms.associations(data, *options, weights="w"), ms.associations(repeated, *options), atol=1e-7
    )


@pytest.mark.parametrize("most", [1, 50, 300_000])
def test_multiplying_counts_exactly_what_tallying_does(most, monkeypatch):
    random = np.random.default_rng(most)
    data = pd.DataFrame(random.choice([*"abcde", None], (3_000, 6)), columns=[*"uvwxyz"])
    data["n"] = random.integers(1, most, len(data), endpoint=True)
    multiplied = ms.associations(data, weights="n")
    monkeypatch.setattr(crosstabs, "_FEW_SLOTS", 0)
    np.testing.assert_allclose(multiplied, ms.associations(data, weights="n"), rtol=1e-10)


def test_published_values_of_the_1987_data(mushroom):
    u = ms.associations(mushroom).round(4)
    assert (u.loc["edibility", "odor"], u.loc["odor", "edibility"]) == (0.9069, 0.3906)
    colors = ["stalk_color_below_ring", "stalk_color_above_ring"]
    assert u.loc["gill_attachment", colors].tolist() == [0.9744, 0.9744]
    assert u.loc["veil_color", colors].tolist() == [0.8657, 0.8796]


def test_published_values_of_the_secondary_data(secondary):
    # The published figure counts a missing value as a level.
    factors = secondary.select_dtypes("category").astype(object).fillna("?")
    with_class = ms.associations(secondary.assign(**factors)).loc["edibility"].iloc[1:]
    sizes = ["cap_diameter", "stem_height", "stem_width"]
    assert round(with_class.drop(sizes).max(), 3) == 0.063
    assert round(with_class[sizes].max(), 3) == 0.197


def test_attrs_name_the_measure_in_each_cell():
    data = {"f": list("aabb"), "g": list("abab"), "x": [1.5, 2, 4, 3]}
    matrix = ms.associations(data, "cramers_v")
    measures = matrix.attrs["measures"]
    assert measures["f"] == {"f": "cramers_v", "g": "cramers_v", "x": "correlation_ratio"}
    assert measures["x"] == {"f": "correlation_ratio", "g": "correlation_ratio", "x": "pearson_r"}
    assert pd.concat([matrix, matrix.copy()]).attrs == matrix.attrs


def explained(data, **options):
    blueprint, table = learn_design("y ~ .", data, **options)
    return explained_shares(blueprint.model_frame(table).drop(columns="y"), Responses.of(table))


def test_a_factors_share_is_the_adjusted_r_squared_of_a_linear_model():
    data = public("MASS", "birthwt").assign(y=lambda d: d.low, race=lambda d: d.race.astype(str))
    found = explained(data[["y", "race", "smoke"]].astype("category"))
    for name in ("race", "smoke"):
        assert found[name] == pytest.approx(ols(f"y ~ {name}", data).fit().rsquared_adj)


def test_a_number_ranks_as_the_factor_that_holds_as_much():
    random = np.random.default_rng(0)
    x = random.random(8000)
    data = pd.DataFrame({"y": pd.Categorical((4 * x + random.normal(size=8000)).clip(0, 3) // 1)})
    found = explained(data.assign(x=x, f=pd.qcut(x, 20), half=x > 0.5))
    assert found["x"] == pytest.approx(found["f"], rel=0.01)
    assert found["x"] > found["half"] > 0


def test_a_factor_that_is_constant_in_groups_is_corrected_for_their_number():
    noise = pd.Categorical(np.arange(40) // 4)
    y = np.concatenate([np.arange(4) < events for events in (0, 0, 1, 1, 2, 2, 3, 3, 4, 4)])
    sites = pd.DataFrame({"y": y, "noise": noise, "site": np.arange(40)})
    rows, expected = sites.loc[sites.index.repeat(10)], explained(sites.drop(columns="site"))
    assert explained(rows, groups="site")["noise"] == pytest.approx(expected["noise"])
    assert explained(rows.drop(columns="site"))["noise"] > expected["noise"] + 0.1 > 0.1
