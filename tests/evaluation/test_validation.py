"""Calibration, net benefit, subgroups and out-of-fold predictions."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from numpy.testing import assert_allclose
from scipy import special, stats
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import ShuffleSplit
from statsmodels.nonparametric.smoothers_lowess import lowess as peer_lowess

import mushstat as ms
from mushstat.stats.smoothing import lowess
from tests.data import cohort, frozen, public

R = frozen("validation")
FORMULAS = {"full": "type ~ glu + bmi + ped + age", "tied": "type ~ npreg"}
QUICK = {"n_boot": 100}


def pima(name, **options):
    return ms.glm(FORMULAS[name], public("MASS", "Pima.tr"), **options), public("MASS", "Pima.te")


@pytest.mark.parametrize("name", FORMULAS)
def test_calibration_equals_val_prob(name):
    m, test = pima(name)
    curve, expected = m.calibration(test, smooth=True), R[name]
    ours = {"slope": "Slope", "free_intercept": "Intercept", "mean_error": "Eavg"}
    for own, theirs in (ours | {"error_90": "E90", "max_error": "Emax"}).items():
        assert curve.attrs[own] == pytest.approx(expected["val_prob"][theirs], abs=1e-6)
    drawn = np.interp(expected["curve"]["x"], curve["predicted"], curve["observed"])
    assert_allclose(drawn, expected["curve"]["y"], atol=1e-8)
    for interval in ("slope_interval", "intercept_interval"):
        assert_allclose(m.calibration(test).attrs[interval], expected[interval], atol=1e-6)
    brier = m.evaluate(test, **QUICK)["estimate"]["brier"]
    assert brier == pytest.approx(expected["val_prob"]["Brier"])


@pytest.mark.parametrize("name", FORMULAS)
def test_recalibrated_risks_equal_rs(name):
    m, test = pima(name)
    assert_allclose(m.recalibrate(test).predict_proba(test)["Yes"], R[name]["recalibrated"])


@pytest.mark.parametrize("seed", range(5))
def test_lowess_of_counts_is_that_of_the_repeated_cases(seed):
    rng = np.random.default_rng(seed)
    x, y, n = rng.gamma(2, size=150), rng.normal(size=150), rng.integers(1, 4, 150)
    corners, heights = lowess(x, y, n)
    expected = peer_lowess(y.repeat(n), x.repeat(n), it=0, xvals=corners)
    assert_allclose(heights, expected, atol=1e-6)


def test_a_curve_of_few_distinct_risks_passes_through_their_shares():
    corners, heights = lowess(
        np.array([0.1, 0.1, 0.6, 0.6]), np.array([0, 1, 0, 1]), np.array([9e8, 1e8, 2e8, 2e8])
    )
    assert_allclose([corners, heights], [[0.1, 0.6], [0.1, 0.5]])
    assert_allclose(lowess(np.ones(1), np.ones(1), np.ones(1)), 1)


@pytest.mark.filterwarnings("ignore:The training rows include")
def test_the_slopes_interval_allows_for_groups():
    m, test = pima("tied", groups="age")
    facts, sizes = m.calibration(test).attrs, test["age"].value_counts()
    quantile = stats.t.ppf(0.975, sizes.sum() ** 2 / (sizes @ sizes) - 1)
    error = np.ptp(facts["slope_interval"]) / 2 / quantile
    assert error == pytest.approx(R["tied"]["slope_error_by_age"], rel=0.02)


def test_the_line_of_a_number_has_the_jackknifes_interval():
    test = cohort(60, 1)
    m = ms.lm("size ~ x", cohort(80))
    facts, p = m.calibration(test).attrs, m.predict(test)
    robust = sm.OLS(test["size"], sm.add_constant(p.to_numpy())).fit(cov_type="HC3")
    reach = stats.t.ppf(0.975, 59) * robust.bse.iloc[1] * np.sqrt(59 / 60)
    assert_allclose(facts["slope_interval"], robust.params.iloc[1] + np.array([-reach, reach]))
    expected = stats.ttest_1samp(test["size"] - p, 0).confidence_interval()
    assert_allclose(facts["intercept_interval"], expected)


def net_benefit(y, p, threshold, weight=None):
    value = (p >= threshold) * np.where(y, 1, -threshold / (1 - threshold))
    return np.average(value, weights=weight)


@pytest.mark.parametrize("weights", [{}, {"weights": "n"}, {"sampling_weights": "w"}])
def test_net_benefit_equals_a_direct_computation(weights):
    m, test = ms.glm("ill ~ x + sex", cohort(300), **weights), cohort(400, 1)
    y, p = test["ill"] == "yes", m.predict_proba(test)["yes"]
    weight = test[next(iter(weights.values()))] if weights else None
    cuts = [0.4, 0, p.iloc[0], 0.05, 0.99]
    curve = m.decision_curve(test, cuts)
    assert curve["threshold"].tolist() == cuts
    assert_allclose(curve["net_benefit"], [net_benefit(y, p, t, weight) for t in cuts], atol=1e-12)
    assert_allclose(curve["treat_all"], [net_benefit(y, 1, t, weight) for t in cuts])
    assert (curve["conf_low"] < curve["net_benefit"]).all()
    assert (curve["conf_high"] > curve["net_benefit"]).all()


def test_net_benefits_interval_is_near_the_normal_one_in_a_large_sample():
    m, test = ms.glm("ill ~ x", cohort(300)), cohort(20_000, 1)
    row = m.decision_curve(test, 0.3).iloc[0]
    value = (m.predict_proba(test)["yes"] >= 0.3) * np.where(test["ill"] == "yes", 1, -3 / 7)
    assert row["conf_high"] - row["conf_low"] == pytest.approx(2 * 1.96 * value.sem(), rel=0.02)


def test_decision_curves_out_of_fold_and_for_each_class():
    data = cohort(300)
    m = ms.glm("grade ~ x", data, cv=4)
    curve, risks = m.decision_curve(), m.out_of_fold()
    assert len(curve) == 3 * 99
    for label, row in curve[curve["threshold"] == 0.3].set_index("class").iterrows():
        expected = net_benefit(data["grade"] == label, risks[label], 0.3)
        assert row["net_benefit"] == pytest.approx(expected)


@pytest.mark.parametrize("thresholds", [[], [1], [20], "low", [np.nan], np.zeros(1001)])
def test_bad_thresholds_are_refused(thresholds):
    with pytest.raises(ms.MushstatError, match="thresholds must"):
        ms.glm("ill ~ x", cohort(80), cv=3).decision_curve(thresholds=thresholds)


def test_a_number_has_no_decision_curve():
    with pytest.raises(ms.MushstatError, match="needs classes"):
        ms.lm("size ~ x", cohort(80), cv=3).decision_curve()


@pytest.mark.parametrize(
    ("formula", "options"),
    [
        ("ill ~ x", {}),
        ("ill ~ sex", {"weights": "n"}),
        ("ill ~ x", {"groups": "site"}),
        ("grade ~ x", {}),
        ("size ~ x", {"family": "gaussian"}),
        ("visits ~ x + offset(log(w))", {"family": "poisson"}),
        ("cbind(visits, n) ~ sex", {}),
    ],
)
def test_a_subgroup_scores_as_its_rows_do_alone(formula, options):
    m, test = ms.glm(formula, cohort(200), **options), cohort(300, 1)
    test["ward"] = np.resize(["b", None, "a"], 300)
    table = m.evaluate(test, by="ward", **QUICK)
    assert table.index.names == ["ward", "metric"]
    assert table.index.unique("ward").tolist() == ["a", "b", "(missing)"]
    for ward, rows in test.groupby(test["ward"].fillna("(missing)")):
        alone = m.evaluate(rows, **QUICK)
        pd.testing.assert_frame_equal(table.loc[ward], alone)
        assert table.attrs["subgroups"][ward]["n_cases"] == alone.attrs["n_cases"]


def test_subgroups_take_sampling_weights_and_several_columns():
    m, test = ms.glm("ill ~ x", cohort(200), sampling_weights="w"), cohort(300, 1)
    table = m.evaluate(test, by=["sex", "n"], **QUICK)
    for key, rows in test.groupby(["sex", "n"]):
        area = roc_auc_score(rows["ill"], m.predict_proba(rows)["yes"], sample_weight=rows["w"])
        assert table["estimate"][(*key, "auc")] == pytest.approx(area)


def test_subgroups_out_of_fold():
    data = cohort(300)
    m = ms.glm("ill ~ x + sex", data, cv=3, groups="site")
    errors = (m.out_of_fold()["yes"] - (data["ill"] == "yes")) ** 2
    for by in ("sex", "site"):
        brier = m.evaluate(by=by, n_boot=10)["estimate"].xs("brier", level="metric")
        assert_allclose(brier, errors.groupby(data[by]).mean())
    with pytest.raises(ms.MushstatError, match=r"kept \('x', 'sex', 'site'\).*out_of_fold"):
        m.evaluate(by="n")
    with pytest.raises(ms.MushstatError, match="300 subgroups"):
        m.evaluate(by="x")


def test_subgroups_are_corrected_for_the_search():
    data = cohort(150).assign(ill=np.resize(["no", "yes"], 150))
    m = ms.fit("ill ~ x + w + sex", data, ["knn", "tree"], metric="accuracy")
    whole, table = m.evaluate(**QUICK), m.evaluate(by="sex", **QUICK)
    assert whole.attrs["optimism"] > 0
    parts = table["estimate"].xs("accuracy", level="metric")
    assert parts @ data["sex"].value_counts(normalize=True) == pytest.approx(
        whole["estimate"]["accuracy"]
    )


def test_out_of_fold_predictions_are_those_of_the_other_folds_models():
    data = cohort(120).set_axis([f"p{i}" for i in range(120)])
    data.loc["p3", "ill"], fold = None, np.arange(120) % 3
    found = ms.glm("ill ~ sex + n", data, cv=fold).out_of_fold()
    parts = [
        ms.glm("ill ~ sex + n", data[fold != k]).predict_proba(data[fold == k]) for k in range(3)
    ]
    pd.testing.assert_frame_equal(found, pd.concat(parts).loc[data.index.drop("p3")])


@pytest.mark.parametrize("weights", [None, "n"])
def test_alike_rows_share_out_their_folds_predictions(weights):
    data = cohort(200)
    m = ms.glm("ill ~ sex", data, cv=4, weights=weights, repeats=2)
    weight = data[weights] if weights else None
    mean = np.average(
        m.out_of_fold()["yes"][data["ill"] == "yes"],
        weights=None if weight is None else weight[data["ill"] == "yes"],
    )
    cases, values = m._study.table.cases, m._study.selected.out_of_fold[0][..., 1].mean(axis=0)
    assert mean == pytest.approx(np.average(values, weights=cases.count * cases.y))


def test_rows_that_are_never_held_out_have_no_prediction():
    data, splitter = cohort(100), ShuffleSplit(1, test_size=30, random_state=0)
    means = ms.lm("size ~ x", data, cv=splitter).out_of_fold()
    assert means.dropna().index.tolist() == sorted(next(splitter.split(data))[1])
    with pytest.raises(ms.MushstatError, match="cv=None"):
        ms.lm("size ~ x", data).out_of_fold()


def test_trials_have_a_prediction_for_each_row():
    data, fold = cohort(60), np.arange(60) % 2
    found = ms.glm("cbind(visits, n) ~ x", data, cv=fold).out_of_fold()
    expected = ms.glm("cbind(visits, n) ~ x", data[fold == 1]).predict_proba(data[fold == 0])
    assert_allclose(special.logit(found[fold == 0]), special.logit(expected), atol=1e-6)
