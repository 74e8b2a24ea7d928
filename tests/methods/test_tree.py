from dataclasses import replace
from itertools import product

import numpy as np
import pandas as pd
import pytest
from hypothesis import assume, given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from sklearn.base import clone
from sklearn.tree import DecisionTreeClassifier

from mushstat.methods.trees.tree import TREE
from tests.methods.fitting import fit_one, risk
from tests.methods.trees import counted, grow_forest, grow_tree, mixed, training_of

STUMP = {"ccp_alpha": 0, "min_leaf": 1, "max_depth": 1}


def impurity(cases):
    """Cases times Gini impurity."""
    cases = np.asarray(cases, dtype=float)
    return cases.sum() - (cases**2).sum() / cases.sum()


def by_class(node):
    return tuple(np.rint(node.cases * np.array(node.means)))


def best_gain(by_level, sides):
    total = by_level.sum(axis=0)
    lefts = (by_level[np.array(side, dtype=bool)].sum(axis=0) for side in sides)
    gains = [
        impurity(total) - impurity(left) - impurity(total - left)
        for left in lefts
        if 0 < left.sum() < total.sum()
    ]
    return max(gains, default=0)


def best_over_subsets(by_level):
    return best_gain(by_level, product([0, 1], repeat=len(by_level)))


def best_over_cuts(by_level):
    return best_gain(by_level, np.tri(len(by_level)))


def satisfies(data, condition):
    values = data[condition.predictor]
    if condition.threshold is None:
        return values.isin(condition.levels)
    return (values > condition.threshold) == condition.above


def rows_by_node(nodes, data):
    rows = {0: data}
    for node in nodes[1:]:
        rows[node.id] = rows[node.parent][satisfies(rows[node.parent], node.condition)]
    return rows


def root_gain(model):
    root, left, right = model.nodes(max_depth=1)
    return impurity(by_class(root)) - impurity(by_class(left)) - impurity(by_class(right))


@pytest.mark.parametrize("seed", range(4))
def test_every_split_has_the_best_gain_of_any_subset_or_cut(seed):
    data = mixed(90, seed).dropna()
    nodes = grow_tree(training_of(data)).nodes()
    rows = rows_by_node(nodes, data)
    assert len(nodes) > 15
    for node in (node for node in nodes if node.predictor):
        here = rows[node.id]
        by_level = {name: here.value_counts([name, "y"]).unstack(fill_value=0) for name in "gox"}
        g, o, x = (by_level[name].sort_index().to_numpy() for name in "gox")
        best = max(best_over_subsets(g), best_over_cuts(o), best_over_cuts(x))
        children = [impurity(by_class(child)) for child in nodes if child.parent == node.id]
        assert impurity(by_class(node)) - sum(children) == pytest.approx(best, abs=1e-9)


@given(arrays(int, st.tuples(st.integers(2, 8), st.just(2)), elements=st.integers(0, 10**7)))
def test_a_stump_finds_the_best_subset_of_counted_levels(counts):
    assume(counts.any(axis=0).all() and best_over_subsets(counts) > 1e-3)
    model = grow_tree(training_of(counted(counts), weights="n"), max_depth=1)
    assert root_gain(model) == pytest.approx(best_over_subsets(counts), abs=1e-6)


@pytest.mark.parametrize("n_levels", [63, 64, 65, 300, 1_000, 5_000])
def test_many_levels_are_split_in_order_of_their_event_rate(n_levels):
    counts = np.random.default_rng(n_levels).integers(1, 30, size=(n_levels, 2))
    training = training_of(counted(counts), weights="n")
    left = counts[np.argsort(counts[:, 1] / counts.sum(axis=1))].cumsum(axis=0)
    best = max(
        impurity(left[-1]) - impurity(part) - impurity(left[-1] - part) for part in left[:-1]
    )
    assert root_gain(grow_tree(training, max_depth=1)) == pytest.approx(best)
    shares = grow_tree(training).predict(training.x)[0]
    np.testing.assert_allclose(shares, counts / counts.sum(axis=1, keepdims=True))


def test_the_heuristic_for_more_classes_comes_near_the_best_subset():
    random, ratios = np.random.default_rng(0), []
    for _ in range(40):
        counts = random.multinomial(30, random.dirichlet(np.ones(4), size=7))
        model = grow_tree(training_of(counted(counts), weights="n"), max_depth=1)
        ratios.append(root_gain(model) / best_over_subsets(counts))
    assert np.mean(ratios) > 0.98
    assert 0.8 < min(ratios) <= max(ratios) < 1 + 1e-9


