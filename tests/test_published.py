"""The five published studies. docs/published.md tabulates the same figures."""

import numpy as np
import pandas as pd
import pytest
from sklearn.model_selection import train_test_split

import mushstat as ms

EVERYTHING = "edibility ~ ."
# In the secondary data "no gills" is a level of three factors, and some levels have one class.
DEGENERATE_LEVELS = pytest.mark.filterwarnings("ignore::mushstat.MushstatWarning")


@pytest.fixture(scope="module")
def letters(real_data):
    return ms.datasets.fetch_mushroom(codes=True)


@pytest.fixture(scope="module")
def codes(letters):
    """The file's letters, numbered in sorted order."""
    return letters.apply(lambda column: column.cat.codes)


def confusion(data, method, grid, split_seed=42, seed=0):
    """TN, FP, FN and TP on the test rows of the six-classifier study."""
    train, test = train_test_split(data, test_size=0.3, random_state=split_seed)
    model = ms.fit(EVERYTHING, train, method, grid=grid, cv=None, seed=seed)
    return model.confusion(test).to_numpy().ravel()


def held_out_accuracy(data, method, seed, **options):
    """A row with a level that training never saw counts as wrong."""
    train, test = ms.split(data, strata="edibility", seed=seed)
    predicted = ms.fit(EVERYTHING, train, method, **options).predict(test, unseen="na")
    return (predicted == test["edibility"]).mean()


@pytest.mark.parametrize(
    ("coding", "method", "grid", "split_seed", "published"),
    [
        ("codes", "bayesian_ridge", {"scale": False}, 25, [1207, 54, 87, 1090]),
        ("codes", "huber", {"epsilon": 1.35, "scale": False}, 42, [1198, 59, 115, 1066]),
        (
            "letters",
            "elastic_net_centroid",
            {"penalty": 0.2, "mixture": 0.5, "scale": False},
            42,
            [1257, 0, 171, 1010],
        ),
        ("letters", "lasso_centroid", {"penalty": 0.01, "scale": True}, 42, [1233, 24, 24, 1157]),
    ],
)
def test_recipes_give_the_published_confusion_matrices(
    request, coding, method, grid, split_seed, published
):
    found = confusion(request.getfixturevalue(coding), method, grid, split_seed)
    assert np.abs(found - published).max() <= 3


@pytest.mark.slow
@pytest.mark.parametrize(
    ("method", "grid", "published", "documented"),
    [
        ("passive_aggressive", {"C": 0.1, "contamination": "auto"}, 0.9110, (0.848, 0.892)),
        ("kernel_ridge", {"gamma": 0.1, "components": 100}, 0.8901, (0.959, 0.989)),
    ],
)
def test_random_recipes_stay_in_the_documented_range(codes, method, grid, published, documented):
    counts = np.array([confusion(codes, method, grid | {"scale": True}, seed=s) for s in range(10)])
    accuracy = counts[:, [0, 3]].sum(axis=1) / counts.sum(axis=1)
    print(f"{method}: {accuracy.min():.2%} to {accuracy.max():.2%}; published {published:.2%}")
    assert (accuracy.min(), accuracy.max()) == pytest.approx(documented, abs=0.02)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("method", "least"),
    [
        ("bayesian_ridge", 0.9422),
        ("huber", 0.9286),
        ("elastic_net_centroid", 0.9299),
        ("lasso_centroid", 0.96),
        ("passive_aggressive", 0.9110),
        ("kernel_ridge", 0.8901),
        ("mlp", 0.999),
        ("kmeans", 0.84),
    ],
)
def test_defaults_reach_the_published_accuracy(mushroom, method, least):
    accuracy = np.mean([held_out_accuracy(mushroom, method, seed) for seed in range(5)])
    print(f"{method}: {accuracy:.2%}")
    assert accuracy >= least


def test_the_network_recipe_makes_at_most_a_few_errors(mushroom):
    grid = {"hidden": (32, 16), "dropout": 0.2, "epochs": 15, "batch_size": 32}
    assert held_out_accuracy(mushroom, "mlp", 0, grid=grid, cv=None) >= 0.998


