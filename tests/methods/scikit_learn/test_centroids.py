import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.linear_model import ElasticNet
from sklearn.neighbors import NearestCentroid
from sklearn.preprocessing import StandardScaler

from tests.data import public
from tests.methods.fitting import births, dummies, fit_one, risk


@pytest.mark.parametrize(
    ("method", "params"),
    [
        ("lasso_centroid", {"penalty": 0.05}),
        ("elastic_net_centroid", {"penalty": 0.15, "mixture": 0.5}),
    ],
)
def test_classes_are_the_nearest_centroids_on_the_selected_columns(method, params):
    data = public("MASS", "Pima.tr").iloc[:, ::-1]
    x, y = StandardScaler().fit_transform(dummies(data)), data["type"] == "Yes"
    net = ElasticNet(params["penalty"], l1_ratio=params.get("mixture", 1)).fit(x, y)
    selected = x[:, net.coef_ != 0]
    assert 0 < selected.shape[1] < x.shape[1]
    probability = risk(fit_one("type ~ .", data, method, **params), data)
    assert_array_equal(probability >= 0.5, NearestCentroid().fit(selected, y).predict(selected))
    assert len(np.unique(probability)) > 100


def test_both_dummies_of_a_two_level_factor_are_kept():
    model = fit_one("low ~ smoke", births(), "lasso_centroid", penalty=0.01)
    assert model.coef()[["smoke[0]", "smoke[1]"]].ne(0).all()


def test_with_no_column_kept_every_row_gets_about_the_class_share():
    data = births()
    model = fit_one("low ~ .", data, "lasso_centroid", penalty=10)
    assert_allclose(risk(model, data), data["low"].mean(), atol=0.01)
