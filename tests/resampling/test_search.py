"""The tuning loop, against scikit-learn's on the same folds."""

import warnings

import numpy as np
import pandas as pd
import pytest
from sklearn import model_selection
from sklearn.dummy import DummyClassifier
from sklearn.naive_bayes import GaussianNB

import mushstat as ms
from mushstat.resampling import search
from mushstat.resampling import study as result

SMOOTHING = [0.01, 0.1, 1.0]
SPLITTERS = [
    model_selection.StratifiedKFold(4, shuffle=True, random_state=1),
    model_selection.RepeatedStratifiedKFold(n_splits=3, n_repeats=2, random_state=1),
    model_selection.ShuffleSplit(3, test_size=0.3, random_state=1),
    model_selection.ShuffleSplit(3, test_size=0.2, train_size=0.5, random_state=1),
    model_selection.TimeSeriesSplit(3),
]


@pytest.fixture(scope="module")
def data():
    random = np.random.default_rng(0)
    a, b = random.integers(5, size=(2, 300)).astype(float)
    y = (a - 0.5 * b + 2 * random.logistic(size=300) > 1).astype(int)
    return pd.DataFrame({"y": y, "a": a, "b": b, "site": np.arange(300) % 12})


def fit_bayes(data, **options):
    return ms.fit("y ~ a + b", data, GaussianNB(), grid={"var_smoothing": SMOOTHING}, **options)


def grid_search(data, cv, scoring="roc_auc", **options):
    peer = model_selection.GridSearchCV(
        GaussianNB(), {"var_smoothing": SMOOTHING}, cv=cv, scoring=scoring
    )
    return peer.fit(data[["a", "b"]], data["y"], **options).cv_results_


@pytest.mark.parametrize("splitter", SPLITTERS, ids=lambda splitter: type(splitter).__name__)
def test_any_splitter_gives_grid_search_scores(data, splitter):
    ours, theirs = fit_bayes(data, cv=splitter).tuning, grid_search(data, splitter)

    assert ours["var_smoothing"].tolist() == SMOOTHING
    np.testing.assert_allclose(ours["mean"], theirs["mean_test_score"], atol=1e-9)
    expected_error = theirs["std_test_score"] / np.sqrt(splitter.get_n_splits() - 1)
    np.testing.assert_allclose(ours["std_error"], expected_error, atol=1e-9)


@pytest.mark.parametrize(
    ("metric", "scoring", "sign"),
    [("accuracy", "accuracy", 1), ("f1", "f1", 1), ("log_loss", "neg_log_loss", -1)],
)
def test_fold_labels_and_other_metrics(data, metric, scoring, sign):
    fold = np.arange(300) % 3
    ours = fit_bayes(data, cv=np.array(["p", "q", "r"])[fold], metric=metric)
    theirs = grid_search(data, model_selection.PredefinedSplit(fold), scoring)

    np.testing.assert_allclose(sign * ours.tuning["mean"], theirs["mean_test_score"], atol=1e-6)


def test_a_group_splitter_is_given_the_groups(data):
    splitter = model_selection.GroupKFold(3)
    ours = fit_bayes(data, cv=splitter, groups="site").tuning
    theirs = grid_search(data, splitter, groups=data["site"])

    np.testing.assert_allclose(ours["mean"], theirs["mean_test_score"], atol=1e-9)


def test_a_weighted_row_moves_whole_with_its_fold_label(data):
    counted = data.assign(n=data.index % 3 + 1, fold=data.index % 4)
    repeated = counted.loc[counted.index.repeat(counted["n"])]
    by_weight = ms.fit("y ~ a + b", counted, "knn", cv=counted["fold"], weights="n")
    by_repeat = ms.fit("y ~ a + b", repeated, "knn", cv=repeated["fold"])

    pd.testing.assert_frame_equal(by_weight.tuning, by_repeat.tuning)


def test_out_of_fold_predictions_are_those_of_cross_val_predict(data):
    fitted = fit_bayes(data, cv=SPLITTERS[0])
    model = GaussianNB(**fitted.params)
    theirs = model_selection.cross_val_predict(model, data[["a", "b"]], data["y"], cv=SPLITTERS[0])

    np.testing.assert_array_equal(fitted.confusion(), pd.crosstab(data["y"], theirs))


def test_large_data_keep_only_the_leading_candidates(data, monkeypatch):
    monkeypatch.setattr(search, "OUT_OF_FOLD_BUDGET", 0)
    tuned = fit_bayes(data)._study.selected

    assert list(tuned.out_of_fold) == [tuned.best]


def test_new_rows_are_predicted_alike_in_batches(data, monkeypatch):
    fitted = fit_bayes(data)
    at_once = fitted.predict_proba(data)
    monkeypatch.setattr(result, "_BATCH_VALUES", 14)

    pd.testing.assert_frame_equal(fitted.predict_proba(data), at_once, atol=1e-14)


class Grumbling(DummyClassifier):
    def fit(self, x, y):
        warnings.warn(f"only {len(y)} rows", RuntimeWarning, stacklevel=1)
        return super().fit(x, y)


def test_a_warning_from_every_fold_is_given_once(data):
    with pytest.warns(ms.MushstatWarning, match="rows") as caught:
        ms.fit("y ~ a", data, Grumbling())

    assert [warning.filename for warning in caught] == [__file__]


@pytest.mark.parametrize(("progress", "shown"), [(True, True), (False, False), (None, False)])
def test_the_progress_bar_is_shown_when_asked(data, capsys, progress, shown):
    ms.fit("y ~ a", data, "knn", progress=progress)

    assert ("Tuning" in capsys.readouterr().err) == shown
