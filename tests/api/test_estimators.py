import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone
from sklearn.ensemble import VotingClassifier
from sklearn.impute import SimpleImputer
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import (
    GridSearchCV,
    StratifiedKFold,
    cross_val_predict,
    cross_val_score,
)
from sklearn.pipeline import make_pipeline
from sklearn.utils.estimator_checks import check_estimator

import mushstat as ms
from tests.data import public
from tests.methods.fitting import births, irises

# Their data have a class of one or two rows. docs/scikit-learn.md lists the same.
TOO_SMALL_FOR_FOLDS = {
    "check_dict_unchanged",
    "check_dont_overwrite_parameters",
    "check_f_contiguous_array_estimator",
    "check_fit2d_1feature",
    "check_fit2d_predict1d",
    "check_methods_sample_order_invariance",
    "check_methods_subset_invariance",
}


def test_without_folds_every_estimator_check_passes():
    results = check_estimator(lda(n_jobs=1), on_skip=None)
    assert sum(result["status"] == "passed" for result in results) > 50


@pytest.mark.slow
def test_with_folds_the_only_exceptions_are_checks_whose_classes_are_too_small():
    results = check_estimator(ms.Classifier(), on_fail=None, on_skip=None)
    failed = {r["check_name"]: r["exception"] for r in results if r["status"] == "failed"}
    assert set(failed) <= TOO_SMALL_FOR_FOLDS
    assert all("too few for 5 folds" in str(e.__cause__ or e) for e in failed.values())


@pytest.fixture
def x():
    return births().drop(columns="low")


@pytest.fixture
def y():
    return births()["low"].map({0: "normal", 1: "low"})


def lda(formula="~ .", **options):
    return ms.Classifier(formula, "lda", cv=None, **options)


def test_the_defaults_are_those_of_fit(x, y):
    found, expected = ms.Classifier().fit(x, y), ms.fit("low ~ .", x.assign(low=y))
    assert_array_equal(found.predict_proba(x), expected.predict_proba(x))
    assert found.predict(x).tolist() == expected.predict(x).tolist()
    assert found.model_.leaderboard.equals(expected.leaderboard)


def test_cross_val_score_equals_a_loop_over_fit(x, y):
    data, expected = x.assign(low=y), []
    for train, test in StratifiedKFold(3).split(x, y):
        model = ms.fit("low ~ race + log(lwt)", data.iloc[train], "lda")
        probability = model.predict_proba(data.iloc[test])["normal"]
        expected.append(roc_auc_score(y.iloc[test], probability))
    found = cross_val_score(lda("~ race + log(lwt)"), x, y, cv=3, scoring="roc_auc")
    assert_allclose(found, expected)


def test_grid_search_chooses_a_formula_inside_a_pipeline():
    data = irises()
    pipeline = make_pipeline(SimpleImputer(), lda())
    search = GridSearchCV(clone(pipeline), {"classifier__formula": ["~ x1", "~ x2 + x3"]}, cv=3)
    search.fit(data.drop(columns="y"), data["y"])
    assert search.best_params_ == {"classifier__formula": "~ x2 + x3"}
    assert search.best_score_ > 0.9


def test_columns_follow_the_sorted_classes_whatever_the_level_order(x, y):
    plain = lda().fit(x, y)
    reordered = lda().fit(x, ms.factor(y, ["normal", "low"]))
    assert (plain.model_.positive, reordered.model_.positive) == ("normal", "low")
    assert reordered.classes_.tolist() == ["low", "normal"]
    assert_allclose(reordered.predict_proba(x), plain.predict_proba(x), atol=1e-7)
    assert_array_equal(reordered.predict(x), plain.predict(x))


def test_the_threshold_is_on_the_positive_class(x, y):
    model = lda(positive="low", threshold=0.2).fit(x, y)
    assert_array_equal(model.predict(x) == "low", model.predict_proba(x)[:, 0] >= 0.2)


