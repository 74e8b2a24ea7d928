import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy.stats import norm
from sklearn.naive_bayes import GaussianNB

from tests.methods.fitting import births, dummies, fit_one, risk


def joint_probability(data, label, laplace):
    own = data[data["low"] == label]
    joint = np.full(len(data), len(own) / len(data))
    for name in ("race", "smoke"):
        counts = own[name].value_counts() + laplace
        joint *= (counts / counts.sum()).loc[data[name]].to_numpy()
    for name in ("age", "lwt"):
        joint *= norm.pdf(data[name], own[name].mean(), own[name].std(ddof=0))
    return joint


@pytest.mark.parametrize("laplace", [0, 1, 5])
def test_factors_are_counted_and_numbers_are_normal_in_any_units(laplace):
    data = births().assign(lwt=lambda table: table["lwt"] * 1e6)
    other, event = (joint_probability(data, label, laplace) for label in (0, 1))
    model = fit_one("low ~ .", data, "naive_bayes", laplace=laplace)
    assert_allclose(risk(model, data), event / (other + event), atol=1e-7)


def test_the_gaussian_form_is_scikit_learns_on_dummies():
    data = births()
    expected = GaussianNB().fit(dummies(data), data["low"]).predict_proba(dummies(data))
    model = fit_one("low ~ .", data, "naive_bayes", gaussian=True)
    assert_allclose(model.predict_proba(data), expected, atol=1e-10)


def test_without_smoothing_a_row_that_no_class_has_is_still_scored():
    data = pd.DataFrame({"g": list("aabb"), "h": list("ccdd"), "y": [0, 0, 1, 1]})
    model = fit_one("y ~ .", data, "naive_bayes", laplace=0)
    assert_allclose(risk(model, {"g": ["a"], "h": ["d"]}), 0.5)
