import pickle

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy.special import expit, softmax
from sklearn.linear_model import Lasso
from sklearn.preprocessing import StandardScaler

import mushstat as ms
from tests.methods.fitting import births, dummies, fit_one, irises, risk

LINEAR = {
    "lda": {},
    "bayesian_ridge": {},
    "huber": {"epsilon": 2},
    "passive_aggressive": {"C": 0.01},
    "lasso_centroid": {"penalty": 0.03},
    "elastic_net_centroid": {"penalty": 0.03},
}


@pytest.mark.parametrize("scale", [True, False, "numeric"])
@pytest.mark.parametrize("method", LINEAR)
def test_coefficients_give_the_predicted_log_odds(method, scale):
    data = births()
    model = fit_one("low ~ .", data, method, scale=scale, **LINEAR[method])
    intercept, *slopes = pickle.loads(pickle.dumps(model)).coef()
    assert_allclose(expit(intercept + dummies(data) @ slopes), risk(model, data), atol=1e-7)


@pytest.mark.parametrize("method", LINEAR)
def test_three_classes_have_a_column_each(method):
    data = irises()
    model = fit_one("y ~ .", data, method, **LINEAR[method])
    table = model.coef()
    logits = data.drop(columns="y") @ table.drop("Intercept") + table.loc["Intercept"]
    assert_allclose(softmax(logits, axis=1), model.predict_proba(data), atol=1e-9)
    assert_allclose(table.sum(axis=1), 0, atol=1e-9)


def test_the_positive_class_sets_the_sign():
    one, zero = (ms.fit("low ~ .", births(), "lda", cv=None, positive=p).coef() for p in (1, 0))
    pd.testing.assert_series_equal(one, -zero)
    assert one["smoke[1]"] > one["smoke[0]"]


def test_columns_that_the_lasso_drops_are_exactly_zero():
    data = births().drop(columns="smoke")
    x = StandardScaler().fit_transform(dummies(data))
    kept = np.abs(Lasso(0.04).fit(x, data["low"]).coef_) > 1e-5
    assert 0 < kept.sum() < len(kept)
    slopes = fit_one("low ~ .", data, "lasso_centroid", penalty=0.04).coef().iloc[1:]
    assert (slopes != 0).tolist() == kept.tolist()


def test_there_are_no_tests_or_odds_ratios():
    model = fit_one("low ~ .", births(), "lda")
    assert model.tidy()["p_value"].isna().all()
    with pytest.raises(ms.MushstatError, match="'lda' has no odds ratios"):
        model.tidy(exponentiate=True)
