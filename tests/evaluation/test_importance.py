from itertools import permutations

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit
from sklearn.inspection import permutation_importance
from sklearn.linear_model import LogisticRegression

import mushstat as ms
from tests.methods.fitting import fit_one, risk
from tests.simulations.importance import coverage

SMALL_FOREST = {"mtry": 1, "min_leaf": 1, "trees": 60}


def signal_and_noise(n, seed=0):
    """One real binary predictor beside a 30-level noise factor."""
    random = np.random.default_rng(seed)
    real = random.integers(2, size=n)
    y = random.random(n) < np.where(real, 0.7, 0.3)
    noise = pd.Categorical(random.integers(30, size=n))
    return pd.DataFrame({"y": y, "real": np.where(real, "u", "v"), "noise": noise})


def numbers(n, seed=0):
    random = np.random.default_rng(seed)
    data = pd.DataFrame(random.normal(size=(n, 3)), columns=list("abc"))
    return data.assign(y=random.random(n) < expit(2 * data.a + data.b))


def width(table):
    return table.conf_high - table.conf_low


def test_permutation_sees_through_the_bias_of_gini_on_the_training_cases():
    model = ms.fit("y ~ noise + real", signal_and_noise(300), "forest", grid=SMALL_FOREST)
    gini, shuffled = model.importance("gini_training"), model.importance("permutation")
    assert gini.index.tolist() == ["noise", "real"]
    assert gini.importance.sum() == pytest.approx(1)
    assert "many levels" in gini.attrs["note"]
    assert shuffled.index.tolist() == ["real", "noise"]
    assert shuffled.columns.tolist() == ["importance", "conf_low", "conf_high"]
    assert (
        shuffled.conf_low["noise"] < 0 < min(shuffled.conf_high["noise"], shuffled.conf_low["real"])
    )


def test_gini_comes_from_the_forest_else_the_tree_whichever_method_won():
    data, grid = numbers(200), {"forest": SMALL_FOREST}
    model = ms.fit("y ~ .", data, ["glm", "tree", "forest"], grid=grid)
    assert model.method == "glm"
    assert model.importance().attrs["method"] == "forest"
    assert model.importance().attrs["positive"] is True
    assert model["tree"].importance().attrs["method"] == "tree"
    assert ms.fit("y ~ .", data, ["glm", "tree"]).importance().attrs["method"] == "tree"
    assert model.importance("permutation").attrs["method"] == "glm"


def test_a_tree_with_no_split_credits_nothing():
    table = fit_one("y ~ .", numbers(50), "tree", ccp_alpha=1, min_leaf=1).importance()
    assert table.importance.tolist() == [0, 0, 0]
    assert "no split" in table.attrs["note"]


@pytest.mark.parametrize("kind", ["gini", "permutation"])
def test_a_missing_indicator_counts_with_its_predictor(kind):
    data = numbers(200)
    data.loc[data.y, "c"] = np.nan
    table = ms.fit("y ~ .", data, "tree").importance(kind)
    assert table.index.tolist() == ["c", "a", "b"]
    assert table.importance["c"] > 0.4


def test_it_is_the_mean_over_every_permutation_of_the_cases():
    model = fit_one("y ~ .", numbers(100), "glm")
    rows = numbers(3, seed=1)
    new = rows.iloc[[0, 0, 0, 1, 2]].assign(y=[True, True, False, False, True])
    losses = [
        np.mean((risk(model, new.assign(a=order)) - new.y) ** 2) for order in permutations(new.a)
    ]
    found = model.importance("permutation", new).importance["a"]
    assert found == pytest.approx(np.mean(losses) - losses[0])


def test_it_agrees_with_scikit_learn_on_new_rows():
    train, new = numbers(500), numbers(3_000, seed=1)
    peer = LogisticRegression().fit(train[list("abc")], train.y)
    expected = permutation_importance(
        peer, new[list("abc")], new.y, scoring="neg_brier_score", n_repeats=20, random_state=0
    )
    table = fit_one("y ~ .", train, "glm").importance("permutation", new)
    np.testing.assert_allclose(table.importance[list("abc")], expected.importances_mean, atol=0.008)


def test_without_new_rows_it_averages_the_held_out_folds():
    data = signal_and_noise(120).drop(columns="noise")
    fold = np.arange(120) % 3
    by_fold = [
        fit_one("y ~ real", data[fold != k], "glm").importance("permutation", data[fold == k])
        for k in range(3)
    ]
    table = ms.fit("y ~ real", data, "glm", cv=fold).importance("permutation")
    assert table.importance["real"] == pytest.approx(pd.concat(by_fold).importance.mean())


@pytest.mark.parametrize("method", ["elastic_net", "tree", "knn", "naive_bayes", "lda"])
def test_it_works_for_any_method_with_three_classes_and_repeats(method):
    data = numbers(150).assign(y=lambda frame: pd.qcut(frame.b, 3, labels=list("uvw")))
    table = ms.fit("y ~ .", data, method, cv=3, repeats=2).importance("permutation")
    assert table.index[0] == "b"
    assert table.conf_low["b"] > table.conf_high[["a", "c"]].max()


