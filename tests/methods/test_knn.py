import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import mushstat as ms
from mushstat.design.new_rows import read_rows
from mushstat.methods.method import Training
from mushstat.methods.neighbours import search
from mushstat.methods.neighbours.knn import KNN
from tests.designs import learn_design
from tests.methods.fitting import fit_one, risk

KS = [10_000, 150, 21, 4, 3, 1]


def simulated(n_rows, kinds, seed=0, n_classes=3):
    """A column for each kind: a number of levels, "ordered", "tenths" (tied) or "real"."""
    rng = np.random.default_rng(seed)

    def column(kind):
        if kind == "real":
            return rng.lognormal(size=n_rows)
        if kind == "tenths":
            return 100 + 0.1 * rng.integers(7, size=n_rows)
        codes = rng.permutation(n_rows) % (4 if kind == "ordered" else kind)
        return pd.Categorical(codes, ordered=kind == "ordered")

    y = pd.Categorical(rng.permutation(n_rows) % n_classes)
    return pd.DataFrame({"y": y, **{f"x{place}": column(kind) for place, kind in enumerate(kinds)}})


def brute_force(train, new, ks):
    """The definition, case by case."""
    squares = np.zeros((len(new), len(train)))
    for name, column in train.drop(columns="y").items():
        if column.dtype != "category":
            squares += ((new[name].to_numpy()[:, None] - column.to_numpy()) / column.std()) ** 2
            continue
        steps = new[name].cat.codes.to_numpy(int)[:, None] - column.cat.codes.to_numpy(int)
        squares += (steps / (column.nunique() - 1)) ** 2 if column.cat.ordered else steps != 0
    radii = np.sort(squares, axis=1)[:, np.minimum(ks, len(train)) - 1].T
    votes = (squares <= radii[..., None] * (1 + 1e-9)) @ pd.get_dummies(train["y"]).to_numpy(float)
    return votes / votes.sum(axis=2, keepdims=True)


def training_for(data, formula="y ~ .", **options):
    blueprint, table = learn_design(formula, data, **options)
    return blueprint, Training(table.features, table.cases, table.outcome, 0)


def predict(train, new, ks):
    blueprint, training = training_for(train)
    rows = read_rows(blueprint, new, "error")
    return KNN.fit(training, [{"k": k} for k in ks]).predict(rows.features)[:, rows.position]


@given(
    st.lists(
        st.sampled_from([2, 5, 40, 64, 65, "ordered", "tenths", "real"]), min_size=1, max_size=6
    ),
    st.sampled_from([4, 30, 256]),
    st.integers(0, 1000),
)
def test_equals_brute_force(kinds, leaf_rows, seed):
    train, new = simulated(400, kinds, seed), simulated(70, kinds, seed + 1)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(search, "LEAF_ROWS", leaf_rows)
        np.testing.assert_allclose(predict(train, new, KS), brute_force(train, new, KS), atol=1e-12)


@pytest.mark.parametrize("kinds", [[2] * 180, [1000, 3, "real"], ["real"] * 3])
def test_equals_brute_force_on_large_shapes(kinds):
    train = simulated(4_000, kinds)
    new = train.iloc[:100].apply(
        lambda column: column.sample(frac=1, random_state=ord(column.name[-1])).array
    )
    np.testing.assert_allclose(predict(train, new, KS), brute_force(train, new, KS), atol=1e-12)


@pytest.mark.parametrize("kinds", [["real"] * 20 + [3, 5], ["tenths"] * 9, ["ordered"] * 12 + [2]])
@pytest.mark.filterwarnings("ignore:.*far outside its values")
def test_screening_by_matrix_product_loses_no_neighbour(kinds, monkeypatch):
    screened = []
    kernel = search.search_screened
    monkeypatch.setattr(search, "search_screened", lambda *given: screened.append(kernel(*given)))
    train, new = simulated(900, kinds), simulated(200, kinds, seed=1)
    if kinds[0] == "real":
        train.loc[0, "x0"], new.loc[100:, "x1"] = 1e7, np.geomspace(1, 1e3, 100)
    for ks in (KS, KS[2:]):
        np.testing.assert_allclose(predict(train, new, ks), brute_force(train, new, ks), atol=1e-12)
    assert len(screened) == 2


