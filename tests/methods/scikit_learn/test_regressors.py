import numpy as np
import pytest
from numpy.testing import assert_allclose
from sklearn.linear_model import LinearRegression, LogisticRegression, PoissonRegressor, Ridge
from sklearn.neighbors import KNeighborsRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import mushstat as ms
from tests.data import public
from tests.methods.fitting import births, dummies

CLAIMS = "Claims ~ Group + Age + offset(log(Holders))"


def test_a_regressor_predicts_as_it_would_alone():
    data = births()[["lwt", "race", "smoke", "age"]]
    model = ms.fit("lwt ~ .", data, Ridge(), grid={"alpha": [1.0, 100.0]})
    peer = Ridge(**model.params).fit(dummies(data), data["lwt"])
    assert_allclose(model.predict(data), peer.predict(dummies(data)))


def test_precision_weights_reach_the_last_step_of_a_pipeline():
    data = births()[["lwt", "race", "smoke", "age"]]
    pipeline = make_pipeline(StandardScaler(), LinearRegression())
    model = ms.fit("lwt ~ race + smoke", data, pipeline, precision_weights="age", cv=None)
    x = dummies(data.drop(columns="age"))
    assert_allclose(model.predict(data), LinearRegression().fit(x, data.lwt, data.age).predict(x))


def test_a_regressor_fits_the_rate_weighted_by_exposure():
    data = public("MASS", "Insurance")
    poisson = PoissonRegressor(alpha=1e-9, solver="newton-cholesky", tol=1e-10)
    model = ms.fit(CLAIMS, data, poisson, family="poisson", cv=None)
    x = dummies(data[["Claims", "Group", "Age"]])
    rate = poisson.fit(x, data.Claims / data.Holders, data.Holders).predict(x)
    assert_allclose(model.predict(data), rate * data.Holders, rtol=1e-6)


def test_a_count_that_a_regressor_puts_below_zero_is_raised_above_it():
    data = {"x": np.arange(20.0), "y": [0] * 17 + [5, 20, 50]}
    model = ms.fit("y ~ x", data, LinearRegression(), family="poisson", cv=None)
    assert model.predict(data).min() == pytest.approx(75 / 20 / 76)


def test_an_exposure_needs_a_regressor_that_takes_weights():
    with pytest.raises(ms.MushstatError, match="KNeighborsRegressor has no sample_weight"):
        ms.fit(CLAIMS, public("MASS", "Insurance"), KNeighborsRegressor(), family="poisson")


@pytest.mark.parametrize(("y", "method"), [("low", Ridge()), ("lwt", LogisticRegression())])
def test_an_estimator_of_the_other_kind_is_refused(y, method):
    with pytest.raises(ms.MushstatError, match=rf"{type(method).__name__}.*forest"):
        ms.fit(f"{y} ~ age", births(), method)