def numbers(n_classes, seed):
    """Every row holds each class, in counts that seldom leave two gains equal."""
    random = np.random.default_rng(seed)
    x = random.normal(size=(400, 3)).astype(np.float32).astype(float)
    pull = np.exp(np.sin(x @ random.normal(size=(3, n_classes))))
    data = pd.DataFrame(np.repeat(x, n_classes, axis=0), columns=list("abc"))
    data["y"] = pd.Categorical(np.tile(np.arange(n_classes), len(x)))
    return data.assign(n=(pull * random.uniform(500, 2000, pull.shape)).astype(int).ravel())


def assert_no_ties(peer, *rows):
    """scikit-learn breaks ties by its seed."""
    peers = (clone(peer).set_params(random_state=seed) for seed in range(10))
    assert len({tuple(each.fit(*rows).tree_.feature) for each in peers}) == 1


@pytest.mark.parametrize("n_classes", [2, 3, 5])
def test_the_tree_and_its_whole_pruning_path_equal_scikit_learns(n_classes):
    data = numbers(n_classes, seed=4)
    x, training = data[list("abc")].to_numpy(), training_of(data, weights="n")
    peer = DecisionTreeClassifier(max_depth=4, random_state=0)
    assert_no_ties(peer, x, data.y, data.n)
    alphas = peer.cost_complexity_pruning_path(x, data.y, sample_weight=data.n).ccp_alphas
    alphas = np.sort([*alphas, *(alphas[1:] * 0.999)])[::-1]
    model = TREE.fit(training, [{"ccp_alpha": a, "min_leaf": 1, "max_depth": 4} for a in alphas])
    new = training_of(numbers(n_classes, seed=2), weights="n").x
    for alpha, shares in zip(alphas, model.predict(new), strict=True):
        peer.set_params(ccp_alpha=alpha).fit(x, data.y, sample_weight=data.n)
        np.testing.assert_allclose(shares, peer.predict_proba(np.column_stack(new.values)))


@pytest.mark.parametrize(("min_leaf", "ccp_alpha"), [(25, 0), (40, 0), (25, 0.004)])
def test_leaf_limits_and_importances_equal_scikit_learns(min_leaf, ccp_alpha):
    random = np.random.default_rng(4)
    x = random.normal(size=(500, 3)).astype(np.float32).astype(float)
    y = (x[:, 0] + x[:, 1] * x[:, 2] + random.normal(size=500) > 0).astype(int)
    data = pd.DataFrame(x, columns=list("abc")).assign(y=y)
    model = fit_one("y ~ .", data, "tree", ccp_alpha=ccp_alpha, min_leaf=min_leaf)
    peer = DecisionTreeClassifier(min_samples_leaf=min_leaf, ccp_alpha=ccp_alpha, random_state=0)
    assert_no_ties(peer.fit(x, y), x, y)
    np.testing.assert_allclose(model.predict_proba(data), peer.predict_proba(x))
    np.testing.assert_allclose(
        model.importance("gini_training").importance[list("abc")], peer.feature_importances_
    )


def test_columns_of_few_and_of_very_many_values_split_as_in_scikit_learn():
    random = np.random.default_rng(0)
    # Either side of the most values that fit 8 bits and 16 bits, with a bit for the class.
    x = np.column_stack([random.permutation(40_001) % n for n in (128, 129, 32_768, 32_769)])
    y = (x / x.max(axis=0)).sum(axis=1) + random.normal(size=len(x)) / 4 > 2
    data = pd.DataFrame(x, columns=list("abcd")).assign(y=y)
    model = fit_one("y ~ .", data, "tree", ccp_alpha=0, min_leaf=1, max_depth=5)
    peer = DecisionTreeClassifier(max_depth=5, random_state=0).fit(x, y)
    assert set(peer.tree_.feature) >= {0, 1, 2, 3}
    np.testing.assert_allclose(model.predict_proba(data), peer.predict_proba(x))


def test_a_stump_separates_alternating_levels_unless_they_are_ordered():
    data = pd.DataFrame({"g": list("abcd") * 3, "y": [1, 0, 1, 0] * 3})
    assert risk(fit_one("y ~ g", data, "tree", **STUMP), data).tolist() == data.y.tolist()
    ranked = risk(fit_one("y ~ ordered(g, c('a', 'b', 'c', 'd'))", data, "tree", **STUMP), data)
    np.testing.assert_allclose(ranked[:4], [1, 1 / 3, 1 / 3, 1 / 3])


