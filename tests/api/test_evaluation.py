import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from pandas.testing import assert_frame_equal
from scipy import stats
from sklearn import metrics as sk
from sklearn.calibration import calibration_curve
from sklearn.model_selection import LeaveOneOut, ShuffleSplit

import mushstat as ms
from tests.data import frozen, public

R = frozen("evaluation")
FORMULA = "type ~ glu + bmi + ped + age"
TRAIN, TEST = public("MASS", "Pima.tr"), public("MASS", "Pima.te")
IS_EVENT = TEST["type"] == "Yes"
FOLDS = np.arange(len(TRAIN)) % 5


@pytest.fixture(scope="module")
def glm():
    return ms.fit(FORMULA, TRAIN, "glm", cv=FOLDS)


@pytest.fixture(scope="module")
def risk(glm):
    return glm.predict_proba(TEST)["Yes"]


@pytest.fixture(scope="module")
def iris():
    return ms.fit("Species ~ `Sepal.Length`", public("datasets", "iris"), "knn", repeats=2)


def test_new_rows_are_scored_as_their_predictions_are(glm):
    table = glm.evaluate(TEST, threshold=0.3)
    assert_frame_equal(table, ms.evaluate(TEST["type"], glm.predict_proba(TEST), threshold=0.3))
    assert table.attrs.items() >= {"method": "glm", "positive": "Yes", "n_cases": 332}.items()
    auc = table.loc["auc", ["conf_low", "estimate", "conf_high"]]
    assert auc.tolist() == pytest.approx(R["auc_interval"], abs=0.006)


def test_one_candidate_is_scored_out_of_fold_and_uncorrected(glm):
    x, y = TRAIN[["glu", "bmi", "ped", "age"]], TRAIN["type"]
    splits = [(np.flatnonzero(f != FOLDS), np.flatnonzero(f == FOLDS)) for f in range(5)]
    held_out = np.empty((len(y), 2))
    for kept, rows in splits:
        peer = sm.Logit(y.iloc[kept] == "Yes", sm.add_constant(x.iloc[kept])).fit(disp=False)
        held_out[rows, 1] = peer.predict(sm.add_constant(x.iloc[rows]))
    held_out[:, 0] = 1 - held_out[:, 1]
    expected = ms.evaluate(y, held_out)["estimate"]
    expected["auc"] = np.mean([sk.roc_auc_score(y[rows], held_out[rows, 1]) for _, rows in splits])
    table = glm.evaluate()
    assert table["estimate"].tolist() == pytest.approx(expected.tolist())
    assert table.loc["auc", "estimate"] == pytest.approx(glm.leaderboard["mean"].iloc[0])
    assert table.attrs["basis"] == "5-fold cross-validation"


@pytest.mark.parametrize(("metric", "sign"), [("auc", 1), ("accuracy", 1), ("log_loss", -1)])
def test_a_search_is_corrected_and_the_leaderboard_is_not(metric, sign):
    m = ms.fit(FORMULA, TRAIN, ["knn", "elastic_net"], metric=metric)
    table = m.evaluate()
    gain = sign * (m.leaderboard["mean"].iloc[0] - table.loc[metric, "estimate"])
    assert 0 < gain < 0.05
    assert gain == pytest.approx(table.attrs["optimism"])
    assert f"among {len(m.tuning)} candidates" in table.attrs["basis"]
    assert f"among {len(m['knn'].tuning)} candidates" in m["knn"].evaluate().attrs["basis"]


def test_row_order_and_weights_change_nothing():
    rows = ms.datasets.make_mushrooms(10)[["edibility", "odor", "gill_size"]]
    counted = rows.value_counts().reset_index()
    fits = [
        ms.fit("edibility ~ .", rows.sample(frac=1, random_state=0), "tree", repeats=2),
        ms.fit("edibility ~ .", counted, "tree", weights="count", repeats=2),
    ]
    for verb in ("evaluate", "confusion", "roc", "precision_recall", "calibration"):
        first, second = (getattr(m, verb) for m in fits)
        assert_frame_equal(first(), second())
        assert_frame_equal(first(rows, seen="allow"), second(counted, seen="allow"))


def test_repeats_do_not_count_as_more_cases():
    once, often = (ms.fit(FORMULA, TRAIN, "glm", repeats=r) for r in (1, 3))
    widths = [m.evaluate().eval("conf_high - conf_low") for m in (once, often)]
    assert (widths[1] / widths[0]).between(0.85, 1.15).all()
    assert often.confusion().sum(axis=1).to_dict() == TRAIN["type"].value_counts().to_dict()
    assert often.calibration()["n"].sum() == len(TRAIN)


