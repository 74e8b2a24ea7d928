"""The tree, the forest and k-NN for numbers and counts, and with real weights and offsets."""

from dataclasses import replace
from itertools import product

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor

import mushstat as ms
from mushstat.methods.neighbours.knn import KNN
from mushstat.methods.trees.forest import FOREST
from mushstat.methods.trees.tree import TREE
from tests.data import frozen, public
from tests.methods.trees import grow_forest, grow_tree, mixed, training_of

SETTINGS = {
    "tree": {"ccp_alpha": 0, "min_leaf": 5},
    "forest": {"mtry": 2, "min_leaf": 3, "trees": 20},
    "knn": {"k": 7},
}
each_method = pytest.mark.parametrize("method", SETTINGS)


def fit(data, method, formula="y ~ a + b + c", family="gaussian", grid=None, **options):
    grid = SETTINGS[method] if grid is None else grid
    return ms.fit(formula, data, method, family=family, grid=grid, cv=None, **options)


def simulated(n=300, seed=0):
    """Predictors that single precision holds exactly, as scikit-learn's trees need."""
    random = np.random.default_rng(seed)
    data = pd.DataFrame(random.normal(size=(n, 3)).astype("f4").astype(float), columns=list("abc"))
    exposure = random.uniform(0.1, 3, n)
    return data.assign(
        y=data.a + data.b * data.c + random.normal(size=n),
        events=random.poisson(exposure * np.exp(data.a - 1)),
        exposure=exposure,
        w=random.lognormal(size=n),
    )


def predictors(data):
    return data[list("abc")].to_numpy()


@pytest.mark.parametrize("weights", [None, "w"])
def test_the_tree_and_its_whole_pruning_path_equal_scikit_learns(weights):
    data, new = simulated(), simulated(seed=1)
    rows = predictors(data), data.y, data[weights] if weights else None
    peer = DecisionTreeRegressor(min_samples_leaf=8, random_state=0)
    alphas = peer.cost_complexity_pruning_path(*rows).ccp_alphas
    assert len(alphas) > 15
    for alpha in [0, *alphas[1:] * 1.001]:
        grid = {"ccp_alpha": alpha, "min_leaf": 8}
        model = fit(data, "tree", grid=grid, precision_weights=weights)
        peer.set_params(ccp_alpha=alpha).fit(*rows)
        assert_allclose(model.predict(new), peer.predict(predictors(new)), atol=1e-12)


def test_the_trees_fall_in_squared_error_equals_scikit_learns():
    data = simulated()
    peer = DecisionTreeRegressor(min_samples_leaf=8).fit(predictors(data), data.y)
    shares = fit(data, "tree", grid={"ccp_alpha": 0, "min_leaf": 8}).importance("gini_training")
    assert_allclose(shares.importance[list("abc")], peer.feature_importances_)


@given(st.integers(0, 10**6), st.integers(2, 7))
def test_a_stump_finds_the_best_subset_of_levels(seed, n_levels):
    random = np.random.default_rng(seed)
    g, y, w = np.arange(30) % n_levels, random.normal(size=30), random.lognormal(size=30)
    data = pd.DataFrame({"g": pd.Categorical(g), "y": y, "w": w})
    grid = {"ccp_alpha": 0, "min_leaf": 1, "max_depth": 1}
    found = fit(data, "tree", "y ~ g", grid=grid, precision_weights="w").predict(data)

    def error(side):
        means = np.bincount(side, w * y) / np.bincount(side, w)
        return w @ (y - means[side]) ** 2

    sides = (np.array([0, *rest])[g] for rest in product([0, 1], repeat=n_levels - 1))
    assert w @ (y - found) ** 2 == pytest.approx(min(map(error, sides)))


def test_nodes_hold_their_cases_and_means():
    data = pd.DataFrame({"g": list("aabbb"), "y": [101.0, 103, 110, 111, 115]})
    nodes = grow_tree(training_of(data, "y ~ g", family="gaussian")).nodes()
    assert sorted((node.cases, *node.means) for node in nodes) == [(2, 102), (3, 112), (5, 108)]