def test_a_split_that_gains_nothing_is_made_when_later_ones_need_it():
    data = pd.DataFrame({"a": list("uuvv"), "b": list("uvuv"), "y": [0, 1, 1, 0]})
    model = fit_one("y ~ a + b", data, "tree", ccp_alpha=0, min_leaf=1)
    assert risk(model, data).tolist() == [0, 1, 1, 0]


@pytest.mark.parametrize(("formula", "first"), [("y ~ a + b + c", "a"), ("y ~ c + b + a", "c")])
def test_a_tie_goes_to_the_earlier_predictor_and_the_lower_cut(formula, first):
    data = pd.DataFrame({name: [1.0, 2, 3, 4] for name in "abc"}).assign(y=[0, 1, 1, 0])
    nodes = grow_tree(training_of(data, formula)).nodes()
    assert {node.predictor for node in nodes} == {first, None}
    assert nodes[1].condition.threshold == 1.5


@pytest.mark.parametrize("n_levels", [4, 100])
@pytest.mark.parametrize("larger", [0, 1])
def test_a_level_that_a_node_never_saw_goes_with_the_larger_child(n_levels, larger):
    counts = np.zeros((n_levels, 2), dtype=int)
    counts[::2, larger], counts[1::2, 1 - larger] = 9, 2
    training = training_of(counted(counts), weights="n")
    fold = training.only(training.cases.take(training.cases.row != 1))
    assert grow_tree(fold).predict(training.x)[0, 1, larger] == 1


@pytest.mark.parametrize(
    "pair", [(1.0, np.nextafter(1, 2)), (np.nextafter(1, 0), 1.0), (1e308, 1.7e308), (0, 5e-324)]
)
def test_a_threshold_parts_any_two_numbers(pair):
    training = training_of(pd.DataFrame({"x": [0.0, 2.0], "y": [0, 1]}))
    x = replace(training.x, values=(np.array(pair, dtype=float),))
    model = grow_tree(replace(training, x=x))
    np.testing.assert_array_equal(model.predict(x)[0], np.eye(2))


def test_min_leaf_counts_cases_and_not_rows():
    training = training_of(counted([[7, 0], [0, 9]]), weights="n")
    assert len(grow_tree(training, min_leaf=7).nodes()) == 3
    assert len(grow_tree(training, min_leaf=8).nodes()) == 1


def test_a_full_tree_recalls_its_training_rows_among_twenty_classes():
    training = training_of(mixed(5_000, n_classes=20, n_levels=200).dropna())
    np.testing.assert_array_equal(grow_tree(training).predict(training.x)[0], training.counts)


def test_limits_beyond_any_table_are_no_limits():
    training = training_of(mixed(50))
    assert len(grow_tree(training, min_leaf=10**30).nodes()) == 1
    assert grow_tree(training, max_depth=10**30).nodes() == grow_tree(training).nodes()


def test_nodes_hold_the_cases_that_their_conditions_select():
    data = mixed(600, n_classes=3, n_levels=80).dropna()
    nodes = grow_tree(training_of(data), ccp_alpha=0.002).nodes()
    rows = rows_by_node(nodes, data)
    assert {node.predictor for node in nodes} == {"g", "o", "x", None}
    for node in nodes:
        assert by_class(node) == tuple(rows[node.id].y.value_counts(sort=False))
        assert node.depth == (0 if node.parent is None else nodes[node.parent].depth + 1)


def test_conditions_read_as_words():
    def words(x):
        data = pd.DataFrame({"x": x, "y": [0, 0, 0, 1, 1]})
        return [str(node.condition) for node in grow_tree(training_of(data)).nodes()[1:]]

    assert words([1, 2, 2, 3, 4]) == ["x ≤ 2.5", "x > 2.5"]
    assert words(list("aacbb")) == ["x: a, c", "x: b"]
    assert words([1, 2, 3, None, None]) == ["x is not missing", "x is missing"]


def test_the_default_prices_scale_with_the_impurity_of_rare_events():
    common, rare = (
        TREE.default_grid(training_of(counted([[500, n], [500, n]]), weights="n"), {})["ccp_alpha"]
        for n in (500, 5)
    )
    assert common[0] == 0.05
    assert rare[0] == 0.002
    assert common[-1] == rare[-1] == 0


@pytest.mark.parametrize("grow", [grow_tree, grow_forest])
def test_a_fold_where_no_predictor_varies_gives_every_case_the_prevalence(grow):
    training = training_of(counted([[150, 50], [1, 0]]), weights="n")
    fold = training.only(training.cases.take(training.cases.row == 0))
    np.testing.assert_allclose(grow(fold).predict(training.x)[0, :, 1], 0.25, atol=0.02)
