import pickle

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.ensemble import RandomForestClassifier, VotingClassifier
from sklearn.linear_model import LogisticRegression, RidgeClassifier
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC
from sklearn.tree import DecisionTreeClassifier

import mushstat as ms
from mushstat.methods.scikit_learn import adapter
from tests.methods.fitting import births, dummies, fit_one, irises, risk

BUILT_IN = [
    "naive_bayes",
    "lda",
    "bayesian_ridge",
    "huber",
    "passive_aggressive",
    "lasso_centroid",
    "elastic_net_centroid",
    "kmeans",
    "kernel_ridge",
    "mlp",
]
QUICK = {"passive_aggressive": {"contamination": 0}, "kernel_ridge": {"components": 50}}


def logistic(**settings):
    return LogisticRegression(solver="newton-cholesky", tol=1e-10, **settings)


def test_a_classifier_gives_what_it_gives_alone_and_is_left_unfitted():
    data, own = births(), logistic()
    model = fit_one("low ~ .", data, own)
    assert not hasattr(own, "coef_")
    assert model.method == "LogisticRegression"
    expected = own.fit(dummies(data), data["low"]).predict_proba(dummies(data))
    assert_allclose(pickle.loads(pickle.dumps(model)).predict_proba(data), expected, atol=1e-8)


def test_a_pipeline_is_tuned_by_its_own_parameter_names():
    data, pipeline = irises(), make_pipeline(StandardScaler(), GaussianNB())
    model = ms.fit("y ~ .", data, pipeline, grid={"gaussiannb__var_smoothing": [1e-3, 1e3]})
    assert model.params == {"gaussiannb__var_smoothing": 1e-3}
    x = data.drop(columns="y")
    expected = pipeline.set_params(**model.params).fit(x, data["y"]).predict_proba(x)
    assert_allclose(model.predict_proba(data), expected, atol=1e-6)


def test_estimators_in_a_grid_are_left_unfitted():
    steps = [logistic(), DecisionTreeClassifier(max_depth=1)]
    ms.fit("low ~ .", births(), make_pipeline(logistic()), grid={"logisticregression": steps})
    assert not any(hasattr(step, "classes_") for step in steps)
    assert steps[1].random_state is None


def test_the_seed_decides_and_row_order_does_not():
    data, forest = births(), make_pipeline(RandomForestClassifier(5))
    first = risk(fit_one("low ~ .", data, forest, seed=1), data)
    assert_array_equal(risk(fit_one("low ~ .", data[::-1], forest, seed=1), data), first)
    assert not np.array_equal(risk(fit_one("low ~ .", data, forest, seed=2), data), first)


def test_a_random_state_of_the_users_is_kept():
    model = fit_one("low ~ .", births(), DecisionTreeClassifier(random_state=7))
    assert model._study.selected.model.estimator.random_state == 7


@pytest.mark.parametrize("labels", [["no", "yes"], [1, 2]])
def test_class_weights_are_keyed_by_the_users_labels(labels):
    data = births()
    data["low"] = np.array(labels)[data["low"]]
    own = logistic(class_weight={labels[0]: 5})
    model = fit_one("C(low) ~ .", data, own)
    expected = own.fit(dummies(data), data["low"]).predict_proba(dummies(data))
    assert_allclose(model.predict_proba(data), expected, atol=1e-8)


def test_scores_become_probabilities_that_keep_their_order_and_cut():
    data = births()
    probability = risk(fit_one("low ~ .", data, RidgeClassifier()), data)
    scores = RidgeClassifier().fit(dummies(data), data["low"]).decision_function(dummies(data))
    assert_array_equal(probability > 0.5, scores > 0)
    assert np.corrcoef(np.log(probability / (1 - probability)), scores)[0, 1] == pytest.approx(1)


def test_batches_do_not_change_predictions(monkeypatch):
    data = births()
    model = fit_one("low ~ .", data, logistic())
    whole = risk(model, data)
    monkeypatch.setattr(adapter, "BATCH_ROWS", 7)
    assert_allclose(risk(model, data), whole)
    assert model.predict_proba(data[:0]).shape == (0, 2)


@pytest.mark.parametrize(
    ("method", "message"),
    [
        (LogisticRegression, r"instance: LogisticRegression\(\)"),
        (StandardScaler(), "not a scikit-learn classifier or regressor"),
        (VotingClassifier([("a", logistic())]), "neither probabilities nor scores"),
        (LogisticRegression(tol=-1), "'tol' parameter"),
        (KNeighborsClassifier(1000), "n_neighbors"),
        (SVC(decision_function_shape="ovo"), "one score for each class"),
    ],
)
def test_what_cannot_work_is_refused(method, message):
    with pytest.raises(ms.MushstatError, match=message):
        ms.fit("y ~ .", irises(), method)


def test_a_librarys_warning_is_given_once():
    with pytest.warns(ms.MushstatWarning, match="converge") as caught:
        ms.fit("low ~ .", births(), LogisticRegression(max_iter=1))
    assert len(caught) == 1


@pytest.mark.parametrize("method", [*BUILT_IN, logistic()], ids=str)
def test_too_many_cases_are_refused_before_they_are_written_out(method):
    data = births().assign(n=10**6)
    with pytest.raises(ms.MushstatError, match="at most 2,000,000 cases"):
        ms.fit("low ~ .", data, method, weights="n")


@pytest.mark.parametrize("method", BUILT_IN)
def test_a_predictor_that_gives_the_class_away_is_used(method):
    data = pd.DataFrame({"g": list("ab") * 20, "y": [0, 1] * 20})
    model = ms.fit("y ~ g", data, method, grid=QUICK.get(method), cv=2)
    assert model.predict(data).tolist() == data["y"].tolist()


@pytest.mark.parametrize("method", BUILT_IN)
def test_a_fold_in_which_nothing_varies_is_fitted(method):
    data = pd.DataFrame({"g": ["a"] * 19 + ["b"], "y": [0, 1] * 10})
    model = ms.fit("y ~ g", data, method, grid=QUICK.get(method), cv=2)
    assert model.tuning["mean"].notna().all()


@pytest.mark.parametrize("method", BUILT_IN)
def test_defaults_learn_three_classes_whatever_the_units(method):
    data = irises()
    data["Sepal.Width"] = data["Sepal.Width"] * 1e6 + 1e9
    model = ms.fit("y ~ .", data, method, grid=QUICK.get(method), cv=2)
    assert (model.predict(data) == data["y"]).mean() > 0.75
