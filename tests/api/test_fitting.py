import dataclasses
import subprocess
import sys

import joblib
import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import KFold, LeaveOneOut

import mushstat as ms

FORMULA = "edibility ~ odor + gill_size"


@pytest.fixture(scope="module")
def data():
    return ms.datasets.make_mushrooms(10, taxa=True)


@pytest.fixture(scope="module")
def fitted(data):
    return ms.fit(FORMULA, data)


def test_the_default_fit_tunes_four_methods_and_selects_the_first(fitted, data):
    board = fitted.leaderboard

    assert sorted(board.index) == ["elastic_net", "forest", "knn", "tree"]
    assert list(board.columns) == ["mean", "std_error", "params"]
    assert (fitted.method, fitted.params) == (board.index[0], board["params"].iloc[0])
    assert (fitted.classes, fitted.positive) == (["edible", "poisonous"], "poisonous")
    assert fitted.nobs == len(data)
    assert board.attrs["positive"] == "poisonous"


def test_the_leaderboard_is_drawn_from_the_tuning_table(fitted):
    for method, row in fitted.leaderboard.iterrows():
        candidates = fitted[method].tuning
        chosen = candidates.loc[
            [p == row["params"] for p in fitted[method]._study.selected.candidates]
        ]
        assert chosen["mean"].item() == row["mean"]
        top = candidates.loc[candidates["mean"].idxmax()]
        assert row["mean"] >= top["mean"] - 0.25 * top["std_error"] - 1e-12


def test_a_narrowed_fit_equals_that_method_fitted_alone(fitted, data):
    alone = ms.fit(FORMULA, data, "rf")

    assert fitted["rf"].method == "forest"
    pd.testing.assert_frame_equal(fitted["forest"].predict_proba(data), alone.predict_proba(data))
    with pytest.raises(ms.MushstatError, match="Did you mean 'forest'"):
        fitted["forrest"]


def test_a_fit_cannot_be_changed(fitted):
    fitted.params.clear()
    fitted.classes.clear()

    assert fitted.params
    assert fitted.classes
    with pytest.raises(dataclasses.FrozenInstanceError):
        fitted._study = None


def test_predictions_are_the_users_labels_cut_at_the_threshold(fitted, data):
    risk = fitted.predict_proba(data)["poisonous"]
    for threshold in (0.2, 0.5, risk.iloc[0]):
        expected = np.where(risk >= threshold, "poisonous", "edible")
        np.testing.assert_array_equal(fitted.predict(data, threshold), expected)


def test_the_positive_class_changes_no_probability(fitted, data):
    flipped = ms.fit(FORMULA, data, positive="edible")

    assert "Positive class: edible" in str(flipped)
    pd.testing.assert_frame_equal(flipped.predict_proba(data), fitted.predict_proba(data))
    np.testing.assert_allclose(flipped["glmnet"].coef(), -fitted["glmnet"].coef())


def test_among_perfect_candidates_the_best_calibrated_wins_in_any_order():
    data = pd.DataFrame({"y": [0, 1] * 30, "g": ["a", "b"] * 30})
    for penalties in ([0.3, 0.01, 0.1], [0.1, 0.3, 0.01]):
        fitted = ms.fit("y ~ g", data, "elastic_net", grid={"penalty": penalties, "mixture": 1})
        assert (fitted.tuning["mean"] == 1).all()
        assert fitted.params == {"penalty": 0.01, "mixture": 1}


def test_one_se_chooses_a_simpler_model(data):
    best, simple = (ms.fit(FORMULA, data, "glmnet", select=rule) for rule in ("best", "one_se"))

    assert simple.params["penalty"] > best.params["penalty"]


def test_a_grid_replaces_only_the_parameters_that_it_names(data):
    grid = {"knn": {"k": np.array([3, 1, 3])}, "rpart": {"max_depth": 2}}
    tuning = ms.fit(FORMULA, data, ["knn", "tree"], grid=grid).tuning.set_index("method")

    assert tuning.loc["knn", "k"].tolist() == [3, 1]
    assert set(tuning.loc["tree", "max_depth"]) == {2}
    assert tuning.loc["tree", "ccp_alpha"].nunique() > 1


def test_two_classifiers_of_one_class_get_names_of_their_own(data):
    fitted = ms.fit(FORMULA, data, [LogisticRegression(fit_intercept=False), LogisticRegression()])

    assert sorted(fitted) == ["LogisticRegression", "LogisticRegression_2"]