def test_weights_row_order_and_n_jobs_change_nothing():
    weighted = numbers(60).assign(n=np.arange(60) % 4 + 1)
    repeated = weighted.loc[weighted.index.repeat(weighted.n)].sample(frac=1, random_state=0)
    first = ms.fit("y ~ a + b", weighted, "glm", weights="n", n_jobs=1)
    second = ms.fit("y ~ a + b", repeated, "glm", n_jobs=2)
    pd.testing.assert_frame_equal(first.importance("permutation"), second.importance("permutation"))


def test_the_size_of_a_batch_changes_nothing(monkeypatch):
    model = ms.fit("y ~ a + I(a^2) + b + c", numbers(60), "glm", n_jobs=1)
    together = model.importance("permutation")
    monkeypatch.setattr("mushstat.evaluation.permutation.ROWS_AT_ONCE", 11)
    pd.testing.assert_frame_equal(model.importance("permutation"), together)


def test_900_million_cases_cost_no_more_than_their_rows():
    train = numbers(300).assign(n=1)
    model = ms.fit("y ~ a + b", train, "glm", weights="n", cv=None)
    few = model.importance("permutation", train, seen="allow")
    many = model.importance("permutation", train.assign(n=3 * 10**6), seen="allow")
    np.testing.assert_allclose(many.importance, few.importance, atol=0.01)
    # Counts on measurements are copies, which add no certainty.
    np.testing.assert_allclose(width(many), width(few), rtol=0.1)
    pairs = train[["y", "b"]].merge(train[["a"]], how="cross")
    exact = np.mean((risk(model, pairs) - pairs.y) ** 2)
    exact -= np.mean((risk(model, train) - train.y) ** 2)
    assert many.conf_low["a"] < exact < many.conf_high["a"]


def test_predictors_that_read_one_column_are_shuffled_together():
    data = numbers(300)
    table = ms.fit("y ~ a + I(a^2) + b", data, "glm").importance("permutation")
    assert table.importance["a"] == table.importance["I(a^2)"] > table.importance["b"]
    assert "a and I(a^2) are shuffled together" in table.attrs["note"]
    chained = ms.fit("y ~ a + b + c + I(a * b)", data, "glm").importance("permutation")
    assert chained.importance.round(12).nunique() == 2


def test_copies_of_a_case_within_a_group_add_no_certainty():
    rows = signal_and_noise(60).assign(site=np.arange(60))
    train = signal_and_noise(400, 1).assign(site=100 + np.arange(400) % 40)
    model = ms.fit("y ~ real", train, "glm", groups="site", cv=None)
    copies = rows.loc[rows.index.repeat(25)]
    once, grouped, loose = (
        width(model.importance("permutation", new))["real"]
        for new in (rows, copies, copies.drop(columns="site"))
    )
    assert grouped == pytest.approx(once)
    assert loose < grouped / 4


def test_a_fold_of_one_group_still_shuffles_what_is_constant_in_groups():
    site = np.repeat(np.arange(8), 20)
    y = np.random.default_rng(0).random(160) < np.where(site % 2, 0.9, 0.1)
    data = pd.DataFrame({"y": y, "soil": np.where(site % 2, "wet", "dry"), "site": site})
    model = ms.fit("y ~ soil", data, "glm", groups="site", cv=site, metric="brier")
    assert model.importance("permutation").importance["soil"] > 0.2


def test_a_perfect_model_has_an_interval_with_width_and_the_level_sets_it():
    data = pd.DataFrame({"y": [0, 1] * 20, "g": ["u", "v"] * 20})
    model = ms.fit("y ~ g", data, "tree")
    wide, narrow = (model.importance("permutation", level=level) for level in (0.95, 0.5))
    assert wide.importance["g"] == pytest.approx(0.5)
    assert width(wide)["g"] > width(narrow)["g"] > 0


def test_folds_of_two_groups_do_not_halve_a_predictor_that_is_constant_in_groups():
    random, site = np.random.default_rng(0), np.arange(4000) % 20
    x = random.normal(size=20)[site]
    data = pd.DataFrame({"y": random.random(4000) < expit(x), "x": x, "site": site})
    model = ms.fit("y ~ x", data, "glm", groups="site", cv=10)
    p = risk(model, data)
    expected = ((data.y.to_numpy()[:, None] - p[:20]) ** 2).mean() - ((data.y - p) ** 2).mean()
    assert model.importance("permutation").importance["x"] == pytest.approx(expected, rel=0.05)


@pytest.mark.slow
@pytest.mark.parametrize("design", ["new rows", "groups"])
def test_intervals_cover(design):
    assert coverage(design, n_samples=500).min() >= 0.91


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"kind": "permute"}, "Did you mean 'permutation'"),
        ({}, "'glm' has no Gini importance"),
        ({"new": numbers(5)}, "takes no new rows"),
        ({"kind": "permutation"}, "cv=None"),
        ({"kind": "permutation", "new": numbers(1)}, "one case"),
        ({"kind": "permutation", "new": numbers(5).drop(columns="y")}, "'y'"),
        ({"kind": "permutation", "level": 95}, "level must be"),
    ],
)
def test_faults_are_named(arguments, message):
    with pytest.raises(ms.MushstatError, match=message):
        fit_one("y ~ .", numbers(60), "glm").importance(**arguments)
