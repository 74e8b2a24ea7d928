"""Sampling weights in tuning and scoring, and the draws of a survey's units."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from pandas.testing import assert_frame_equal
from scipy import sparse
from sklearn import metrics

import mushstat as ms
from mushstat.descriptive.associations import explained_shares
from mushstat.descriptive.levels import Responses
from mushstat.resampling.folds import draw_folds
from tests.designs import learn_design
from tests.surveys import CLUSTERED, DESIGNS, election

DATA = election().dropna()
FORMULA = "no ~ gender + schooling + importance"
GRIDS = {
    "elastic_net": {"penalty": 0.001, "mixture": 1},
    "tree": {},
    "forest": {"trees": 30},
    "knn": {"k": 60},
}


def case_control(n, seed):
    """Events are sampled nine times as often as others. The risks are 2% and 20%."""
    rng = np.random.default_rng(seed)
    x = rng.integers(2, size=n)
    y = rng.random(n) < 0.02 + 0.18 * x
    people = pd.DataFrame({"x": x, "z": rng.normal(size=n), "y": y * 1, "w": np.where(y, 1, 9)})
    return people[rng.random(n) < 1 / people["w"]]


@pytest.mark.parametrize("method", GRIDS)
def test_each_default_method_learns_the_populations_risks_at_any_scale(method):
    sample = case_control(12_000, 0)
    fits = [
        ms.fit("y ~ x + z", data, method, grid=GRIDS[method], metric="brier", sampling_weights="w")
        for data in (sample, sample.assign(w=sample["w"] * 0.37))
    ]
    risks = fits[0].effects("x")["risk"]
    assert_allclose(risks, [0.02, 0.2], atol=0.07 if method == "forest" else 0.03)
    assert_frame_equal(*(fit.predict_proba(sample) for fit in fits), check_exact=True)


def test_scores_of_new_rows_are_scikit_learns_weighted_ones():
    train, test = ms.split(DATA, groups="province", test_size=0.4)
    fit = ms.glm(FORMULA, train, **CLUSTERED)
    risk, y, weight = fit.predict_proba(test)[1], test["no"], test["weight"]
    table = fit.evaluate(test, n_boot=50, threshold=0.8)
    for name, score, given in [
        ("auc", metrics.roc_auc_score, risk),
        ("brier", metrics.brier_score_loss, risk),
        ("f1", metrics.f1_score, risk >= 0.8),
    ]:
        assert_allclose(table.loc[name, "estimate"], score(y, given, sample_weight=weight))
    assert table.attrs["n_cases"] == fit.confusion(test).to_numpy().sum() == len(test)
    assert "whole groups within strata" in table.attrs["interval"]
    assert_allclose(table.attrs["no_information_rate"], np.average(y, weights=weight))
    curve = fit.roc(test)
    assert_allclose(np.trapezoid(curve["tpr"], curve["fpr"]), table.loc["auc", "estimate"])
    whole = fit.calibration(test, bins=2)
    upper = risk > risk.median()
    assert_allclose(whole["observed"].iloc[1], np.average(y[upper], weights=weight[upper]))
    assert whole["n"].sum() == len(test)
    bare = test.drop(columns="weight")
    with pytest.raises(ms.MushstatError, match="sampling weights 'weight'"):
        fit.evaluate(bare)
    plain = fit.evaluate(bare, n_boot=50, weights=False)
    assert_allclose(plain.loc["auc", "estimate"], metrics.roc_auc_score(y, risk))


def test_tuning_scores_are_weighted_means_within_folds():
    data, formula = DATA.assign(fold=DATA["id"] % 3), "schooling ~ gender + importance"
    fit = ms.lm(formula, data, cv=data["fold"], sampling_weights="weight")
    errors = []
    for _, held in data.groupby("fold"):
        model = ms.lm(formula, data.drop(held.index), sampling_weights="weight")
        squares = (held["schooling"] - model.predict(held)) ** 2
        errors.append(np.average(squares, weights=held["weight"]) ** 0.5)
    assert_allclose(fit.leaderboard["mean"].iloc[0], np.mean(errors))


def test_importance_is_the_populations():
    fit = ms.glm("y ~ x + z", case_control(40_000, 1), sampling_weights="w", cv=5)
    row = fit.importance("permutation").loc["x"]
    # A shuffle moves half of the risks by 0.18.
    assert row["conf_low"] < 0.18**2 / 2 < row["conf_high"] < 0.025


@pytest.mark.parametrize("design", ["stratified", "clustered"])
def test_folds_share_out_each_stratum(design):
    _, table = learn_design(FORMULA, DATA, **DESIGNS[design])
    cases = draw_folds(table.cases, table.outcome, 5, 1, seed=0)
    lines = pd.DataFrame({"stratum": cases.stratum, "fold": cases.fold[0], "n": cases.count})
    if cases.group is not None:
        assert (lines.groupby(cases.group)["fold"].nunique() == 1).all()
        lines = lines.groupby(cases.group).first().assign(n=1)
    sizes = lines.pivot_table("n", "stratum", "fold", "sum", fill_value=0)
    assert np.ptp(sizes.to_numpy(), axis=1).max() <= 2


@pytest.mark.parametrize("groups", [None, "unit"])
def test_half_samples_have_the_designs_variance(groups):
    data = DATA.assign(unit=DATA["id"] % 4)
    options = CLUSTERED | {"groups": groups, "subset": "unit > 0"}
    cases = learn_design(FORMULA, data, **options)[1].cases
    totals = 2 * cases.y @ cases.weighted(cases.design.half_samples(4000, np.random.default_rng(0)))
    variance = cases.design.covariance(sparse.csr_array(cases.y[:, None] * 1.0))
    assert_allclose(totals.var(), variance.item(), rtol=0.08)
    assert_allclose(totals.mean(), cases.y @ cases.represented, rtol=0.01)


def test_comparisons_are_weighted_and_need_one_design():
    train, test = ms.split(DATA, "no")
    a, b = (ms.glm(f, train, sampling_weights="weight") for f in (FORMULA, "no ~ gender"))
    table = ms.compare(a, b, test)
    areas = [fit.evaluate(test, n_boot=10).loc["auc", "estimate"] for fit in (a, b)]
    assert_allclose(table["difference"], areas[0] - areas[1])
    assert b.evaluate(test, n_boot=10).loc[["npv", "mcc"], "estimate"].isna().all()
    assert table.attrs["test"] == "paired bootstrap of cases"
    with pytest.raises(ms.MushstatError, match="different sampling_weights"):
        ms.compare(a, ms.glm(FORMULA, train), test)


def test_the_estimators_take_a_design():
    x = DATA[["gender", "weight", "province", "unit"]]
    by_gender = DATA.groupby("gender", observed=True)[["no", "weight"]]
    means = by_gender.apply(lambda d: np.average(d["no"], weights=d["weight"]))
    classifier = ms.Classifier(method="glm", cv=None, **CLUSTERED).fit(x, DATA["no"])
    regressor = ms.Regressor(method="lm", cv=None, **CLUSTERED).fit(x, DATA["no"])
    assert_allclose(classifier.predict_proba(x)[:, 1], means[x["gender"]])
    assert_allclose(regressor.predict(x), means[x["gender"]])


@pytest.mark.parametrize("metric", ["rmse", "mae"])
def test_leave_one_out_tuning_is_weighted(metric):
    rng = np.random.default_rng(0)
    data = pd.DataFrame({"x": rng.normal(size=20), "w": rng.choice([1, 9], 20)})
    data["y"] = data["x"] + rng.normal(size=20) * data["w"]
    m = ms.lm("y ~ x", data, cv=np.arange(20), metric=metric, sampling_weights="w")
    errors = []
    for at, (x, _, y) in data.iterrows():
        rest = data.drop(at)
        errors.append(y - np.polyval(np.polyfit(rest["x"], rest["y"], 1, w=rest["w"] ** 0.5), x))
    power = 2 if metric == "rmse" else 1
    expected = np.average(np.abs(errors) ** power, weights=data["w"]) ** (1 / power)
    assert_allclose(m.leaderboard["mean"], expected, rtol=1e-6)


def test_predictors_are_ranked_for_the_population():
    rng = np.random.default_rng(0)
    a, b = rng.integers(2, size=(2, 900))
    w = np.where(np.arange(900) < 200, 50, 1)
    data = pd.DataFrame({"a": a, "b": b, "w": w, "y": np.where(w > 1, a, b)})
    blueprint, table = learn_design("y ~ a + b", data, sampling_weights="w")
    shares = explained_shares(blueprint.model_frame(table)[["a", "b"]], Responses.of(table))
    moments = np.cov(data["y"], a, aweights=w)
    assert_allclose(shares["a"], moments[0, 1] ** 2 / moments.diagonal().prod(), atol=0.002)
    assert shares.index.tolist() == ["a", "b"]
