import numpy as np
import pandas as pd
import pytest
from pandas.testing import assert_frame_equal
from sklearn.tree import DecisionTreeClassifier

import mushstat as ms
from mushstat.methods.trees.forest import Bagging
from tests.evaluation.test_importance import numbers, signal_and_noise

GRIDS = {
    "forest": {"mtry": 1, "min_leaf": 1, "trees": 100},
    "tree": {"ccp_alpha": 0, "min_leaf": 3, "max_depth": None},
}
SCHEMES = [("forest", None), ("tree", 3), ("tree", None)]


def gini(data, method="forest", cv=None, **options):
    model = ms.fit("y ~ .", data, method, grid=GRIDS[method], cv=cv, n_jobs=1, **options)
    return model.importance()


def held_out_gains(x, y, kept, held, max_depth):
    """By predictor, from the splits of scikit-learn's tree."""
    peer = DecisionTreeClassifier(max_depth=max_depth, random_state=0).fit(x, y, kept)
    tree, reaches = peer.tree_, peer.decision_path(x).toarray().T * held
    targets, gains = np.eye(y.max() + 1)[y], np.zeros(x.shape[1])
    for node in np.flatnonzero(tree.children_left >= 0):
        sides = [tree.children_left[node], tree.children_right[node]]
        if (sizes := reaches[sides].sum(axis=1)).all():
            trained, tested = tree.value[sides, 0], reaches[sides] @ targets / sizes[:, None]
            agreement = (trained[0] - trained[1]) @ (tested[0] - tested[1])
            gains[tree.feature[node]] += sizes.prod() / sizes.sum() * agreement
    return gains


@pytest.mark.parametrize("n_classes", [2, 3])
def test_a_trees_shares_equal_a_sum_over_scikit_learns_splits(n_classes):
    random = np.random.default_rng(0)
    x = random.normal(size=(900, 3)).astype(np.float32).astype(float)
    y = np.asarray(pd.qcut(x @ [1, 0.8, 0.6] + random.normal(size=900) / 2, n_classes, False))
    data, fold = (
        pd.DataFrame(x, columns=list("abc")).assign(y=pd.Categorical(y)),
        np.arange(900) % 3,
    )
    grid = {"ccp_alpha": 0, "min_leaf": 1, "max_depth": 3}
    found = ms.fit("y ~ .", data, "tree", grid=grid, cv=fold).importance()
    gains = sum(held_out_gains(x, y, 1 * (fold != k), fold == k, 3) for k in range(3))
    np.testing.assert_allclose(found.importance[list("abc")], gains / gains.sum())
    assert found.attrs["basis"] == "out-of-fold cases"


def test_a_forests_shares_are_near_those_of_scikit_learns_trees_out_of_bag():
    data, random = numbers(400), np.random.default_rng(1)
    x, y = data[list("abc")].to_numpy(), data.y.to_numpy(int)
    bags = random.multinomial(400, np.full(400, 1 / 400), 200)
    gains = sum(held_out_gains(x, y, bag, bag == 0, None) for bag in bags).clip(0)
    grid = {"mtry": 3, "min_leaf": 1, "trees": 600}
    found = ms.fit("y ~ .", data, "forest", grid=grid, cv=None).importance()
    np.testing.assert_allclose(found.importance[list("abc")], gains / gains.sum(), atol=0.015)


def test_a_noise_factor_leads_only_on_the_training_cases():
    model = ms.fit("y ~ .", signal_and_noise(300), "forest", grid=GRIDS["forest"], cv=None)
    assert model.importance("gini_training").index.tolist() == ["noise", "real"]
    assert model.importance().index.tolist() == ["real", "noise"]


@pytest.mark.parametrize(("method", "cv"), SCHEMES)
def test_noise_of_many_levels_scores_near_zero(method, cv):
    samples = (signal_and_noise(1000, seed) for seed in range(500, 520))
    shares = pd.DataFrame(gini(data, method, cv).importance for data in samples)
    np.testing.assert_allclose(shares.sum(axis=1), 1)
    assert shares.noise.min() == 0
    assert shares.noise.mean() < 0.06


def noise_in_groups(seed):
    """Twenty groups that each have one class, and one value of a predictor that is noise."""
    random, group = np.random.default_rng(seed), np.arange(160) % 20
    a, y = random.normal(size=20)[group], random.permutation(20)[group] % 2
    return pd.DataFrame({"y": y, "a": a, "b": random.normal(size=160), "g": group})


@pytest.mark.slow
@pytest.mark.parametrize(("method", "cv"), SCHEMES)
@pytest.mark.parametrize("groups", [None, "g"])
def test_pure_noise_is_seldom_given_shares(method, cv, groups):
    def draw(seed):
        if groups:
            return noise_in_groups(seed)
        return signal_and_noise(200, seed).assign(y=np.arange(200) % 2)

    tables = [gini(draw(seed), method, cv, groups=groups) for seed in range(1000, 1150)]
    rate = np.mean([table.importance.any() for table in tables])
    assert rate <= 0.05 + 2.5 * np.sqrt(0.05 * 0.95 / 150)


@pytest.mark.parametrize(("method", "cv"), SCHEMES)
def test_a_predictor_that_only_names_the_group_gains_nothing(method, cv):
    data = noise_in_groups(0)
    assert gini(data.drop(columns="g"), method, cv).importance["a"] > 0.9
    data["b"] += 4 * data.y
    assert gini(data, method, cv, groups="g").importance["b"] > 0.9


@pytest.mark.parametrize(("method", "cv"), SCHEMES)
def test_counts_equal_repeated_rows(method, cv):
    data = signal_and_noise(400)
    counted = data.value_counts().rename("n").reset_index()
    assert_frame_equal(gini(counted, method, cv, weights="n"), gini(data, method, cv))


def test_huge_counts_give_the_shares_of_the_population():
    cells = pd.MultiIndex.from_product([[0, 1]] * 4, names=list("abcy")).to_frame(index=False)
    risk = 0.2 + 0.4 * cells.a + 0.2 * cells.b
    cells["n"] = (10**7 * np.where(cells.y, risk, 1 - risk)).round()
    np.testing.assert_allclose(gini(cells, weights="n").importance, [0.8, 0.2, 0], atol=1e-3)


def test_folds_of_one_case_give_way_to_bootstrap_samples():
    table = gini(numbers(120), "tree", cv=np.arange(120), metric="brier")
    assert (table.index[0], table.attrs["basis"]) == ("a", "out-of-bag cases")
    assert table.importance.sum() == pytest.approx(1)


def test_a_bootstrap_of_units_takes_each_whole():
    counts, units = np.array([1, 2, 3, 5]), np.array([0, 1, 0, 2])
    times = Bagging(counts, 50, 0, units).draw(0)[0] / counts
    assert (times[:, 0] == times[:, 2]).all()
    assert (times[:, [0, 1, 3]].sum(axis=1) == 3).all()


@pytest.mark.parametrize(("method", "cv"), SCHEMES)
def test_copied_rows_do_not_make_noise_matter(method, cv):
    data = numbers(300)
    assert gini(pd.concat([data, data], ignore_index=True), method, cv).importance["c"] < 0.05
    data["y"] = np.arange(300) % 2
    assert not gini(data.assign(n=3), method, cv, weights="n").importance.any()