def test_y_is_matched_by_position_and_never_overwrites_a_column(x, y):
    renamed = x.rename(columns={"age": "y", "lwt": "low"})
    before, expected = renamed.copy(), lda().fit(x, y).predict_proba(x)
    for labels in (y.set_axis(y.index[::-1]), y.tolist()):
        assert_allclose(lda().fit(renamed, labels).predict_proba(renamed), expected)
    assert renamed.equals(before)


def test_a_response_left_in_x_is_not_a_predictor(x, y):
    assert_allclose(
        lda().fit(x.assign(low=y), y).predict_proba(x), lda().fit(x, y).predict_proba(x)
    )


def test_frames_are_matched_by_name_and_may_be_polars(x, y):
    x = x.astype({"race": str, "smoke": str}).replace({"0": "no", "1": "a", "2": "b", "3": "c"})
    model = lda().fit(pl.from_pandas(x), pl.from_pandas(y))
    assert model.feature_names_in_.tolist() == x.columns.tolist()
    assert_allclose(model.predict_proba(x.iloc[:, ::-1]), lda().fit(x, y).predict_proba(x))


def test_a_model_of_an_array_reads_a_frame_by_position(x, y):
    numbers = x[["age", "lwt"]].to_numpy()
    model = lda().fit(numbers, y)
    assert_array_equal(model.predict_proba(pd.DataFrame(numbers)), model.predict_proba(numbers))


def test_sample_weights_equal_repeated_rows(x, y):
    counts = np.arange(len(x)) % 3
    rows = np.repeat(x.index, counts)
    expected = lda().fit(x.loc[rows], y.loc[rows]).predict_proba(x)
    assert_allclose(lda().fit(x, y, sample_weight=counts).predict_proba(x), expected)


@pytest.mark.parametrize(("change", "message"), [({"race": 9}, "race"), ({"age": np.nan}, "Row 0")])
def test_an_unscorable_row_raises_or_gets_the_class_shares(x, y, change, message):
    model, new = lda(na_action="omit").fit(x, y), x[:1].assign(**change)
    with pytest.raises(ms.MushstatError, match=message):
        model.predict(new)
    assert_allclose(model.set_params(unseen="prior").predict_proba(new), [[59 / 189, 130 / 189]])
    assert model.predict(new).tolist() == ["normal"]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"formula": "low ~ age"}, "response is its y"),
        ({"unseen": "zero"}, "unseen must be one of"),
        ({"threshold": 2}, "threshold must be"),
    ],
)
def test_bad_settings_are_named_when_fitting(x, y, options, message):
    with pytest.raises(ms.MushstatError, match=message):
        lda(**options).fit(x, y)


def test_a_bad_y_is_named(x, y):
    with pytest.raises(ms.MushstatError, match="X has 189 rows and y has 5"):
        lda().fit(x, y[:5])
    with pytest.raises(ms.MushstatError, match="y has missing values"):
        lda().fit(x, pd.Series([None, *y[1:]]))


def voting(classifier):
    return VotingClassifier([("ours", classifier)])


@pytest.mark.parametrize("positive", [1, 2])
def test_a_positive_class_that_scikit_learn_may_have_recoded_is_refused(x, y, positive):
    y, classifier = y.map({"low": 1, "normal": 2}), lda(positive=positive, threshold=0.2)
    with pytest.raises(ms.MushstatError, match=f"y == {positive}"):
        voting(classifier).fit(x, y)
    with pytest.raises(ms.MushstatError, match=f"y == {positive}"):
        cross_val_predict(classifier, x, y, method="predict_proba")
    alone = classifier.fit(x, y).predict(x) == positive
    assert_array_equal(voting(lda(threshold=0.2)).fit(x, y == positive).predict(x), alone)


def test_a_positive_class_is_taken_where_recoding_cannot_mislead(x, y):
    codes = (y == "low").astype(int)
    alone = lda(positive=1, threshold=0.2).fit(x, codes.to_numpy()).predict(x)
    assert_array_equal(clone(lda(positive=1, threshold=0.2)).fit(x, codes).predict(x), alone)
    assert_array_equal(voting(lda(positive=True, threshold=0.2)).fit(x, codes).predict(x), alone)
    even = lda(positive=1)
    assert_array_equal(voting(even).fit(x, codes + 1).predict(x), even.fit(x, codes + 1).predict(x))