def test_without_resampling_there_is_a_model_and_no_score(data):
    fitted = ms.fit(FORMULA, data, "knn", grid={"k": 3}, cv=None)

    assert np.isnan(fitted.leaderboard["mean"]).all()
    assert "without resampling" in fitted.summary()
    assert fitted.evaluate(data, seen="allow", n_boot=100).loc["auc", "estimate"] > 0.6


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"method": "forrest"}, "Did you mean 'forest'"),
        ({"method": []}, "empty list"),
        ({"method": 3}, "method must be a name"),
        ({"metric": "auk"}, "Did you mean 'auc'"),
        ({"select": "oneSE"}, "Did you mean 'one_se'"),
        ({"na_action": "drop"}, "na_action must be one of"),
        ({"grid": {"k": [1]}}, r"Write grid=\{'knn': \{'k'"),
        ({"grid": [1, 2]}, "must map parameters to values"),
        ({"method": "knn", "grid": {"kk": 1}}, "Did you mean 'k'"),
        ({"method": "knn", "grid": {"k": 0}}, "k must be a whole number of at least 1; got 0"),
        ({"method": "knn", "grid": {"k": []}}, "no value for 'k'"),
        ({"method": "knn", "grid": {"tree": {}}}, "not one of this fit's methods"),
        ({"method": "glmnet", "grid": {"mixture": 2}}, "from 0 to 1; got 2"),
        ({"method": "knn", "grid": {"k": range(1, 20_000)}}, "limit is 10,000"),
        ({"cv": 1}, "cv must be a whole number of at least 2"),
        ({"cv": 2.5}, "cv must be a whole number"),
        ({"cv": "5"}, "cv must be a number of folds"),
        ({"cv": [1, 2]}, "2 fold labels, but the data have 300 rows"),
        ({"cv": list(KFold().split(range(300)))}, "Pass the splitter itself"),
        ({"cv": [1] * 300}, "no case of class 'edible' to train on"),
        ({"cv": [1, 2, None] * 100}, "missing fold labels"),
        ({"cv": pd.Series([1, 2] * 150)[::-1]}, "same index in different orders"),
        ({"cv": None}, "cv=None cannot choose among"),
        ({"cv": KFold(), "repeats": 2}, "cv must be a number"),
        ({"cv": KFold(400)}, "cannot split the data"),
        ({"cv": [0, 1] * 150, "groups": "species"}, "one group on both sides"),
        ({"cv": LeaveOneOut(), "method": "knn"}, "defined auc in every fold"),
        ({"groups": "specie"}, "Did you mean 'species'"),
        ({"weights": "cap_diameter"}, "precision_weights"),
        ({"seed": -1}, "seed must be"),
        ({"n_jobs": 0}, "n_jobs must be"),
        ({"method": {"knn": {"k": 3}}}, "Give parameters in grid={'knn'"),
        ({"grid": {"tree": {"min_leaf": 1}, "rpart": {"min_leaf": 5}}}, "a method twice"),
    ],
)
def test_bad_arguments_are_named(data, options, message):
    with pytest.raises(ms.MushstatError, match=message):
        ms.fit(FORMULA, data, **options)


def test_there_are_no_more_workers_than_cores(data):
    m = ms.fit(FORMULA, data, "tree", n_jobs=joblib.cpu_count() + 1)
    assert m._study.n_jobs == joblib.cpu_count()


def test_a_formula_without_predictors_is_for_likelihood_models_only(data):
    with pytest.raises(ms.MushstatError, match="no predictor that varies"):
        ms.fit("edibility ~ 1", data)


@pytest.mark.parametrize("method", ["elastic_net", "tree", "forest", "knn", "glm"])
def test_a_predictor_that_is_constant_leaves_the_class_shares(method):
    rows = {"g": ["a"] * 40, "y": [0, 1, 1, 1] * 10}
    with pytest.warns(ms.MushstatWarning, match="no predictor that varies.*'g'"):
        m = ms.fit("y ~ g", rows, method)
    assert m.predict_proba(rows)[1].tolist() == pytest.approx([0.75] * 40, abs=0.01)
    assert "Left out as constant" in m.summary()


@pytest.mark.parametrize("y", [[0, 0, 0, 1, 1, 1], [1, 0, 1, 1, 0, 0]])
def test_six_identical_rows_all_vote(y):
    rows = {"g": ["a"] * 6, "y": y}
    with pytest.warns(ms.MushstatWarning, match="no predictor that varies"):
        m = ms.fit("y ~ g", rows, "knn", grid={"k": 3}, cv=None)
    assert m.predict_proba(rows)[1].tolist() == [0.5] * 6


def test_the_default_fit_imports_no_heavy_library():
    script = (
        "import sys, mushstat as ms; assert 'pandas' not in sys.modules;"
        f"print(ms.fit({FORMULA!r}, ms.datasets.make_mushrooms(5)));"
        "heavy = {'sklearn', 'scipy.stats', 'scipy.optimize', 'statsmodels', 'pingouin',"
        "'matplotlib'};"
        "assert not heavy & set(sys.modules), heavy & set(sys.modules)"
    )
    subprocess.run([sys.executable, "-c", script], check=True, capture_output=True)


def test_the_headline_formula_on_the_1987_data(mushroom):
    train, test = ms.split(mushroom, strata="edibility", seed=1)
    fitted = ms.fit(FORMULA, train)

    assert fitted.evaluate(test).loc["auc", "conf_low"] > 0.98
    assert fitted.importance().index[0] == "odor"