@pytest.fixture(scope="module")
def factorized(letters):
    """The letters, numbered in order of first appearance."""
    return letters.apply(lambda column: pd.factorize(column)[0])


def test_the_k_means_recipe_averages_about_84_percent(factorized):
    options = {"grid": {"k": 2, "scale": False}, "cv": None}
    accuracy = np.mean([held_out_accuracy(factorized, "kmeans", s, **options) for s in range(5)])
    print(f"kmeans recipe: {accuracy:.2%}")
    assert 0.82 <= accuracy <= 0.85


@pytest.mark.slow
def test_silhouettes_rank_k_as_published(factorized):
    trains = [ms.split(factorized, strata="edibility", seed=seed)[0] for seed in range(5)]
    scores = [ms.cluster("~ . - edibility", train, scale=False).scores for train in trains]
    assert [s["silhouette"].nlargest(3).index.tolist() for s in scores] == [[3, 6, 2]] * 5


@pytest.mark.slow
@pytest.mark.parametrize(
    ("method", "grid", "accuracy", "f2"),
    [
        ("naive_bayes", {"gaussian": True}, 0.719, 0.767),
        pytest.param("glm", None, 0.776, 0.794, marks=DEGENERATE_LEVELS),
        ("lda", None, 0.776, 0.791),
        ("forest", {"trees": 100, "mtry": 4, "min_leaf": 1}, 0.9999, 1.0),
    ],
)
def test_only_the_forest_separates_the_secondary_data(secondary, method, grid, accuracy, f2):
    model = ms.fit(EVERYTHING, secondary, method, grid=grid, na_action="impute")
    found = model.evaluate(n_boot=100).loc[["accuracy", "f2"], "estimate"]
    print(method, found.round(4).tolist())
    assert found.tolist() == pytest.approx([accuracy, f2], abs=0.01)


@pytest.mark.slow
def test_the_forest_says_little_about_a_new_species(real_data):
    data = ms.datasets.fetch_secondary(taxa=True).drop(columns="family")
    grid = {"trees": 100, "mtry": 4, "min_leaf": 1}
    model = ms.fit(EVERYTHING, data, "forest", grid=grid, groups="species", na_action="impute")
    assert 0.5 < model.leaderboard["mean"].item() < 0.75


def test_lda_is_enough_for_the_1987_data(mushroom):
    model = ms.fit(EVERYTHING, mushroom, "lda", metric="accuracy", na_action="impute")
    assert model.leaderboard["mean"].item() >= 0.999


@pytest.mark.slow
def test_the_forest_and_knn_beat_logistic_regression_on_nine_predictors(mushroom):
    formula = (
        "edibility ~ bruises + gill_size + stalk_shape + cap_surface + gill_attachment + habitat"
        " + veil_color + gill_spacing + ring_number"
    )
    grid = {"forest": {"mtry": range(1, 10), "min_leaf": 1}}
    aucs, importances = [], []
    for seed in range(10):
        sample = mushroom.groupby("edibility", observed=True).sample(500, random_state=seed)
        train, test = ms.split(sample, strata="edibility", seed=seed)
        model = ms.fit(formula, train, ["elastic_net", "forest", "knn"], grid=grid, seed=seed)
        seen = test[model.predict(test, unseen="na").notna()]
        aucs.append({m: model[m].evaluate(seen, n_boot=100).loc["auc", "estimate"] for m in model})
        importances.append(model.importance("gini_training")["importance"])
    auc, importance = pd.DataFrame(aucs).mean(), sum(importances).sort_values(ascending=False)
    print(auc.round(4).to_dict())
    assert auc["forest"] > 0.995
    assert auc["knn"] > 0.99
    assert auc["elastic_net"] == pytest.approx(0.963, abs=0.015)
    assert {"gill_size", "gill_spacing", "habitat"} <= set(importance.index[:5])
