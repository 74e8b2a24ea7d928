import pickle

import numpy as np
import pandas as pd
import pytest
from sklearn.ensemble import RandomForestClassifier

import mushstat as ms
from mushstat.methods.trees.forest import FOREST
from tests.data import frozen, public
from tests.methods.trees import counted, grow_forest, mixed, training_of

CARET = frozen("trees")


@pytest.mark.parametrize(("method", "peer"), [("forest", "ranger"), ("tree", "rpart")])
@pytest.mark.parametrize("answer", CARET, ids=lambda answer: answer["name"])
def test_the_default_grid_is_within_a_hundredth_of_carets_auc(answer, method, peer):
    data = public(answer["package"], answer["name"]).dropna()
    assert len(data) == answer["rows"]
    model = ms.fit(f"{answer['response']} ~ .", data, method, cv=np.arange(len(data)) % 5)
    assert model.leaderboard["mean"].iloc[0] >= answer[peer] - 0.01


def test_it_all_but_perfectly_classifies_the_secondary_data(secondary):
    grid = {"mtry": 4, "min_leaf": 1, "trees": 50}
    model = ms.fit("edibility ~ .", secondary, "forest", grid=grid, metric="accuracy")
    assert model.leaderboard["mean"].iloc[0] >= 0.999


def test_probabilities_and_importances_agree_with_scikit_learns_forest():
    random = np.random.default_rng(0)
    x = random.normal(size=(300, 4))
    y = (x[:, 0] + x[:, 1] / 2 + random.normal(size=300) > 0).astype(int)
    training = training_of(pd.DataFrame(x, columns=list("abcd")).assign(y=y))
    model = grow_forest(training, mtry=2, trees=3_000)
    peer = RandomForestClassifier(400, max_features=2, random_state=0).fit(x, y)
    expected = peer.predict_proba(np.column_stack(training.x.values))
    assert np.abs(model.predict(training.x)[0] - expected).mean() < 0.015
    falls = model.gini_decrease()
    np.testing.assert_allclose(falls / falls.sum(), peer.feature_importances_, atol=0.01)


@pytest.mark.parametrize("n_cases", [20, 10**4, 10**8])
def test_the_bootstrap_redraws_cases_however_many_a_row_holds(n_cases):
    training = training_of(counted([[n_cases // 4, 0], [n_cases // 2, n_cases // 4]]), weights="n")
    sizes = [{"mtry": 1, "min_leaf": n_cases, "trees": n} for n in range(1, 401)]
    running = FOREST.fit(training, sizes).predict(training.x)[:, 0, 1] * np.arange(1, 401)
    by_tree, std_error = np.diff(running, prepend=0), np.sqrt(0.25 * 0.75 / n_cases)
    assert by_tree.std() == pytest.approx(std_error, rel=0.15)
    assert by_tree.mean() == pytest.approx(0.25, abs=std_error / 5)


def test_threads_change_nothing():
    data = mixed(9_000, n_classes=3, n_levels=70)
    one, three = (grow_forest(training_of(data, threads=n), trees=70) for n in (1, 3))
    x = training_of(data).x
    assert len(one.batches) > 2
    np.testing.assert_array_equal(one.predict(x), three.predict(x))
    np.testing.assert_array_equal(one.gini_decrease(), three.gini_decrease())


def test_a_smaller_forest_is_the_start_of_a_larger():
    training, sizes = training_of(mixed(60)), [1, 250, 251, 600]
    stack = FOREST.fit(training, [{"mtry": 2, "min_leaf": 2, "trees": n} for n in sizes])
    for size, shares in zip(sizes, stack.predict(training.x), strict=True):
        alone = grow_forest(training, mtry=2, min_leaf=2, trees=size)
        np.testing.assert_array_equal(shares, alone.predict(training.x)[0])


def test_mtry_draws_a_predictor_together_with_its_missing_indicator():
    random = np.random.default_rng(0)
    y = np.arange(400) % 2
    x = np.where(y, np.nan, random.normal(size=400))
    training = training_of(pd.DataFrame({"y": y, "x": x, "z": random.normal(size=400)}))
    roots = [t.nodes["column"][t.roots] for t in grow_forest(training, trees=1_000).batches]
    value, indicator, z = np.bincount(np.concatenate(roots)) / 1_000
    assert value == 0
    assert (indicator, z) == pytest.approx((0.5, 0.5), abs=0.05)


def test_copies_of_a_predictor_share_its_importance():
    data = mixed(200)[["y", "g"]].assign(copy=lambda frame: frame.g)
    first, second = grow_forest(training_of(data), mtry=2, trees=1_000).gini_decrease()
    assert first == pytest.approx(second, rel=0.15)


def test_a_node_draws_again_when_its_predictors_cannot_split_it():
    data = pd.DataFrame({"a": list("uuvv"), "b": list("uvuv"), "y": [0, 1, 1, 0], "n": 100})
    training = training_of(data, weights="n")
    np.testing.assert_array_equal(
        grow_forest(training).predict(training.x)[0], training.counts / 100
    )


def test_a_split_of_many_levels_takes_room_only_for_those_in_its_node():
    model = grow_forest(training_of(mixed(20_000, n_levels=4_000)), trees=4)
    n_nodes = sum(len(trees.nodes) for trees in model.batches)
    assert len(pickle.dumps(model.batches)) < 60 * n_nodes


def test_mtry_beyond_the_predictors_is_refused():
    with pytest.raises(ms.MushstatError, match=r"which is 3 \('g', 'o', 'x'\); got 4"):
        ms.fit("y ~ .", mixed(50), "forest", grid={"mtry": [2, 4]})


def test_a_small_table_tries_every_setting():
    grid = FOREST.default_grid(training_of(mixed(216)), {})
    assert grid == {"mtry": [1, 2], "min_leaf": [1, 6, 15], "trees": [500]}


def test_leaf_sizes_that_every_row_reaches_are_not_tried():
    training = training_of(counted([[400, 100], [100, 400]]), weights="n")
    assert FOREST.default_grid(training, {})["min_leaf"] == [1]


def test_trials_keep_large_leaves_for_noise_and_small_ones_for_detail():
    random = np.random.default_rng(0)
    data = pd.DataFrame(random.random((3_000, 2)), columns=["a", "b"])
    noisy = data.assign(y=random.random(3_000) < data.a)
    chequered = data.assign(y=(data * 4).astype(int).sum(axis=1) % 2)
    for table, leaves in [(noisy, {14, 55}), (chequered, {1, 14})]:
        grid = FOREST.default_grid(training_of(table), {})
        assert set(grid["min_leaf"]) <= leaves
        assert len(grid["mtry"]) * len(grid["min_leaf"]) == 2


def test_trials_leave_the_users_values_alone():
    model = ms.fit("y ~ .", mixed(1_500), "forest", grid={"mtry": [1, 2, 3], "trees": 5})
    assert set(model.tuning["mtry"]) == {1, 2, 3}
