import numpy as np
from scipy.special import logit
from sklearn.kernel_approximation import RBFSampler
from sklearn.linear_model import Ridge

import mushstat as ms
from tests.methods.fitting import births, dummies, fit_one, risk


def test_log_odds_are_proportional_to_a_ridge_on_fourier_features_less_a_half():
    data = births()[["low", "race", "smoke"]]
    features = RBFSampler(gamma=0.5, n_components=40, random_state=3).fit_transform(dummies(data))
    scores = Ridge(20).fit(features, data["low"]).predict(features) - 0.5
    model = fit_one("low ~ .", data, "kernel_ridge", seed=3, gamma=0.5, penalty=20, components=40)
    slopes = logit(risk(model, data)) / scores
    assert slopes.min() > 0
    np.testing.assert_allclose(slopes, slopes[0])


def test_defaults_learn_a_ring():
    x = np.random.default_rng(0).normal(size=(2, 300))
    data = {"a": x[0] * 1000, "b": x[1], "y": np.hypot(*x) > 1.2}
    assert ms.fit("y ~ a + b", data, "kernel_ridge", cv=2).leaderboard["mean"].item() > 0.98