def test_a_response_left_in_x_under_other_labels_is_refused(x, y):
    leaked, bayes = x.assign(low=y), ms.Classifier(method="naive_bayes", n_jobs=1)
    for fit in (
        lambda: voting(bayes).fit(leaked, y),
        lambda: cross_val_predict(bayes, leaked, y, method="predict_proba"),
        lambda: bayes.fit(leaked, y.to_numpy()),
        lambda: bayes.fit(pl.from_pandas(leaked.astype({"race": int, "smoke": int})), y == "low"),
    ):
        with pytest.raises(ms.MushstatError, match="'low' of X matches y"):
            fit()
    with pytest.raises(ms.MushstatError, match="'x1' of X matches y"):
        bayes.fit(np.column_stack([x.age, y == "low"]), y)
    low = y == "low"
    assert bayes.set_params(formula="~ . + low").fit(leaked, low).score(leaked, low) == 1
    assert bayes.set_params(formula="~ age").fit(leaked, low).score(leaked, low) < 0.8


def test_without_folds_every_estimator_check_passes_for_the_regressor():
    regressor = ms.Regressor(method="knn", grid={"k": 3}, cv=None, n_jobs=1)
    results = check_estimator(regressor, on_skip=None)
    assert sum(result["status"] == "passed" for result in results) > 50


@pytest.mark.slow
def test_with_folds_every_estimator_check_passes_for_the_regressor():
    check_estimator(ms.Regressor(method=["elastic_net", "tree"], n_jobs=1), on_skip=None)


def test_the_regressors_defaults_are_those_of_fit():
    data = births()
    found = ms.Regressor().fit(data.drop(columns="lwt"), data["lwt"])
    assert_array_equal(found.predict(data), ms.fit("lwt ~ .", data).predict(data))


def test_the_regressor_takes_a_family_an_offset_and_a_subset():
    data, formula = public("MASS", "Insurance"), "~ Age + offset(log(Holders))"
    options = {"family": "poisson", "subset": "Holders > 20", "cv": None}
    found = ms.Regressor(formula, "tree", grid={"ccp_alpha": 0, "min_leaf": 1}, **options)
    expected = ms.fit(f"Claims {formula}", data, "tree", grid=found.grid, **options)
    assert_array_equal(clone(found).fit(data, data["Claims"]).predict(data), expected.predict(data))


def test_the_regressor_can_give_a_new_level_the_training_mean():
    x, y = pd.DataFrame({"g": list("aabb")}), [1, 2, 3, 10]
    regressor = ms.Regressor(method="knn", grid={"k": 1}, cv=None, unseen="prior").fit(x, y)
    assert regressor.predict(pd.DataFrame({"g": ["a", "z"]})).tolist() == [1.5, 4]


def test_the_regressor_refuses_a_column_that_is_its_y():
    data = births()
    with pytest.raises(ms.MushstatError, match="'lwt' of X matches y"):
        ms.Regressor(method="tree").fit(data, data["lwt"].to_numpy())


@pytest.mark.parametrize(
    ("estimator", "other"),
    [
        (ms.Regressor(family="binomial"), "Classifier"),
        (ms.Classifier(family="poisson"), "Regressor"),
    ],
)
def test_a_family_of_the_other_estimator_is_refused(estimator, other):
    with pytest.raises(ms.MushstatError, match=f"use {other}"):
        estimator.fit(births()[["age"]], births()["low"])


@pytest.mark.parametrize("estimator", [ms.Classifier, ms.Regressor])
def test_the_covariance_reaches_the_fit(estimator):
    random = np.random.default_rng(0)
    data = pd.DataFrame({"x": random.normal(size=60), "y": random.integers(2, size=60)})
    model = estimator(method="glm", cv=None, covariance="sandwich").fit(data[["x"]], data["y"])
    direct = ms.glm("y ~ x", data, model.family, covariance="sandwich")

    pd.testing.assert_frame_equal(model.model_.vcov(), direct.vcov())
