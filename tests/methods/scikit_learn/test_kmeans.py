import numpy as np
import pandas as pd
from numpy.testing import assert_array_equal
from sklearn.cluster import KMeans
from sklearn.metrics import roc_auc_score

from tests.methods.fitting import fit_one, irises, risk


def test_each_cluster_is_named_after_its_majority():
    data = irises()
    clusters = KMeans(3, n_init=30, random_state=0).fit_predict(data.drop(columns="y"))
    expected = data["y"].groupby(clusters).transform(lambda y: y.mode()[0])
    model = fit_one("y ~ .", data, "kmeans", k=3, starts=30, scale=False)
    assert model.predict(data).tolist() == expected.tolist()


def test_risk_rises_between_two_centres_and_is_a_half_midway():
    data = pd.DataFrame({"x": [-1, 0, 1, 9, 10, 11], "y": [0, 0, 0, 1, 1, 1]})
    probability = risk(fit_one("y ~ x", data, "kmeans", k=2), {"x": [0, 3, 4.99, 5.01, 7, 10]})
    assert (np.diff(probability) > 0).all()
    assert_array_equal(probability > 0.5, data["y"])


def test_a_class_that_names_no_cluster_is_still_ranked():
    data = pd.DataFrame({"g": ["a"] * 20 + ["b"] * 20, "y": [0] * 32 + [1] * 8})
    probability = risk(fit_one("y ~ g", data, "kmeans", k=2), data)
    assert (probability < 0.5).all()
    assert roc_auc_score(data["y"], probability) == roc_auc_score(data["y"], data["g"] == "b")


def test_k_stops_at_the_number_of_distinct_rows():
    data = pd.DataFrame({"g": list("abc") * 4, "y": [0, 1, 0] * 4})
    assert fit_one("y ~ g", data, "kmeans", k=50).predict(data).tolist() == data["y"].tolist()