def test_a_level_that_a_node_never_saw_goes_with_more_cases_however_little_they_weigh():
    data = pd.DataFrame({"g": list("aaabc"), "y": [1.0, 1, 1, 5, 9], "w": [1, 1, 1, 50, 1]})
    training = training_of(data, "y ~ g", family="gaussian", precision_weights="w")
    fold = training.only(training.cases.take(training.cases.row < 2))
    assert_allclose(grow_tree(fold).predict(training.x).ravel(), [1, 5, 1])


def test_an_outlier_hides_no_split_among_the_other_cases():
    data = simulated()
    wild = pd.concat([data, data[:5].assign(a=4.0, y=-1e15)])
    assert_allclose(fit(wild, "tree").predict(data), fit(data, "tree").predict(data), atol=1e-12)


@pytest.mark.parametrize("answer", frozen("forest_numbers"), ids=lambda answer: answer["name"])
def test_the_forests_error_and_importances_agree_with_rangers(answer):
    data, response = public(answer["package"], answer["name"]), answer["response"]
    train, test = data[data.index % 3 > 0], data[::3]
    grid = {"mtry": answer["mtry"], "min_leaf": 1, "trees": 1_000}
    model = fit(train, "forest", f"{response} ~ .", grid=grid)
    rmse = np.sqrt(((model.predict(test) - test[response]) ** 2).mean())
    assert rmse == pytest.approx(answer["rmse"], rel=0.02)
    shares = model.importance("gini_training").importance.to_dict()
    assert shares == pytest.approx(answer["importance"], abs=0.03)


@pytest.mark.parametrize("method", ["tree", "forest"])
@pytest.mark.parametrize(("formula", "family"), [("y ~ ", "gaussian"), ("events ~ ", "poisson")])
def test_held_out_importance_gives_noise_of_many_levels_next_to_nothing(method, formula, family):
    data = simulated(900).assign(noise=lambda frame: pd.Categorical(frame.index % 30))
    formula += "a + noise + offset(log(exposure))"
    model = fit(data, method, formula, family)
    assert model.importance("gini_training").importance["noise"] > 0.15
    assert model.importance().importance["a"] > 0.95


@pytest.mark.parametrize("weights", [None, "w"])
@pytest.mark.parametrize("k", [1, 7, 1_000])
def test_knn_equals_brute_force(k, weights):
    data, new = simulated().round({"a": 0, "b": 0, "c": 0}), simulated(50, seed=1).round()
    steps = (predictors(new)[:, None] - predictors(data)) / predictors(data).std(axis=0, ddof=1)
    squares = (steps**2).sum(axis=2)
    is_near = squares <= np.sort(squares)[:, [min(k, len(data)) - 1]] * (1 + 1e-9)
    votes = is_near * (data.w.to_numpy() if weights else 1.0)
    model = fit(data, "knn", grid={"k": k}, precision_weights=weights)
    assert_allclose(model.predict(new), votes @ data.y.to_numpy() / votes.sum(axis=1), atol=1e-12)


def test_the_default_ks_reach_further_for_noise_than_for_a_smooth_surface():
    data = simulated(4_000)
    smooth, noise = (
        max(KNN.default_grid(training_of(data.assign(y=y), "y ~ a + b"), {})["k"])
        for y in (np.sin(3 * data.a), data.c)
    )
    assert smooth < 100 < noise


def test_default_grids_for_numbers_try_larger_mtry_and_follow_the_variance():
    data = pd.DataFrame(np.random.default_rng(0).normal(size=(216, 13))).add_prefix("x")
    training = training_of(data.assign(x0=20 * data.x0 / data.x0.std(ddof=0)), "x0 ~ .")
    assert FOREST.default_grid(training, {})["mtry"] == [4, 8, 12]
    assert TREE.default_grid(training, {})["ccp_alpha"][0] == 40


@each_method
@pytest.mark.parametrize(
    ("shift", "unit"), [(1e14, 1.0), (-1e14, 1.0), (0, 2.0**-40), (0, 2.0**60)]
)
def test_the_responses_origin_and_unit_do_not_matter(method, shift, unit):
    data = simulated().assign(y=lambda frame: (frame.y * 8).round())
    moved = fit(data.assign(y=shift + unit * data.y), method).predict(data)
    expected = fit(data, method).predict(data)
    assert_allclose((moved - shift) / unit, expected, atol=np.spacing(abs(shift)) + 1e-12)