def test_groups_widen_the_intervals_wherever_the_column_is_there():
    data = ms.datasets.make_mushrooms(40, taxa=True)
    m = ms.fit("edibility ~ odor", data, "tree", groups="species")
    data = ms.datasets.make_mushrooms(40, taxa=True, seed=1)
    data["species"] = "another " + data["species"].astype(str)
    tables = m.evaluate(), m.evaluate(data), m.evaluate(data.drop(columns="species"))
    assert [table.attrs["n_groups"] for table in tables] == [30, 30, None]
    folds, groups, rows = (t.eval("conf_high - conf_low")["accuracy"] for t in tables)
    assert min(folds, groups) > 3 * rows
    with_groups, without = m.calibration(data), m.calibration(data.drop(columns="species"))
    assert (with_groups["conf_high"] >= without["conf_high"]).all()
    assert (with_groups["conf_high"] - without["conf_high"]).max() > 0.1


def test_splitters_that_hold_out_some_rows_or_one():
    m = ms.fit(FORMULA, TRAIN, "knn", cv=ShuffleSplit(2, test_size=40, random_state=0))
    assert 40 < m.confusion().to_numpy().sum() == m.evaluate().attrs["n_cases"] < 80
    assert m.evaluate().notna().all(axis=None)
    m = ms.fit("type ~ glu", TRAIN[:40], "knn", cv=LeaveOneOut(), metric="brier", grid={"k": 9})
    with pytest.warns(ms.MushstatWarning, match="no fold holds out cases of two classes"):
        table = m.evaluate()
    assert table.index[table.isna().any(axis=1)].tolist() == ["auc"]
    assert np.isnan(m.roc().attrs["auc"])
    assert "undefined" in m.roc().attrs["note"]


def test_confusion_has_the_truth_in_rows(glm):
    table = glm.confusion(TEST, threshold=0.3)
    expected = pd.crosstab(TEST["type"], glm.predict(TEST, threshold=0.3))
    assert table.to_dict() == expected.to_dict()
    assert (table.index.name, table.columns.name) == ("truth", "predicted")


def test_curves_equal_scikit_learns(glm, risk):
    roc, curve = glm.roc(TEST), glm.precision_recall(TEST)
    expected = sk.roc_curve(IS_EVENT, risk, drop_intermediate=False)
    np.testing.assert_allclose(roc[["fpr", "tpr", "threshold"]].T, expected)
    assert roc.attrs["auc"] == pytest.approx(sk.roc_auc_score(IS_EVENT, risk))
    precision, recall, threshold = sk.precision_recall_curve(IS_EVENT, risk)
    np.testing.assert_allclose(curve[::-1].T, [threshold, recall[:-1], precision[:-1]])
    average = sk.average_precision_score(IS_EVENT, risk)
    assert curve.attrs["average_precision"] == pytest.approx(average)


def test_calibration_equals_r_and_scikit_learn(glm, risk):
    table = glm.calibration(TEST, bins=8, level=0.9)
    expected = calibration_curve(IS_EVENT, risk, n_bins=8, strategy="quantile")
    np.testing.assert_allclose(table[["observed", "predicted"]].T, expected)
    assert table.attrs["slope"] == pytest.approx(R["slope"], abs=1e-6)
    assert table.attrs["intercept"] == pytest.approx(R["intercept"], abs=1e-6)
    for row in table.itertuples():
        exact = stats.binomtest(round(row.observed * row.n), row.n).proportion_ci(0.9)
        assert (row.conf_low, row.conf_high) == pytest.approx(exact)


def test_a_perfect_model_has_a_cut_off_in_the_gap_and_no_slope():
    data = pd.DataFrame({"x": list("ab") * 20, "y": [0, 1] * 20})
    m = ms.fit("y ~ x", data, "tree")
    assert m.threshold() == m.threshold(min_recall=0.5) == m.threshold("recall") == 0.5
    table = m.calibration()
    assert table[["predicted", "observed", "n"]].to_numpy().tolist() == [[0, 0, 20], [1, 1, 20]]
    assert table.attrs["intercept"] == 0
    assert np.isnan(table.attrs["slope"])
    assert m.evaluate().notna().all(axis=None)


def test_new_rows_of_one_class_leave_undefined_what_needs_two(glm):
    new = TEST[~IS_EVENT]
    assert glm.evaluate(new)["estimate"].isna()[["auc", "recall", "accuracy"]].tolist() == [1, 1, 0]
    assert glm.confusion(new[:1]).to_numpy().sum() == 1
    assert glm.roc(new)["tpr"].isna().all()
    assert np.isnan(glm.calibration(new).attrs["slope"])