def test_the_order_of_columns_breaks_no_tie():
    data = simulated(300, ["tenths", "ordered", "tenths", 3, "ordered"])
    backwards = data[data.columns[::-1]]
    np.testing.assert_array_equal(predict(data, data, KS), predict(backwards, data, KS))


def test_identical_rows_all_vote():
    data = pd.DataFrame({"y": [0, 0, 0, 1, 1, 1, 1], "g": list("aaaaaab")})
    assert risk(fit_one("y ~ g", data, "knn", k=3), data)[0] == 0.5


def test_rounding_breaks_no_tie():
    data = pd.DataFrame({"y": [0, 1, 1], "x": [0.1, 0.5, 7.0]})
    assert risk(fit_one("y ~ x", data, "knn", k=1), {"x": [0.3]}) == [0.5]


def test_rows_that_a_formula_makes_alike_are_indexed_once():
    _, training = training_for(simulated(2_000, ["real"]), "y ~ I(x0 > 1)")
    cases = KNN.fit(training, [{"k": 1}]).neighbours.reference
    assert cases.sums.shape == (2, 3)
    assert cases.counts.sum() == 2_000


def test_the_sd_is_that_of_the_folds_cases_and_a_constant_is_ignored():
    data = simulated(300, ["real", 3]).assign(flag=[0.0] * 200 + [1.0] * 100)
    data.loc[200:, "x0"] *= 50
    blueprint, training = training_for(data)
    rows = np.flatnonzero(training.x.values[2] == 0)
    fold = training.only(training.cases.take(np.isin(training.cases.row, rows)))
    new = read_rows(blueprint, data, "error")
    found = KNN.fit(fold, [{"k": 5}]).predict(new.features)[:, new.position]
    np.testing.assert_allclose(found, brute_force(data[:200].drop(columns="flag"), data, [5]))


@pytest.mark.parametrize("scale", [1e-200, 1e90])
def test_a_numbers_units_do_not_matter(scale):
    data = simulated(100, ["real", 3])
    scaled = data.assign(x0=data["x0"] * scale)
    np.testing.assert_array_equal(predict(scaled, scaled, KS), predict(data, data, KS))


@pytest.mark.filterwarnings("ignore:.*far outside its values")
def test_a_value_too_far_to_square_is_still_scored():
    data = simulated(60, ["real"] * 20).assign(x0=lambda frame: frame["x0"] * 1e-250)
    far = data.assign(x0=1e90)
    np.testing.assert_allclose(predict(data, far, [3]), 1 / 3)


def default_ks(data, **options):
    return KNN.default_grid(training_for(data, **options)[1], {})["k"]


def test_the_default_grid_reaches_further_for_noise_than_for_clean_classes():
    data = simulated(8_000, ["real", "real"], n_classes=2)
    clean = data.assign(y=data["x0"] > data["x1"])
    assert max(default_ks(clean)) < 100 < 500 < max(default_ks(data))


def test_the_default_grid_finds_rare_events():
    data = simulated(10_000, ["real", "real"])
    events = np.random.default_rng(1).random(len(data)) < 0.006 * data["x0"]
    assert ms.fit("y ~ .", data.assign(y=events), "knn").params["k"] > 100


def test_the_default_grid_counts_cases_and_not_rows():
    data = simulated(40, [4, 5]).assign(n=100_000)
    assert max(default_ks(data, weights="n")) > 1_000_000
    assert default_ks(data.drop(columns="n")[:8]) == [1, 3]


def test_a_fold_in_which_nothing_varies_gives_its_class_shares():
    _, training = training_for({"y": [0, 1, 1, 0], "x": [1.0, 1.0, 1.0, 2.0]})
    fold = training.only(training.cases.take(training.cases.row == 0))
    np.testing.assert_allclose(KNN.fit(fold, [{"k": 1}]).predict(training.x)[0, :, 1], 2 / 3)
