import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.special import logit
from sklearn.ensemble import IsolationForest
from sklearn.linear_model import BayesianRidge, HuberRegressor, RidgeClassifier
from sklearn.preprocessing import StandardScaler

import mushstat as ms
from mushstat.methods.scikit_learn.linear import WithoutOutliers
from tests.data import frozen
from tests.methods.fitting import births, dummies, fit_one, irises, risk

MASS = frozen("discriminants")


@pytest.mark.parametrize(
    ("name", "formula", "data"), [("births", "low ~ .", births), ("irises", "y ~ .", irises)]
)
def test_lda_gives_the_posteriors_of_mass(name, formula, data):
    posterior = fit_one(formula, data(), "lda").predict_proba(data()[::10])
    assert_allclose(posterior, MASS[name], atol=1e-6)


def test_fully_shrunk_lda_is_the_nearest_standardised_mean():
    data = irises()
    x = StandardScaler().fit_transform(data.drop(columns="y"))
    means = x.reshape(3, 50, 4).mean(axis=1)
    nearest = ((x[:, None] - means) ** 2).sum(axis=2).argmin(axis=1)
    model = fit_one("y ~ .", data, "lda", shrinkage=1)
    assert_array_equal(model.predict_proba(data).to_numpy().argmax(axis=1), nearest)


@pytest.mark.parametrize(
    ("method", "params", "regressor"),
    [
        ("bayesian_ridge", {}, BayesianRidge()),
        ("huber", {"epsilon": 2}, HuberRegressor(epsilon=2, max_iter=1000)),
    ],
)
def test_log_odds_are_proportional_to_the_regression_less_a_half(method, params, regressor):
    data = births()
    x = StandardScaler().fit_transform(dummies(data))
    scores = regressor.fit(x, data["low"]).predict(x) - 0.5
    log_odds = logit(risk(fit_one("low ~ .", data, method, scale=True, **params), data))
    slope = log_odds @ scores / (scores @ scores)
    assert slope > 0
    assert_allclose(log_odds / slope, scores, atol=1e-3)


def test_default_huber_does_not_take_a_rare_class_for_outliers():
    rng = np.random.default_rng(0)
    x = rng.normal(size=(4, 1000))
    data = dict(zip("abcd", x, strict=True)) | {"y": x[0] + rng.normal(size=1000) / 2 > 2}
    assert ms.fit("y ~ .", data, "huber").leaderboard["mean"].item() > 0.95


@pytest.mark.parametrize("contamination", [0.1, "auto"])
def test_the_filter_drops_the_isolation_forests_outliers_and_scores_every_row(contamination):
    x, y = dummies(births()), births()["low"].to_numpy()
    kept = IsolationForest(contamination=contamination, random_state=3).fit_predict(x) == 1
    assert 0 < kept.sum() < len(x)
    filtered = WithoutOutliers(RidgeClassifier(), contamination, 3).fit(x, y)
    expected = RidgeClassifier().fit(x[kept], y[kept]).decision_function(x)
    assert_allclose(filtered.decision_function(x), expected)


def test_the_filter_never_drops_a_whole_class():
    x, y = np.r_[np.linspace(0, 1, 40), 50, 60][:, None], np.repeat([0, 1], [40, 2])
    filtered = WithoutOutliers(RidgeClassifier(), 0.2, 0).fit(x, y)
    assert_array_equal(filtered.decision_function(x) > 0, y)


@pytest.mark.parametrize(
    ("method", "params"),
    [
        ("huber", {"epsilon": 0.5}),
        ("passive_aggressive", {"C": 0}),
        ("passive_aggressive", {"contamination": 0.9}),
        ("passive_aggressive", {"contamination": "some"}),
    ],
)
def test_a_bad_value_is_named(method, params):
    with pytest.raises(ms.MushstatError, match=f"{next(iter(params))} must be"):
        fit_one("low ~ .", births(), method, **params)