@pytest.mark.parametrize("positive", ["Yes", "No"])
@pytest.mark.parametrize("metric", ["f2", "mcc", "balanced_accuracy"])
def test_no_other_threshold_scores_better(metric, positive):
    m = ms.fit("type ~ npreg", TRAIN, "knn", grid={"k": 15}, positive=positive)
    cuts = [m.threshold(metric), *m.roc()["threshold"][1:]]
    scores = [m.evaluate(threshold=cut, n_boot=10).loc[metric, "estimate"] for cut in cuts]
    assert scores[0] == np.nanmax(scores)


def test_a_least_recall_is_met_with_the_fewest_false_alarms(glm):
    table, roc = glm.confusion(threshold=glm.threshold(min_recall=0.9)), glm.roc()
    rates = table["Yes"] / table.sum(axis=1)
    assert rates["Yes"] >= 0.9
    assert rates["No"] == pytest.approx(roc.query("tpr >= 0.9")["fpr"].min())
    assert glm.threshold("accuracy", min_recall=0.9) < glm.threshold("accuracy")
    assert glm.threshold() == glm.threshold("f2")


@pytest.mark.parametrize("seed", range(6))
def test_the_final_model_meets_a_least_recall_that_needs_part_of_a_level(seed):
    data = pd.DataFrame({"x": list("aabb"), "y": [0, 1, 0, 1], "n": [3000, 100, 50, 1900]})
    m = ms.fit("y ~ x", data, "glm", weights="n", seed=seed)
    cut = m.threshold(min_recall=0.96)
    assert m.evaluate(threshold=cut).loc["recall", "estimate"] >= 0.96
    assert m.evaluate(data, threshold=cut, seen="allow").loc["recall", "estimate"] >= 0.96


def test_more_classes_get_a_curve_each(iris):
    for table in (iris.roc(), iris.precision_recall(), iris.calibration()):
        assert table["class"].unique().tolist() == list(iris.classes)
    new = public("datasets", "iris")
    auc = sk.roc_auc_score(new["Species"] == "setosa", iris.predict_proba(new)["setosa"])
    assert iris.roc(new, seen="allow").attrs["auc"]["setosa"] == pytest.approx(auc)
    assert iris.confusion().sum(axis=1).tolist() == [50, 50, 50]
    assert iris.evaluate().notna().all(axis=None)


def test_faults_are_named(glm, iris):
    unresampled = ms.fit(FORMULA, TRAIN, "glm", cv=None)
    for verb in ("evaluate", "confusion", "roc", "precision_recall", "calibration", "threshold"):
        with pytest.raises(ms.MushstatError, match="cv=None"):
            getattr(unresampled, verb)()
    for call, message in [
        (iris.threshold, "needs two classes"),
        (lambda: iris.evaluate(threshold=0.3), "needs two classes"),
        (lambda: glm.threshold("auc"), "metric must be one of 'accuracy'"),
        (lambda: glm.threshold(min_recall=99), "min_recall must be"),
        (lambda: glm.calibration(bins=0), "bins must be"),
        (lambda: glm.evaluate(TEST.drop(columns="type")), "'type' is not in the data"),
    ]:
        with pytest.raises(ms.MushstatError, match=message):
            call()


@pytest.mark.slow
def test_the_forest_does_poorly_on_species_that_it_has_not_seen(real_data):
    data = ms.datasets.fetch_secondary(taxa=True).drop(columns="family")
    m = ms.fit("edibility ~ .", data, "forest", grid={"trees": 100}, groups="species")
    estimate, low, high = m.evaluate().loc["auc"]
    assert 0.55 < estimate < 0.75
    assert 0.1 < high - low < 0.25


def test_unnamed_columns_beside_unsorted_levels_are_refused():
    truth = ms.factor(["yes", "no", "yes", "no"], ["yes", "no"])
    by_level = np.array([[0.9, 0.1], [0.2, 0.8], [0.7, 0.3], [0.4, 0.6]])
    with pytest.raises(ms.MushstatError, match=r"truth's levels \('yes', 'no'\).*Name them"):
        ms.evaluate(truth, by_level)
    named = pd.DataFrame(by_level, columns=["yes", "no"])
    assert ms.evaluate(truth, named).loc["auc", "estimate"] == 1
    assert ms.evaluate(list(truth), by_level[:, ::-1]).loc["auc", "estimate"] == 1