@each_method
def test_an_offset_is_taken_from_a_number_and_read_from_new_rows(method):
    data, new = simulated(), simulated(seed=1)
    model = fit(data.assign(y=data.y + 10 * data.w), method, "y ~ a + b + c + offset(10 * w)")
    assert_allclose(model.predict(new), fit(data, method).predict(new) + 10 * new.w)


@pytest.mark.parametrize(("method", "grid"), [("tree", SETTINGS["tree"]), ("knn", {"k": 1})])
def test_a_rate_is_events_over_exposure_shrunk_by_one_event(method, grid):
    data = simulated(60).assign(g=list("uvw") * 20)
    data.loc[data.g == "w", "events"] = 0
    sums = data.groupby("g")[["events", "exposure"]].transform("sum")
    rate = (sums.events + 1) / (sums.exposure + data.exposure.sum() / data.events.sum())
    model = fit(data, method, "events ~ g + offset(log(exposure))", "poisson", grid)
    assert_allclose(model.predict(data), rate * data.exposure)


@each_method
def test_the_unit_of_exposure_does_not_matter(method):
    data, formula = simulated(), "events ~ a + b + c + offset(log(exposure))"
    seconds = data.assign(exposure=data.exposure * 2.0**25)
    expected = fit(data, method, formula, "poisson").predict(data)
    assert_allclose(fit(seconds, method, formula, "poisson").predict(seconds), expected)
    assert expected.sum() == pytest.approx(data.events.sum(), rel=0.2)


@each_method
def test_a_count_is_never_predicted_to_be_zero(method):
    data = simulated().assign(events=lambda frame: frame.events * (frame.a > 0))
    training = training_of(data, "events ~ a + b", family="poisson")
    no_events = training.only(training.cases.take(training.cases.y == 0))
    for cases in (training, no_events):
        model = {"tree": TREE, "forest": FOREST, "knn": KNN}[method].fit(
            cases, [{**SETTINGS[method], "max_depth": None}]
        )
        assert 0 < model.predict(training.x).min() < data.events.mean() / 4


def test_an_exposure_without_its_logarithm_is_refused():
    with pytest.raises(ms.MushstatError, match=r"offset\(log\(exposure\)\)"):
        fit(simulated(), "tree", "events ~ a + offset(1000 * exposure)", "poisson")


def test_an_offset_on_the_inverse_scale_is_refused():
    with pytest.raises(ms.MushstatError, match="link='log'"):
        fit(simulated(), "knn", "w ~ a + offset(exposure)", "gamma")


def weighted(training, weight):
    return replace(training, cases=replace(training.cases, weight=weight))


def knn(training):
    return KNN.fit(training, [{"k": 9}])


@pytest.mark.parametrize("n_classes", [2, 4])
@pytest.mark.parametrize("grow", [grow_tree, grow_forest, knn])
def test_weights_on_classes_matter_only_by_their_ratios(grow, n_classes):
    training = training_of(mixed(400, n_classes=n_classes, n_levels=70))
    weight = np.random.default_rng(0).lognormal(size=len(training.cases))
    plain, equal, unequal, scaled = (
        grow(weighted(training, each)).predict(training.x)
        for each in (None, np.full(len(weight), 1e6), weight, weight * 1e-9)
    )
    assert_allclose(equal, plain, atol=1e-12)
    assert_allclose(scaled, unequal, atol=1e-12)


@pytest.mark.parametrize("n_classes", [2, 4])
def test_a_weighted_classification_tree_equals_scikit_learns(n_classes):
    data = simulated().assign(y=lambda frame: pd.qcut(frame.y, n_classes, labels=False))
    training = training_of(data, "C(y) ~ a + b + c")
    x = np.column_stack(training.x.values)[training.cases.row]
    peer = DecisionTreeClassifier(min_samples_leaf=20).fit(x, training.cases.y, data.w)
    model = grow_tree(weighted(training, data.w.to_numpy()), min_leaf=20)
    assert_allclose(model.predict(training.x)[0, training.cases.row], peer.predict_proba(x))


@each_method
def test_weights_too_unequal_to_add_up_still_give_means(method):
    data = simulated().assign(w=lambda frame: frame.w**20)
    predicted = fit(data, method, precision_weights="w").predict(data)
    assert predicted.between(data.y.min() - 1e-9, data.y.max() + 1e-9).all()
